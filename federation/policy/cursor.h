#pragma once

#include <absl/functional/function_ref.h>

#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "federation/policy/problem.h"
#include "kube/decode/json.h"
#include "kube/decode/yaml.h"

namespace berth::federation {

inline constexpr int64_t kMostReplicas = std::numeric_limits<int32_t>::max();

// One object of the input, with its lines.
struct Document {
  std::string file;
  int lines_before = 0;
  YamlNode yaml;

  // Of an object that an API server holds. Its `file` is "KIND NAMESPACE/NAME", and it has one
  // line.
  static std::shared_ptr<const Document> FromJson(std::string_view kind,
                                                  std::string_view api_version,
                                                  const Field& object);
  // The items of a list may lack these.
  void SupplyType(std::string_view kind, std::string_view api_version);
};

using Documents = std::vector<std::shared_ptr<const Document>>;

// A value in a Document, or the absence of one. Like Field it reads straight through mistakes, but
// it reports every one, and each with its line.
class Cursor {
 public:
  Cursor(const Document& document, Problems& problems)
      : document_(&document),
        problems_(&problems),
        node_(&document.yaml),
        line_(document.yaml.line) {}

  bool present() const { return node_ != nullptr && node_->type != YamlNode::Type::kNull; }
  bool IsMap() const { return present() && node_->type == YamlNode::Type::kMap; }
  bool IsList() const { return present() && node_->type == YamlNode::Type::kList; }
  const YamlNode& node() const { return *node_; }
  Place place() const { return {document_->file, document_->lines_before + line_}; }

  Cursor operator[](std::string_view key) const;
  Cursor Require(std::string_view key) const;
  std::vector<Cursor> Items() const;
  std::vector<std::pair<std::string, Cursor>> Members() const;
  // Each lists keys with spaces between. A key in neither is a mistake; one in `unhonoured` is
  // named.
  void Expect(std::string_view known, std::string_view unhonoured = "") const;

  std::string Text() const;
  Symbol Name() const { return Symbol(Text()); }
  std::vector<Symbol> Names() const;
  bool Bool(bool absent) const;
  std::optional<int64_t> Int(int64_t least = 0, int64_t most = kMostReplicas) const;
  // One of `choices`, which has spaces between them; or `absent`.
  std::string OneOf(std::string_view choices, std::string_view absent = "") const;
  std::string ToJson() const { return present() ? node_->ToJson() : "null"; }
  // Runs one of the model's decoders on the value.
  void Decode(absl::FunctionRef<void(const Field&)> decode) const;

  // The message gets the field's path.
  void Report(std::string_view rule, Severity severity, std::string_view message) const;
  void Reject(std::string_view message) const {
    Report("invalid-value", Severity::kUnusable, message);
  }
  void NoteUnhonoured(std::string_view why = "Berth does not honour this field") const;

 private:
  Cursor Child(const YamlNode* node, int line, std::string_view step) const;

  const Document* document_;
  Problems* problems_;
  const YamlNode* node_;
  int line_;
  std::string path_;
};

}  // namespace berth::federation
