#include "kube/decode/yaml_events.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/text.h"
#include "kube/decode/encoding.h"
#include "kube/decode/syntax_errors.h"

namespace berth {
namespace {

constexpr size_t kYamlBlockSize = size_t{1} << 16;
// U+FDD0, which Unicode leaves to programs for their own use.
constexpr std::string_view kForeignByte = "\xEF\xB7\x90";

}  // namespace

YamlEvents::YamlEvents(std::streambuf& text) : text_(text) {
  yaml_parser_initialize(&parser_);
  yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
  yaml_parser_set_input(&parser_, &Read, this);
}

YamlEvents::~YamlEvents() {
  yaml_event_delete(&event_);
  yaml_parser_delete(&parser_);
}

absl::Status YamlEvents::Advance() {
  yaml_event_delete(&event_);
  if (yaml_parser_parse(&parser_, &event_) == 0) return ParseError();
  if (masked_ && event_.type == YAML_SCALAR_EVENT &&
      scalar().find(kForeignByte) != std::string_view::npos)
    return Invalid("{}: not UTF-8 text; save the file as UTF-8", line());
  return absl::OkStatus();
}

int YamlEvents::Read(void* self, unsigned char* out, size_t room, size_t* size) {
  auto& events = *static_cast<YamlEvents*>(self);
  if (events.given_ == events.lines_.size()) events.ReadLines();
  *size = std::min(room, events.lines_.size() - events.given_);
  std::memcpy(out, events.lines_.data() + events.given_, *size);
  events.given_ += *size;
  return 1;
}

void YamlEvents::ReadLines() {
  constexpr int kEnd = std::streambuf::traits_type::eof();
  if (text_.sgetc() == kEnd) return;
  bytes_before_ += std::exchange(given_, 0);
  lines_before_ += static_cast<int>(std::ranges::count(lines_, '\n'));
  lines_.resize(kYamlBlockSize);
  lines_.resize(static_cast<size_t>(text_.sgetn(lines_.data(), kYamlBlockSize)));
  while (!lines_.ends_with('\n') && text_.sgetc() != kEnd)
    lines_ += static_cast<char>(text_.sbumpc());
  // Files that were joined with cat keep their marks, which would become part of a key.
  for (size_t at = lines_.find(kUtf8Mark); at != std::string::npos;
       at = lines_.find(kUtf8Mark, at + 1)) {
    if (at == 0 || lines_[at - 1] == '\n') lines_.erase(at, kUtf8Mark.size());
  }
  if (!IsUtf8(lines_)) MaskForeignText();
}

// A comment may be in any encoding, but only libyaml knows what is a comment.
void YamlEvents::MaskForeignText() {
  std::string masked;
  for (const std::string_view line : Split(lines_, "\n")) {
    const bool foreign = !IsUtf8(line);
    for (const char& c : line)
      masked += foreign && (c & 0x80) != 0 ? kForeignByte : std::string_view(&c, 1);
    masked += '\n';
  }
  masked.pop_back();
  lines_ = std::move(masked);
  masked_ = true;
}

absl::Status YamlEvents::ParseError() const {
  int line = static_cast<int>(parser_.problem_mark.line) + 1;
  if (parser_.error == YAML_READER_ERROR) {
    const size_t offset = std::max(parser_.problem_offset, bytes_before_) - bytes_before_;
    const auto ends = std::ranges::count(std::string_view(lines_).substr(0, offset), '\n');
    line = lines_before_ + static_cast<int>(ends) + 1;
  }
  std::string cause = parser_.problem != nullptr ? parser_.problem : "out of memory";
  if (const int start = static_cast<int>(parser_.context_mark.line) + 1;
      parser_.context != nullptr && start != line)
    cause += fmt::format(" {} that starts on line {}", parser_.context, start);
  if (const std::optional<SyntaxFault> suspect = FindYamlSuspect(lines_, line - lines_before_))
    cause += fmt::format("; line {} {}", lines_before_ + suspect->line, suspect->cause);
  return Invalid("{}: not YAML: {}", line, cause);
}

}  // namespace berth
