#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace berth::report {

// One HTML file that needs no other and runs no script. All that it is given is text, and is
// escaped.
class Page {
 public:
  struct Tile {
    std::string label;
    std::string tooltip;
    std::string_view style;  // Classes of the style sheet.
  };
  using Zones = std::map<std::string, std::vector<Tile>>;

  explicit Page(std::string_view title);

  // `tag` and `style` are ours, never the user's.
  void Add(std::string_view tag, std::string_view text, std::string_view style = "");
  void Open(std::string_view tag, std::string_view style = "");
  void Close();

  template <typename Items, typename TextOf>
  void List(const Items& items, TextOf text_of, std::string_view tag = "ul") {
    if (items.empty()) return;
    Open(tag);
    for (const auto& item : items) Add("li", text_of(item));
    Close();
  }

  void Key(std::string_view style, std::string_view meaning);
  // Nodes by zone. Tiles shrink to squares when there are many.
  void Map(const Zones& zones);

  std::string Finish();

 private:
  std::string out_;
  std::vector<std::string_view> open_;
};

}  // namespace berth::report
