#pragma once

#include <memory>
#include <string>

#include "kube/decode/kinds.h"

namespace berth {

// A kind as an API server's discovery gives it.
struct ServedKind {
  std::string name;
  std::string group;
  std::string version;
  std::string resource;
  bool namespaced = false;

  // It points into this.
  ApiKind api() const { return {Kind::kCount, name, group, version, resource, namespaced}; }
};

using ServedKindPtr = std::shared_ptr<const ServedKind>;

// "apps" for "apps/v1", and nothing for "v1".
inline std::string_view GroupOfVersion(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? "" : api_version.substr(0, slash);
}

// "v1" for either.
inline std::string_view VersionWithoutGroup(std::string_view api_version) {
  return api_version.substr(api_version.find('/') + 1);
}

}  // namespace berth
