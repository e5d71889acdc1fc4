#include "extender/claim_writer.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "engine/filter_result.h"
#include "extender/claim_json.h"
#include "kube/client/pod_writes.h"
#include "proto/kube_object.pb.h"

namespace berth {
namespace {

using nlohmann::json;

// Without it, kube-controller-manager never clears the allocation.
constexpr std::string_view kFinalizer = "resource.kubernetes.io/delete-protection";
constexpr int kMaxConflicts = 5;

const ApiKind& ClaimKind() { return ApiKindOf(Kind::kResourceClaim); }

json ListIn(const Field& list) {
  return list.present() ? json::parse(list.ToJson()) : json::array();
}

// Aborted if the claim is no longer as `claim` shows it.
absl::StatusOr<Document> PatchClaim(const Client& client, const Document& claim, json patch) {
  const Field metadata = claim["metadata"];
  patch["metadata"]["resourceVersion"] = metadata["resourceVersion"].String();
  return client.Patch(ClaimKind(), {metadata["namespace"].Name(), metadata["name"].Name()},
                      PatchType::kMerge, patch.dump(),
                      {.subresource = patch.contains("status") ? "status" : ""});
}

absl::Status PatchExtendedStatus(const Client& client, const Pod& pod, json status) {
  const json patch = {{"metadata", {{"uid", pod.uid.view()}}},
                      {"status", {{"extendedResourceClaimStatus", std::move(status)}}}};
  return client.Patch(ApiKindOf(Kind::kPod), pod.key, PatchType::kMerge, patch.dump(), {"status"})
      .status();
}

absl::Status RetryOnConflict(absl::FunctionRef<absl::Status()> write) {
  absl::Status written = write();
  for (int i = 0; i < kMaxConflicts && absl::IsAborted(written); ++i) written = write();
  return written;
}

// The stamp changes the claim's version, so that an undo which was decided earlier fails.
void MarkAsOurs(json& metadata) {
  if (std::ranges::count(metadata["finalizers"], json(kFinalizer)) == 0)
    metadata["finalizers"].push_back(kFinalizer);
  metadata["annotations"][names::kReservedAt.str()] = TimeStamp();
}

// A write in JSON reformats a driver's opaque parameters. If they were stored with spaces, as
// Python's client sends them, the API server then refuses it as a change of the spec.
absl::StatusOr<Document> UpdateMetadata(const Client& client, const Document& claim,
                                        const json& changed) {
  if (!claim["spec"]["devices"]["config"].present())
    return PatchClaim(client, claim, {{"metadata", changed}});
  constexpr size_t kMagicSize = 4;
  const ObjectKey key{claim["metadata"]["namespace"].Name(), claim["metadata"]["name"].Name()};
  BERTH_ASSIGN_OR_RETURN(const std::string bytes, client.GetProtobuf(ClaimKind(), key));
  kube::Envelope envelope;
  if (bytes.size() < kMagicSize || !envelope.ParseFromString(bytes.substr(kMagicSize)))
    return Invalid("the API server's answer is not in protobuf");
  kube::Envelope::Metadata& metadata = *envelope.mutable_object()->mutable_metadata();
  metadata.set_resource_version(claim["metadata"]["resourceVersion"].Text());
  metadata.clear_finalizers();
  for (const json& each : changed["finalizers"]) metadata.add_finalizers(each.get<std::string>());
  for (const auto& each : changed["annotations"].items())
    (*metadata.mutable_annotations())[each.key()] = each.value().get<std::string>();
  return client.UpdateProtobuf(ClaimKind(), key,
                               bytes.substr(0, kMagicSize) + envelope.SerializeAsString());
}

absl::Status DeleteExtendedClaim(const Client& client, const Document& claim, const Pod& pod) {
  json finalizers = ListIn(claim["metadata"]["finalizers"]);
  std::erase(finalizers.get_ref<json::array_t&>(), json(kFinalizer));
  BERTH_RETURN_IF_ERROR(
      PatchClaim(client, claim, {{"metadata", {{"finalizers", finalizers}}}}).status());
  BERTH_RETURN_IF_ERROR(
      client.Delete(ClaimKind(), {pod.key.ns, claim["metadata"]["name"].Name()}).status());
  return PatchExtendedStatus(client, pod, nullptr);
}

absl::Status RemoveConsumer(const Client& client, const Document& claim, const Pod& pod) {
  const std::vector<Field> consumers = claim["status"]["reservedFor"].Items();
  json others = json::array();
  for (const Field& consumer : consumers) {
    if (pod.uid != consumer["uid"].String()) others.push_back(json::parse(consumer.ToJson()));
  }
  if (others.size() == consumers.size()) return absl::OkStatus();
  json status = {{"reservedFor", others}};
  if (others.empty()) status["allocation"] = status["devices"] = nullptr;
  return PatchClaim(client, claim, {{"status", status}}).status();
}

}  // namespace

// The writes of one Bind.
class ClaimWriter::Attempt {
 public:
  Attempt(ClaimWriter& writer, const Pod& pod)
      : writer_(writer), pod_(pod), booked_(writer.engine_.BookedDevices(pod.uid)) {}

  absl::Status ReserveAll() {
    if (!booked_.devices) return absl::OkStatus();
    for (const dra::PodDevices::Claim& claim : booked_.devices->claims) {
      BERTH_RETURN_IF_ERROR(claim.mappings.empty()
                                ? Within("claim " + claim.key.name.str(), ReserveExisting(claim))
                                : Within("the claim for its extended resources", Create(claim)));
    }
    // The watch is in order, so it then shows every allocation that was written before ours.
    BERTH_RETURN_IF_ERROR(writer_.engine_.AwaitClaims(pod_, written_, deadline_));
    return SteadyNow() < deadline_ ? absl::OkStatus() : Refuse("writing its claims took too long");
  }

  // Those that may be reserved.
  const std::vector<ObjectKey>& written() const { return written_; }

 private:
  Client client() const {
    return writer_.client_.WithTimeout(std::max(deadline_ - SteadyNow(), absl::Milliseconds(1)));
  }

  absl::Status ReserveExisting(const dra::PodDevices::Claim& claim) {
    const MutexLock lock(writer_.MutexOf(claim.key));
    written_.push_back(claim.key);
    return RetryOnConflict([&]() -> absl::Status {
      BERTH_ASSIGN_OR_RETURN(Document stored, client().Get(ClaimKind(), claim.key));
      const auto now = Decode<dra::ResourceClaim>(stored.root());
      if (now->allocation ? now->allocation->devices != claim.allocation->devices
                          : *now->spec != *claim.spec)
        return Refuse("it has changed since its devices were chosen");
      json metadata = {{"finalizers", ListIn(stored["metadata"]["finalizers"])}};
      MarkAsOurs(metadata);
      BERTH_ASSIGN_OR_RETURN(stored, UpdateMetadata(client(), stored, metadata));
      return now->IsReservedFor(pod_.uid) ? absl::OkStatus() : WriteStatus(claim, stored);
    });
  }

  absl::Status WriteStatus(const dra::PodDevices::Claim& claim, const Document& stored) {
    json status = {{"reservedFor", ListIn(stored["status"]["reservedFor"])}};
    status["reservedFor"].push_back(
        {{"resource", "pods"}, {"name", pod_.key.name.view()}, {"uid", pod_.uid.view()}});
    if (!stored["status"]["allocation"].present())
      status["allocation"] = AllocationJson(claim, stored["spec"], booked_);
    return PatchClaim(client(), stored, {{"status", status}}).status();
  }

  absl::Status Create(const dra::PodDevices::Claim& claim) {
    json manifest = ExtendedClaimJson(claim, pod_);
    MarkAsOurs(manifest["metadata"]);
    BERTH_ASSIGN_OR_RETURN(const Document stored,
                           client().Create(ClaimKind(), {.ns = pod_.key.ns}, manifest.dump()));
    written_.push_back({pod_.key.ns, stored["metadata"]["name"].Name()});
    BERTH_RETURN_IF_ERROR(WriteStatus(claim, stored));
    BERTH_ASSIGN_OR_RETURN(const Document pod, client().Get(ApiKindOf(Kind::kPod), pod_.key));
    return PatchExtendedStatus(client(), pod_,
                               ExtendedStatusJson(claim, written_.back().name, pod["spec"]));
  }

  ClaimWriter& writer_;
  const Pod& pod_;
  const Engine::DevicesToWrite booked_;
  const absl::Time deadline_ = SteadyNow() + booked_.time_limit;
  std::vector<ObjectKey> written_;
};

bool ClaimWriter::Begin(const Symbol& uid) {
  const MutexLock lock(mutex_);
  return pods_under_way_.insert(uid).second;
}

void ClaimWriter::End(const Symbol& uid) {
  const MutexLock lock(mutex_);
  pods_under_way_.erase(uid);
}

Mutex& ClaimWriter::MutexOf(const ObjectKey& claim) {
  return claim_mutexes_[absl::Hash<ObjectKey>()(claim) % claim_mutexes_.size()];
}

absl::Status ClaimWriter::WithClaims(const Pod& pod, absl::FunctionRef<absl::Status()> bind) {
  if (!Begin(pod.uid)) return Refuse("its claims are being written already");
  const absl::Cleanup end = [&] { End(pod.uid); };
  Attempt attempt(*this, pod);
  absl::Status result = attempt.ReserveAll();
  result = result.ok() ? bind() : Refuse("{}", Message(result));
  if (!absl::IsFailedPrecondition(result)) return result;
  for (const ObjectKey& claim : attempt.written())
    RetryOnConflict([&] { return Release(client_, claim, pod); }).IgnoreError();
  return result;
}

absl::Status ClaimWriter::DryRun(const Pod& pod) {
  const dra::PodDevicesPtr devices = engine_.BookedDevices(pod.uid).devices;
  if (!devices || !engine_.AllocatesFor(pod)) return absl::OkStatus();
  for (const dra::PodDevices::Claim& claim : devices->claims) {
    if (claim.mappings.empty()) continue;
    const std::string manifest = ExtendedClaimJson(claim, pod).dump();
    BERTH_RETURN_IF_ERROR(
        client_.Create(ClaimKind(), {.ns = pod.key.ns}, manifest, {.dry_run = true}).status());
  }
  return absl::OkStatus();
}

absl::Status ClaimWriter::Release(const Client& client, const ObjectKey& claim, const Pod& pod,
                                  std::string_view if_version) {
  const MutexLock lock(MutexOf(claim));
  BERTH_ASSIGN_OR_RETURN(const Document stored, client.Get(ClaimKind(), claim));
  if (!if_version.empty() && stored["metadata"]["resourceVersion"].String() != if_version)
    return absl::AbortedError("the claim has changed");
  // Another replica, or an earlier Bind whose reply was lost, may have bound it.
  const absl::StatusOr<PodPtr> current = client.Get<Pod>(pod.key);
  if (!absl::IsNotFound(current.status())) BERTH_RETURN_IF_ERROR(current.status());
  if (current.ok() && (*current)->uid == pod.uid && !(*current)->node_name.empty())
    return absl::AbortedError("the pod is bound");
  return Decode<dra::ResourceClaim>(stored.root())->IsForExtendedResources()
             ? DeleteExtendedClaim(client, stored, pod)
             : RemoveConsumer(client, stored, pod);
}

void ClaimWriter::Monitor(const std::stop_token& stop) {
  const Client client = client_.WithStop(stop);
  const ClaimMonitor::Batch batch = engine_.NextClaimFaults();
  for (const auto& [claim, pod] : batch.abandoned) {
    if (!Begin(pod->uid)) continue;
    const absl::Status released = Release(client, claim->key, *pod, claim->version);
    End(pod->uid);
    if (absl::IsAborted(released) || absl::IsNotFound(released) || stop.stop_requested()) continue;
    Log(LogLevel::kWarning,
        released.ok() ? "released the claim of a pod that was not bound"
                      : "could not release a claim",
        {{"claim", claim->key.ToString()},
         {"pod", pod->key.ToString()},
         {"error", Message(released)}});
  }
  for (const auto& [claim, conflict] : batch.duplicates) {
    Log(LogLevel::kError, "a device is allocated twice",
        {{"claim", claim->key.ToString()}, {"conflict", conflict.Describe()}});
    if (claim->consumers.empty()) continue;
    const Owner& consumer = claim->consumers.back();
    if (const PodPtr pod = engine_.FindPod({claim->key.ns, consumer.name}, consumer.uid)) {
      PostEvent(client, *pod, /*warning=*/true, "DeviceAllocatedTwice",
                fmt::format("In claim {}, {}", claim->key.name, conflict.Describe()))
          .IgnoreError();
    }
  }
}

}  // namespace berth
