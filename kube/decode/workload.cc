#include <algorithm>

#include "base/text.h"
#include "kube/decode/bodies.h"
#include "kube/decode/common.h"

namespace berth {
namespace {

int32_t DecodeCount(const Field& field, int32_t absent) {
  const int32_t count = field.Int(absent);
  if (count < 0) field.Fail("must not be negative");
  return std::max(count, 0);
}

int32_t PodsOfJob(const Field& spec, const Field& status) {
  bool idle = spec["suspend"].Bool();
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
  return std::clamp(DecodeCount(spec["completions"], 0) - succeeded, 0, parallelism);
}

template <typename T>
std::shared_ptr<const T> DecodeTemplate(const Field& field, ObjectKey key,
                                        const Workload& workload) {
  auto object = std::make_shared<T>();
  object->key = std::move(key);
  object->unreadable = workload.unreadable;
  object->labels = DecodeLabels(field["metadata"]["labels"]);
  object->annotations = DecodeLabels(field["metadata"]["annotations"]);
  DecodeBody(field, *object);
  return object;
}

}  // namespace

void DecodeBody(const Field& object, Workload& workload) {
  const Field spec = object["spec"];
  workload.replicas = workload.kind == Kind::kJob ? PodsOfJob(spec, object["status"])
                                                  : DecodeCount(spec["replicas"], 1);
  workload.has_count = workload.kind == Kind::kJob || spec["replicas"].present();
  workload.selector = workload.kind == Kind::kReplicationController
                          ? LabelSelector::Exactly(DecodeLabels(spec["selector"]))
                          : DecodeLabelSelector(spec["selector"]);
  const bool retired = workload.replicas == 0 && workload.owner.kind == "Deployment";
  if (retired || !spec["template"].present()) return;
  workload.pod_template = DecodeTemplate<Pod>(spec["template"], workload.key, workload);
  workload.first_ordinal = DecodeCount(spec["ordinals"]["start"], 0);
  workload.claim_templates = DecodeList(spec["volumeClaimTemplates"], [&](const Field& claim) {
    return DecodeTemplate<Claim>(
        claim, {workload.key.ns, claim.Require("metadata").Require("name").Name()}, workload);
  });
}

void DecodeBody(const Field& object, Service& service) {
  service.selector = DecodeLabels(object["spec"]["selector"]);
}

void DecodeBody(const Field& /*object*/, Namespace& ns) {
  ns.labels.Set(names::kNamespaceName, ns.key.name);
}

}  // namespace berth
