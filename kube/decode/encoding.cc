#include "kube/decode/encoding.h"

#include <iconv.h>
#include <simdjson.h>

#include <algorithm>

namespace berth {
namespace {

constexpr size_t kBlockSize = size_t{1} << 16;

// Null for UTF-8. Without a mark, the zero half of the first ASCII character tells.
const char* Utf16Variant(std::string_view head) {
  if (head.size() < 2) return nullptr;
  if (head.starts_with("\xFF\xFE") || (head[0] != '\0' && head[1] == '\0')) return "UTF-16LE";
  if (head.starts_with("\xFE\xFF") || (head[0] == '\0' && head[1] != '\0')) return "UTF-16BE";
  return nullptr;
}

absl::StatusOr<std::string> ToUtf8(std::string text, const char* encoding) {
  std::string out(text.size() / 2 * 3, '\0');
  char* from = text.data();
  char* to = out.data();
  size_t unread = text.size();
  size_t room = out.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  const bool failed = iconv(converter, &from, &unread, &to, &room) == static_cast<size_t>(-1);
  iconv_close(converter);
  if (failed) return Invalid("broken {} text at byte {}", encoding, text.size() - unread);
  out.resize(out.size() - room);
  return out;
}

}  // namespace

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

absl::StatusOr<std::unique_ptr<Utf8Input>> Utf8Input::Open(std::istream& source) {
  std::unique_ptr<Utf8Input> input(new Utf8Input(source));
  input->ReadBlock();
  if (const char* encoding = Utf16Variant(input->block_)) {
    std::string whole = input->block_;
    while (input->ReadBlock()) whole += input->block_;
    BERTH_ASSIGN_OR_RETURN(input->block_, ToUtf8(std::move(whole), encoding));
  }
  if (input->block_.starts_with(kUtf8Mark)) input->block_.erase(0, kUtf8Mark.size());
  if (input->block_.find('\0') != std::string::npos) return Invalid("not a text file");
  input->lines_end_with_cr_ = input->block_.find('\n') == std::string::npos;
  input->Offer();
  return input;
}

bool Utf8Input::ReadBlock() {
  block_.resize(kBlockSize);
  source_.read(block_.data(), kBlockSize);
  block_.resize(static_cast<size_t>(source_.gcount()));
  return !block_.empty();
}

void Utf8Input::Offer() {
  if (lines_end_with_cr_) std::ranges::replace(block_, '\r', '\n');
  setg(block_.data(), block_.data(), block_.data() + block_.size());
}

Utf8Input::int_type Utf8Input::underflow() {
  const bool more = ReadBlock();
  Offer();
  return more ? traits_type::to_int_type(block_[0]) : traits_type::eof();
}

// Past the first block, bulk reads spare a copy.
std::streamsize Utf8Input::xsgetn(char* out, std::streamsize size) {
  if (gptr() != egptr() || lines_end_with_cr_) return std::streambuf::xsgetn(out, size);
  return source_.read(out, size).gcount();
}

}  // namespace berth
