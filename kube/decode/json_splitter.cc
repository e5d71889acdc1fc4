#include "kube/decode/json_splitter.h"

#include <absl/strings/ascii.h>

#include <array>
#include <string>

#include "base/text.h"
#include "kube/decode/json.h"

namespace berth {
namespace {

constexpr std::array<bool, 256> kStructural = [] {
  std::array<bool, 256> table{};
  for (const unsigned char c : std::string_view("\"{}[]\n")) table[c] = true;
  return table;
}();

bool EndsWithItemsKey(std::string_view text) {
  text = Trim(text);
  return text.ends_with(':') && Trim(text.substr(0, text.size() - 1)).ends_with("\"items\"");
}

class Splitter {
 public:
  explicit Splitter(absl::FunctionRef<absl::Status(const JsonPiece&)> visit) : visit_(visit) {}

  absl::Status Feed(std::string_view block) {
    while (!block.empty()) {
      if (depth_ > 2 && in_items_) {
        block.remove_prefix(ScanItem(block));
        if (depth_ == 2) RETURN_IF_ERROR(visit_({item_, item_line_, document_}));
      } else {
        RETURN_IF_ERROR(Step(block.front()));
        block.remove_prefix(1);
      }
      if (depth_ > kMaxNesting) return Invalid("{}: nested more than {} deep", line_, kMaxNesting);
    }
    return absl::OkStatus();
  }

  absl::Status End() const {
    if (depth_ == 0) return absl::OkStatus();
    return Invalid("{}: the file ends inside the JSON that starts on line {}", line_,
                   in_items_ && depth_ > 2 ? item_line_ : document_line_);
  }

 private:
  // Follows strings and nesting by one character.
  void Advance(char c) {
    if (c == '\n') ++line_;
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if (c == '}' || c == ']') {
      --depth_;
    }
  }

  // The hot loop: takes bytes up to the end of the item or of the block.
  size_t ScanItem(std::string_view block) {
    size_t at = 0;
    while (at < block.size() && depth_ > 2 && depth_ <= kMaxNesting) {
      if (!in_string_) {
        while (at + 1 < block.size() && !kStructural[static_cast<unsigned char>(block[at])]) ++at;
      } else if (!escaped_) {
        while (at + 1 < block.size() && block[at] != '"' && block[at] != '\\') ++at;
      }
      Advance(block[at++]);
    }
    item_ += block.substr(0, at);
    return at;
  }

  absl::Status Step(char c) {
    if (depth_ == 0 || in_items_) return StepBetweenValues(c);
    in_items_ = depth_ == 1 && !in_string_ && c == '[' && EndsWithItemsKey(document_);
    document_ += c;
    Advance(c);
    return depth_ == 0 ? visit_({document_, document_line_}) : absl::OkStatus();
  }

  absl::Status StepBetweenValues(char c) {
    if (c == '{') {
      (in_items_ ? item_ : document_) = "{";
      (in_items_ ? item_line_ : document_line_) = line_;
    } else if (in_items_ && c == ']') {
      document_ += c;
      in_items_ = false;
    } else if (!absl::ascii_isspace(c) && (!in_items_ || c != ',')) {
      return Invalid("{}: not JSON: an object must start here", line_);
    }
    Advance(c);
    return absl::OkStatus();
  }

  absl::FunctionRef<absl::Status(const JsonPiece&)> visit_;
  std::string document_;
  std::string item_;
  int line_ = 1;
  int document_line_ = 1;
  int item_line_ = 1;
  size_t depth_ = 0;
  bool in_items_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace

absl::Status SplitJson(std::streambuf& text,
                       absl::FunctionRef<absl::Status(const JsonPiece&)> visit) {
  Splitter splitter(visit);
  std::string block(size_t{1} << 16, '\0');
  while (const std::streamsize size = text.sgetn(block.data(), std::ssize(block))) {
    RETURN_IF_ERROR(splitter.Feed({block.data(), static_cast<size_t>(size)}));
  }
  return splitter.End();
}

}  // namespace berth
