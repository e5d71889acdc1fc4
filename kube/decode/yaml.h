#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <istream>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace berth {

struct YamlNode;
using YamlPtr = std::shared_ptr<const YamlNode>;

// A YAML value that knows its line, with aliases and merge keys resolved.
struct YamlNode {
  enum class Type : uint8_t { kNull, kPlain, kQuoted, kList, kMap };

  struct Member {
    std::string key;
    int line = 0;
    YamlPtr value;
  };

  Type type = Type::kNull;
  int line = 0;
  std::string text;
  std::vector<YamlPtr> items;
  std::vector<Member> members;

  bool IsScalar() const { return type == Type::kPlain || type == Type::kQuoted; }
  // Null if there is no such member.
  const YamlNode* Find(std::string_view key) const;
  // The line of the value at `path` (keys and "[n]"), or of the nearest one above it.
  int LineOf(std::span<const std::string> path) const;
  std::string ToJson() const;
};

// Errors start with "LINE: ". `root` is what has been read so far of the list that holds `node`,
// or null when `node` is a whole document.
using YamlVisitor = absl::FunctionRef<absl::Status(const YamlNode& node, const YamlNode* root)>;

// Visits each document that is not empty. The members of a top-level `items` list are visited one
// by one and dropped, so that a huge List takes the memory of one object.
absl::Status ReadYaml(std::istream& text, YamlVisitor visit);

// The only document of a small file, in any encoding. Errors start with "NAME:LINE: ".
absl::StatusOr<YamlNode> ParseYamlFile(std::string_view name, std::string_view content);

}  // namespace berth
