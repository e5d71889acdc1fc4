#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace berth {

struct Address {
  std::string host;
  int port = 0;  // 0 asks for any free one.

  // "127.0.0.1:8888", "[::1]:8888", or ":8888" for every interface.
  static absl::StatusOr<Address> Parse(std::string_view text);
  std::string ToString() const;
  // Whether only this host can reach it. Of names, only localhost is trusted to be so.
  bool IsLoopback() const;
};

}  // namespace berth
