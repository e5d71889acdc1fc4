#include "federation/members/endpoint.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>

#include "base/text.h"

namespace berth::federation {
namespace {

bool IsOneWord(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isgraph);
}

std::string_view WithoutEndSlashes(std::string_view url) {
  while (url.ends_with('/')) url.remove_suffix(1);
  return url;
}

// curl would take a path for that of a Unix socket.
bool IsProxyUrl(std::string_view url) {
  return IsOneWord(url) &&
         std::ranges::any_of(Split("http:// https:// socks5://", " "), [&](std::string_view start) {
           return url.starts_with(start) && url.find('/', start.size()) == std::string_view::npos;
         });
}

}  // namespace

// A refused URL is not quoted, since it may hold a password.
absl::StatusOr<std::string> ParseEndpoint(std::string_view url) {
  url = WithoutEndSlashes(url);
  if (!url.starts_with("https://") || !IsOneWord(url)) return Invalid("must be an https URL");
  if (url.find_first_of("@?#") != std::string_view::npos)
    return Invalid("must have no user, query or fragment");
  return std::string(url);
}

absl::StatusOr<std::string> TokenIn(const Field& secret) {
  const Field encoded = secret["data"]["token"];
  std::string decoded;
  if (!encoded.IsString() || encoded.String().empty()) return Invalid("has no key token");
  const bool is_base64 = absl::Base64Unescape(std::string(encoded.String()), &decoded);
  const std::string_view token = Trim(decoded);  // `--from-file` keeps the line's end.
  if (!is_base64 || !IsOneWord(token)) return Invalid("its key token is not a bearer token");
  return std::string(token);
}

absl::StatusOr<Connection> ConnectionTo(const Field& cluster, const Field& secret) {
  const Field spec = cluster["spec"];
  Connection connection;
  BERTH_ASSIGN_OR_RETURN(connection.server,
                         Within("spec.apiEndpoint", ParseEndpoint(spec["apiEndpoint"].String())));
  if (!absl::Base64Unescape(std::string(spec["caBundle"].String()),
                            &connection.certificate_authority)) {
    return Invalid("spec.caBundle: must be base64");
  }
  connection.proxy = WithoutEndSlashes(spec["proxyURL"].String());
  if (!connection.proxy.empty() && !IsProxyUrl(connection.proxy))
    return Invalid("spec.proxyURL: must be an http, https or socks5 URL with no path");
  spec["disabledTLSValidations"].ForEach([&](Field check) {
    if (check.String() == "*") connection.skip_verification = true;
  });
  BERTH_ASSIGN_OR_RETURN(
      connection.credentials.token,
      Within("Secret " + Quoted(spec["secretRef"]["name"].String()), TokenIn(secret)));
  return connection;
}

}  // namespace berth::federation
