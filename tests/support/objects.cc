#include "tests/support/objects.h"

#include <sstream>
#include <stdexcept>

#include "kube/decode/kinds.h"
#include "kube/decode/manifests.h"

namespace berth {

absl::StatusOr<std::vector<ObjectPtr>> ParseObjects(std::string_view text) {
  std::istringstream bytes{std::string(text)};
  std::vector<ObjectPtr> objects;
  BERTH_RETURN_IF_ERROR(ReadManifests("test.yaml", bytes, [&](const Manifest& manifest) {
    const ApiKind* api = FindApiKind(manifest.api_version, manifest.kind);
    if (api != nullptr) objects.push_back(DecodeObject(api->kind, manifest.object));
  }));
  return objects;
}

void ApplyYaml(ClusterState& cluster, std::string_view text) {
  const std::vector<ObjectPtr> objects = ParseObjects(text).value();
  for (const ObjectPtr& object : objects) cluster.Apply(object);
}

ObjectPtr ParseObject(Kind kind, std::string_view text) {
  const std::vector<ObjectPtr> objects = ParseObjects(text).value();
  for (const ObjectPtr& object : objects) {
    if (object->kind == kind) return object;
  }
  throw std::invalid_argument(fmt::format("no {} in: {}", ApiKindOf(kind).name, text));
}

}  // namespace berth
