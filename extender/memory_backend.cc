#include "extender/memory_backend.h"

#include "kube/client/list.h"
#include "kube/decode/group_kinds.h"
#include "kube/decode/kinds.h"
#include "kube/decode/manifests.h"

namespace berth {
namespace {

class MemoryBackend final : public Backend {
 public:
  explicit MemoryBackend(Engine& engine) : engine_(engine) {}

  absl::Status CheckReady() const override { return absl::OkStatus(); }
  absl::Duration CacheAge() const override { return absl::ZeroDuration(); }

  absl::StatusOr<PodPtr> FetchPod(const ObjectKey& key) override {
    if (PodPtr pod = engine_.FindPod(key, {})) return pod;
    return absl::FailedPreconditionError("no such pod is in the dump or has been filtered");
  }

  absl::Status DryRunBind(const Pod& /*pod*/, const Symbol& /*node*/) override {
    return absl::OkStatus();
  }

  absl::Status Bind(const Pod& pod, const Symbol& node, const Labels& annotations) override {
    auto bound = std::make_shared<Pod>(pod);
    bound->node_name = node;
    bound->devices = engine_.BookedDevices(pod.uid).devices;
    for (const auto& [key, value] : annotations) bound->annotations.Set(key, value);
    engine_.Apply(std::move(bound));
    return absl::OkStatus();
  }

 private:
  Engine& engine_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> OpenMemoryBackend(std::span<const std::string> paths,
                                                           Engine& engine,
                                                           ManifestVisitor also_visit) {
  size_t nodes = 0;
  BERTH_RETURN_IF_ERROR(ReadManifestPaths(paths, [&](const Manifest& manifest) {
    also_visit(manifest);
    const ApiKind* kind = KindOf(manifest);
    if (kind == nullptr) kind = FindGroupKind(manifest.api_version, manifest.kind);
    if (kind == nullptr) return;
    ObjectPtr object = DecodeFromFile(*kind, manifest.object);
    LogIfUnreadable(*kind, *object);
    engine.Apply(std::move(object));
    if (kind->kind == Kind::kNode) ++nodes;
  }));
  if (nodes == 0) return Invalid("{}: no Node objects to serve", fmt::join(paths, ", "));
  return std::make_unique<MemoryBackend>(engine);
}

}  // namespace berth
