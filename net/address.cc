#include "net/address.h"

#include <arpa/inet.h>

#include "base/text.h"

namespace berth {

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  const int64_t port =
      colon == std::string_view::npos ? -1 : ParseInt(text.substr(colon + 1)).value_or(-1);
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (port < 0 || port > 65535 || (!bracketed && host.find(':') != std::string_view::npos)) {
    return Invalid("{} is not HOST:PORT, such as 127.0.0.1:8888", Quoted(text));
  }
  return Address{std::string(host.empty() ? "0.0.0.0" : host), static_cast<int>(port)};
}

std::string Address::ToString() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

bool Address::IsLoopback() const {
  if (in_addr v4{}; ::inet_pton(AF_INET, host.c_str(), &v4) == 1)
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  if (in6_addr v6{}; ::inet_pton(AF_INET6, host.c_str(), &v6) == 1)
    return IN6_IS_ADDR_LOOPBACK(&v6);
  return host == "localhost";
}

}  // namespace berth
