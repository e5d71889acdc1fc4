#pragma once

#include <istream>
#include <memory>
#include <streambuf>
#include <string>
#include <string_view>

#include "base/status.h"

namespace berth {

inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

bool IsUtf8(std::string_view text);

// Reads a user's file as UTF-8 without a byte order mark, whether it was saved as UTF-8 or UTF-16.
// UTF-8 is passed on a block at a time, so pipes and huge files work.
class Utf8Input final : public std::streambuf {
 public:
  static absl::StatusOr<std::unique_ptr<Utf8Input>> Open(std::istream& source);

  // The start of the text, without consuming it. Call it before reading.
  std::string_view Head() const { return block_; }

 private:
  explicit Utf8Input(std::istream& source) : source_(source) {}
  bool ReadBlock();
  void Offer();
  int_type underflow() override;
  std::streamsize xsgetn(char* out, std::streamsize size) override;

  std::istream& source_;
  std::string block_;
  bool lines_end_with_cr_ = false;
};

}  // namespace berth
