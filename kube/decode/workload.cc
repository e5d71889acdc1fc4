#include <algorithm>

#include "base/text.h"
#include "kube/decode/bodies.h"
#include "kube/decode/common.h"
#include "kube/decode/template_hash.h"

namespace berth {
namespace {

// Of a list such as "1,3-5".
int64_t CountIndexes(std::string_view intervals) {
  int64_t count = 0;
  for (const std::string_view interval : Split(intervals, ",")) {
    const size_t dash = interval.find('-');
    const std::optional<int64_t> first = ParseInt(interval.substr(0, dash));
    const std::optional<int64_t> last = ParseInt(interval.substr(dash + 1));
    if (first && last && *first <= *last) count += std::min<int64_t>(*last - *first, 1 << 30) + 1;
  }
  return count;
}

int32_t DecodeCount(const Field& field, int32_t absent) {
  const int32_t count = field.Int(absent);
  if (count < 0) field.Fail("must not be negative");
  return std::max(count, 0);
}

int32_t PodsOfJob(const Field& spec, const Field& status, const Object& job) {
  // Kueue takes a new Job suspended, and resumes it.
  const bool queued = !job.stored && job.labels.Has(Symbol("kueue.x-k8s.io/queue-name"));
  bool idle = spec["suspend"].Bool() && !queued;
  status["conditions"].ForEach([&](Field condition) {
    const std::string_view type = condition["type"].String();
    idle |= (type == "Complete" || type == "Failed") &&
            EqualsIgnoringCase(condition["status"].Text(), "true");
  });
  const int32_t parallelism = DecodeCount(spec["parallelism"], 1);
  const int32_t succeeded = DecodeCount(status["succeeded"], 0);
  if (idle) return 0;
  // Without a number of completions, the first success ends the making of pods.
  if (!spec["completions"].present()) return succeeded > 0 ? 0 : parallelism;
  const int64_t left = DecodeCount(spec["completions"], 0) - succeeded -
                       CountIndexes(status["failedIndexes"].String());
  return static_cast<int32_t>(std::clamp<int64_t>(left, 0, parallelism));
}

std::optional<int32_t> RetriesOfJob(const Field& spec, const Field& status) {
  bool ignores_evictions = false;
  spec["podFailurePolicy"]["rules"].ForEach([&](Field rule) {
    rule["onPodConditions"].ForEach([&](Field condition) {
      ignores_evictions |=
          rule["action"].String() == "Ignore" && condition["type"].String() == "DisruptionTarget";
    });
  });
  if (ignores_evictions) return std::nullopt;
  if (spec["backoffLimitPerIndex"].present()) return DecodeCount(spec["backoffLimitPerIndex"], 0);
  return std::max(DecodeCount(spec["backoffLimit"], 6) - DecodeCount(status["failed"], 0), 0);
}

UpdateStrategy DecodeStrategy(const Field& spec, Kind kind) {
  using Type = UpdateStrategy::Type;
  const bool deployment = kind == Kind::kDeployment;
  const Field field = spec[deployment ? "strategy" : "updateStrategy"];
  const Field rolling = field["rollingUpdate"];
  constexpr CountOrPercent kQuarter{25, true};
  return {.type = field["type"].OneOf({{"RollingUpdate", Type::kRollingUpdate},
                                       {"Recreate", Type::kRecreate},
                                       {"OnDelete", Type::kOnDelete}},
                                      Type::kRollingUpdate),
          .max_surge = DecodeCountOrPercent(rolling["maxSurge"], /*max_percent=*/1'000'000)
                           .value_or(deployment ? kQuarter : CountOrPercent{0}),
          .max_unavailable = DecodeCountOrPercent(rolling["maxUnavailable"])
                                 .value_or(deployment ? kQuarter : CountOrPercent{1}),
          .partition = DecodeCount(rolling["partition"], 0),
          .parallel = spec["podManagementPolicy"].String() == "Parallel",
          .paused = spec["paused"].Bool()};
}

template <typename T>
std::shared_ptr<T> DecodeTemplate(const Field& field, ObjectKey key, const Workload& workload) {
  auto object = std::make_shared<T>();
  object->key = std::move(key);
  object->unreadable = workload.unreadable;
  object->labels = DecodeLabels(field["metadata"]["labels"]);
  object->annotations = DecodeLabels(field["metadata"]["annotations"]);
  DecodeBody(field, *object);
  return object;
}

// A StatefulSet's claim template takes the place of the pod template's volume of that name.
void DropReplacedVolumes(const Field& spec, Pod& pod) {
  spec["volumeClaimTemplates"].ForEach([&](Field claim) {
    spec["template"]["spec"]["volumes"].ForEach([&](Field volume) {
      if (volume["name"].Text() == claim["metadata"]["name"].Text())
        std::erase(pod.claims, PodClaim{volume["persistentVolumeClaim"]["claimName"].Name()});
    });
  });
}

}  // namespace

void DecodeBody(const Field& object, Workload& workload) {
  const Field spec = object["spec"];
  workload.replicas = workload.kind == Kind::kJob ? PodsOfJob(spec, object["status"], workload)
                                                  : DecodeCount(spec["replicas"], 1);
  workload.has_count = workload.kind == Kind::kJob || spec["replicas"].present();
  workload.selector = workload.kind == Kind::kReplicationController
                          ? LabelSelector::Exactly(DecodeLabels(spec["selector"]))
                          : DecodeLabelSelector(spec["selector"]);
  const bool retired = workload.replicas == 0 && workload.owner.kind == "Deployment";
  if (retired || !spec["template"].present()) return;
  const auto pod = DecodeTemplate<Pod>(spec["template"], workload.key, workload);
  DropReplacedVolumes(spec, *pod);
  workload.pod_template = pod;
  const Field status = object["status"];
  workload.template_hash = HashOfTemplate(spec["template"], workload.stored);
  workload.strategy = DecodeStrategy(spec, workload.kind);
  workload.update_revision = status["updateRevision"].Name();
  status["conditions"].ForEach([&](Field condition) {
    workload.deadline_exceeded |= condition["reason"].String() == "ProgressDeadlineExceeded";
  });
  if (workload.kind == Kind::kJob) {
    workload.retries_left = RetriesOfJob(spec, status);
    workload.indexed = spec["completionMode"].String() == "Indexed";
    workload.has_succeeded = status["succeeded"].Int() > 0;
  }
  workload.first_ordinal = DecodeCount(spec["ordinals"]["start"], 0);
  workload.claim_templates =
      DecodeList(spec["volumeClaimTemplates"], [&](const Field& claim) -> ClaimPtr {
        return DecodeTemplate<Claim>(
            claim, {workload.key.ns, claim.Require("metadata").Require("name").Name()}, workload);
      });
}

void DecodeBody(const Field& object, Autoscaler& autoscaler) {
  const Field spec = object["spec"];
  autoscaler.target_kind = spec["scaleTargetRef"]["kind"].Name();
  autoscaler.target_name = spec["scaleTargetRef"]["name"].Name();
  autoscaler.min_replicas = DecodeCount(spec["minReplicas"], 1);
  autoscaler.max_replicas = std::max(DecodeCount(spec["maxReplicas"], 0), autoscaler.min_replicas);
}

void DecodeBody(const Field& object, Service& service) {
  service.selector = DecodeLabels(object["spec"]["selector"]);
}

void DecodeBody(const Field& /*object*/, Namespace& ns) {
  ns.labels.Set(names::kNamespaceName, ns.key.name);
}

}  // namespace berth
