#include "kube/client/paths.h"

#include <absl/strings/ascii.h>

namespace berth {

std::string UrlEscape(std::string_view text) {
  const bool only_dots = text.find_first_not_of('.') == std::string_view::npos;
  std::string escaped;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '_' || (c == '.' && !only_dots)) {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

std::string ObjectPath(const ApiKind& kind, const ObjectKey& key) {
  std::string path = (kind.group.empty() ? "/api/" : "/apis/") + kind.ApiVersion();
  if (!key.ns.empty()) path += "/namespaces/" + UrlEscape(key.ns.view());
  path += fmt::format("/{}", kind.resource);
  return key.name.empty() ? path : path + '/' + UrlEscape(key.name.view());
}

}  // namespace berth
