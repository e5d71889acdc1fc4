#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <sstream>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "kube/decode/encoding.h"
#include "kube/decode/json.h"
#include "kube/decode/syntax_errors.h"
#include "kube/decode/yaml.h"
#include "kube/decode/yaml_cutter.h"

namespace berth {
namespace {

using Type = YamlNode::Type;

// How much aliases may add, in about the bytes of JSON, beyond a multiple of the text itself.
constexpr size_t kAliasAllowance = size_t{4} << 20;
constexpr size_t kAliasRatio = 100;

// yaml-cpp's parser can only be stopped by an exception. It does not leave this file.
struct Stop {
  absl::Status status;
};

[[noreturn]] void Fail(int line, std::string_view message) {
  throw Stop{Invalid("{}: {}", line, message)};
}

[[noreturn]] void FailTooDeep(int line) {
  Fail(line, fmt::format("nested more than {} deep", kMaxNesting));
}

// yaml-cpp turns the escapes \N and \_ into the second byte alone of their characters.
std::string WithEscapesMended(std::string_view text) {
  std::string mended;
  int continuations_due = 0;
  for (const char c : text) {
    if (continuations_due == 0 && (c == '\x85' || c == '\xA0')) mended += '\xC2';
    const int leading_ones = std::countl_one(static_cast<unsigned char>(c));
    continuations_due = std::max(0, (leading_ones == 1 ? continuations_due : leading_ones) - 1);
    mended += c;
  }
  return mended;
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(YamlVisitor visit) : visit_(visit) {}

  // A new parser starts, on text that follows so many lines.
  void Restart(int lines_before) {
    lines_before_ = lines_before;
    last_start_ = -1;
  }
  int LineAt(const YAML::Mark& mark) const { return lines_before_ + mark.line + 1; }

  // Fails if the object being read has lost values that were nested too deep.
  void RefuseTruncated() const {
    if (truncated_at_ > 0) FailTooDeep(truncated_at_);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp yields empty documents for ever at a stray comma.
    if (mark.pos == last_start_) Fail(LineAt(mark), "not YAML: unexpected character");
    last_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add(Finish({.type = Type::kNull, .line = LineAt(mark)}), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const bool quoted = tag == "!" || tag.ends_with(":str");
    YamlNode node{
        .type = quoted ? Type::kQuoted : Type::kPlain, .line = LineAt(mark), .text = value};
    if (!IsUtf8(value)) {
      if (quoted) node.text = WithEscapesMended(value);
      if (!IsUtf8(node.text)) Fail(node.line, "not UTF-8 text; save the file as UTF-8");
    }
    Add(Finish(std::move(node)), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (skipped_ > 0) return;
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) Fail(LineAt(mark), "an alias is inside its own anchor");
    const Value value = found->second;
    aliased_ += value.size;
    if (aliased_ > kAliasAllowance + kAliasRatio * written_) {
      Fail(LineAt(mark), "aliases expand to far more than the file holds");
    }
    if (open_.size() + value.depth > kMaxNesting) FailTooDeep(LineAt(mark));
    Add(value, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(Type::kList, mark, anchor);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(Type::kMap, mark, anchor);
  }
  void OnMapEnd() override { Close(); }

 private:
  struct Value {
    YamlPtr node;
    size_t size = 0;  // With aliases expanded.
    size_t depth = 0;
  };
  struct Frame {
    YamlNode node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    size_t size = 0;
    size_t depth = 0;
    YamlPtr key;  // Read, and waiting for its value.
    std::vector<YamlPtr> merged;
  };

  Value Finish(YamlNode node) {
    const size_t size = node.text.size() + 4;
    written_ += size;
    return {.node = std::make_shared<YamlNode>(std::move(node)), .size = size};
  }

  // What is too deep is read as null, until it is known whether an API server wrote the object.
  void Open(Type type, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == kMaxNesting) {
      if (truncated_at_ == 0) truncated_at_ = LineAt(mark);
      ++skipped_;
      return;
    }
    open_.push_back({.node = {.type = type, .line = LineAt(mark)}, .anchor = anchor});
  }

  void Close() {
    if (skipped_ > 0) {
      if (--skipped_ == 0) Add(Finish({.line = truncated_at_}), YAML::NullAnchor);
      return;
    }
    Frame frame = std::move(open_.back());
    open_.pop_back();
    CompleteMap(frame);
    Value value = Finish(std::move(frame.node));
    value.size += frame.size;
    value.depth = frame.depth + 1;
    Add(value, frame.anchor);
  }

  // A key given twice is refused: it usually means two documents with no "---" between them.
  static void CompleteMap(Frame& frame) {
    std::vector<YamlNode::Member>& members = frame.node.members;
    if (members.size() < 2 && frame.merged.empty()) return;
    std::unordered_set<std::string_view> seen;
    for (const YamlNode::Member& member : members) {
      if (seen.insert(member.key).second) continue;
      Fail(member.line, fmt::format("the key {} is given twice", Quoted(member.key)));
    }
    std::vector<YamlNode::Member> inherited;
    for (const YamlPtr& source : frame.merged) {
      if (source->type != Type::kMap) Fail(frame.node.line, "<< can only merge mappings");
      for (const YamlNode::Member& member : source->members) {
        if (seen.insert(member.key).second) inherited.push_back(member);
      }
    }
    members.insert(members.end(), inherited.begin(), inherited.end());
  }

  void Add(const Value& value, YAML::anchor_t anchor) {
    if (skipped_ > 0) return;
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    if (open_.empty()) {
      Visit(*value.node, nullptr);
    } else if (open_.size() == 2 && open_[1].node.type == Type::kList && open_[0].key &&
               open_[0].key->text == "items") {
      Visit(*value.node, &open_[0].node);
    } else {
      AddTo(open_.back(), value);
    }
  }

  static void AddTo(Frame& parent, const Value& value) {
    parent.size += value.size;
    parent.depth = std::max(parent.depth, value.depth);
    if (parent.node.type == Type::kList) {
      parent.node.items.push_back(value.node);
    } else if (!parent.key) {
      if (value.depth > 0)
        Fail(value.node->line, "a key must be text; is this an unrendered template?");
      // Indented with these, a field would move to another map under another name, and be skipped.
      if (value.node->type == Type::kPlain && value.node->text.starts_with(kNoBreakSpace))
        Fail(value.node->line, "the line is indented with no-break spaces; use plain ones");
      parent.key = value.node;
    } else {
      AddMember(parent, *std::exchange(parent.key, nullptr), value.node);
    }
  }

  static void AddMember(Frame& map, const YamlNode& key, const YamlPtr& value) {
    if (key.type != Type::kPlain || key.text != "<<") {
      map.node.members.push_back({key.text, key.line, value});
    } else if (value->type == Type::kList) {
      map.merged.insert(map.merged.end(), value->items.begin(), value->items.end());
    } else {
      map.merged.push_back(value);
    }
  }

  void Visit(const YamlNode& node, const YamlNode* root) {
    const YamlNode* metadata = node.Find("metadata");
    const YamlNode* uid = metadata != nullptr ? metadata->Find("uid") : nullptr;
    if (uid == nullptr || uid->text.empty()) RefuseTruncated();
    truncated_at_ = 0;
    if (node.type == Type::kNull) return;
    if (absl::Status status = visit_(node, root); !status.ok()) throw Stop{std::move(status)};
  }

  YamlVisitor visit_;
  std::vector<Frame> open_;
  std::unordered_map<YAML::anchor_t, Value> anchors_;
  size_t written_ = 0;
  size_t aliased_ = 0;
  int last_start_ = -1;
  int lines_before_ = 0;
  size_t skipped_ = 0;    // The open levels beyond kMaxNesting.
  int truncated_at_ = 0;  // The line of the first such in the object being read.
};

void ParseStretch(const std::string& stretch, int lines_before, TreeBuilder& builder) {
  std::istringstream stream(stretch);
  builder.Restart(lines_before);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    builder.RefuseTruncated();
    std::string message = "not YAML: " + Printable(error.msg);
    if (const std::optional<SyntaxFault> suspect = FindYamlSuspect(stretch, error.mark.line + 1))
      message += fmt::format("; line {} {}", lines_before + suspect->line, suspect->cause);
    Fail(builder.LineAt(error.mark), message);
  }
}

}  // namespace

absl::Status ReadYaml(std::istream& text, YamlVisitor visit) {
  TreeBuilder builder(visit);
  try {
    CutYaml(text, [&](const std::string& stretch, int lines_before) {
      ParseStretch(stretch, lines_before, builder);
    });
  } catch (const Stop& stop) {
    return stop.status;
  }
  return absl::OkStatus();
}

absl::StatusOr<YamlNode> ParseYamlFile(std::string_view name, std::string_view content) {
  std::istringstream bytes{std::string(content)};
  ASSIGN_OR_RETURN(const auto input, Within(name, Utf8Input::Open(bytes)));
  std::istream text(input.get());
  std::optional<YamlNode> document;
  const absl::Status status = ReadYaml(text, [&](const YamlNode& node, const YamlNode* root) {
    if (root != nullptr) return absl::OkStatus();
    if (document) return Invalid("{}: a second document; the file must hold one", node.line);
    document = node;
    return absl::OkStatus();
  });
  if (!status.ok()) return Invalid("{}:{}", name, Message(status));
  return document.value_or(YamlNode{.line = 1});
}

}  // namespace berth
