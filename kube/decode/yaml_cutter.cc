#include "kube/decode/yaml_cutter.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.h"
#include "kube/decode/encoding.h"

namespace berth {
namespace {

constexpr size_t kStretchSize = size_t{1} << 16;

bool MayHaveAnchor(std::string_view line) {
  for (size_t at = line.find('&'); at != std::string_view::npos; at = line.find('&', at + 1)) {
    const std::string_view before = Trim(line.substr(0, at));
    const bool starts_value =
        before.empty() ||
        std::string_view(":-[{,?").find(before.back()) != std::string_view::npos ||
        before.find('!') != std::string_view::npos;
    if (starts_value && at + 1 < line.size() && line[at + 1] != '&' && line[at + 1] != ' ')
      return true;
  }
  return false;
}

// Where we are in one document.
struct ListState {
  std::string head;  // Up to and with `items:`.
  bool in_head = true;
  bool in_items = false;
  bool whole = false;

  void Follow(const std::string& line) {
    const bool is_key = !line.empty() && absl::ascii_isalpha(line[0]);
    whole = whole || MayHaveAnchor(line) || head.size() > kStretchSize;
    if (in_head && !whole) (head += line) += '\n';
    if (!is_key) return;
    in_items = in_head && Trim(line) == "items:";
    in_head = in_head && !in_items;
    // Without its kind, which may come last, a List with metadata would read as a broken object.
    if (in_items && head.find("metadata:") != std::string::npos &&
        head.find("kind:") == std::string::npos)
      whole = true;
  }
};

}  // namespace

void CutYaml(std::istream& text, absl::FunctionRef<void(const std::string&, int)> visit) {
  std::string stretch;
  int lines_before = 0;
  ListState list;
  std::string line;
  for (int read = 0; std::getline(text, line); ++read) {
    // Files that were joined with cat keep their marks, which would become part of a key.
    if (line.starts_with(kUtf8Mark)) line.erase(0, kUtf8Mark.size());
    const bool starts_document = line.starts_with("---") && Trim(line) == "---";
    if (starts_document) list = {};
    const bool starts_item = list.in_items && !list.whole && line.starts_with("- ");
    if (stretch.size() > kStretchSize && (starts_document || starts_item)) {
      visit(stretch, lines_before);
      stretch = list.head;
      lines_before = read - static_cast<int>(std::ranges::count(stretch, '\n'));
    }
    list.Follow(line);
    stretch += line;
    if (!text.eof()) stretch += '\n';
  }
  visit(stretch, lines_before);
}

}  // namespace berth
