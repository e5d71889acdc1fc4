#pragma once

#include <yaml.h>

#include <streambuf>
#include <string>
#include <string_view>

#include "base/status.h"

namespace berth {

// libyaml's parser on a stream of UTF-8. Errors start with "LINE: ".
class YamlEvents {
 public:
  explicit YamlEvents(std::streambuf& text);
  YamlEvents(const YamlEvents&) = delete;
  YamlEvents& operator=(const YamlEvents&) = delete;
  ~YamlEvents();

  // Replaces event() with the next.
  absl::Status Advance();
  const yaml_event_t& event() const { return event_; }
  int line() const { return static_cast<int>(event_.start_mark.line) + 1; }
  std::string_view scalar() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

 private:
  static int Read(void* self, unsigned char* out, size_t room, size_t* size);
  void ReadLines();
  void MaskForeignText();
  absl::Status ParseError() const;

  std::streambuf& text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  // The last lines read, which is where an error is.
  std::string lines_;
  size_t given_ = 0;  // To libyaml.
  size_t bytes_before_ = 0;
  int lines_before_ = 0;
  bool masked_ = false;
};

}  // namespace berth
