#include "kube/decode/json_tree.h"

#include <algorithm>

#include "base/text.h"

namespace berth {
namespace {

// Steps through the keys and values of valid JSON.
class TokenLines {
 public:
  explicit TokenLines(std::string_view text) : rest_(text) {}

  int Next() {
    const std::string_view gap = rest_.substr(0, rest_.find_first_not_of(kBetweenTokens));
    line_ += static_cast<int>(std::ranges::count(gap, '\n'));
    rest_.remove_prefix(gap.size());
    rest_.remove_prefix(std::min(TokenSize(), rest_.size()));
    return line_;
  }

 private:
  static constexpr std::string_view kBetweenTokens = " \t\r\n,:]}";

  size_t TokenSize() const {
    if (rest_.starts_with('{') || rest_.starts_with('[')) return 1;
    if (!rest_.starts_with('"')) return rest_.find_first_of(kBetweenTokens);
    size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    return end + 1;
  }

  std::string_view rest_;
  int line_ = 1;
};

YamlNode Grow(const Field& value, TokenLines& lines) {
  using enum YamlNode::Type;
  YamlNode node{.line = lines.Next()};
  if (value.IsObject()) {
    node.type = kMap;
    value.ForEachMember([&](std::string_view key, Field inner) {
      const int line = lines.Next();
      node.members.push_back(
          {std::string(key), line, std::make_shared<YamlNode>(Grow(inner, lines))});
    });
  } else if (value.IsList()) {
    node.type = kList;
    value.ForEach(
        [&](Field item) { node.items.push_back(std::make_shared<YamlNode>(Grow(item, lines))); });
  } else if (value.present()) {
    node.type = value.IsString() ? kQuoted : kPlain;
    node.text = value.Text();
  }
  return node;
}

}  // namespace

YamlNode TreeOf(const Field& value, std::string_view text) {
  TokenLines lines(text);
  return Grow(value, lines);
}

void RefuseRepeatedKeys(const Field& value) {
  if (value.IsList()) value.ForEach([](Field item) { RefuseRepeatedKeys(item); });
  if (!value.IsObject()) return;
  std::vector<std::string_view> keys;
  value.ForEachMember([&](std::string_view key, Field inner) {
    keys.push_back(key);
    RefuseRepeatedKeys(inner);
  });
  std::ranges::sort(keys);
  if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end())
    value.Fail(fmt::format("the key {} is given twice", Quoted(*twice)));
}

}  // namespace berth
