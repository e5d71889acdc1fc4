#include "federation/reconcile/dry_run.h"

#include <algorithm>

#include "engine/offline/replicas.h"

namespace berth::federation {
namespace {

// One move takes a few rounds, and may free room for another.
constexpr int kMaxRounds = 100;

std::vector<std::string> ChangedFields(const Json& before, const Json& after) {
  std::vector<std::string> fields;
  for (const Json& change : Json::diff(before, after)) {
    const std::string path = change["path"];
    const auto is_under = [&](std::string_view prefix) { return path.starts_with(prefix); };
    if (std::ranges::none_of(std::array{"/status", "/apiVersion", "/kind", "/metadata/generation",
                                        "/metadata/resourceVersion", "/metadata/managedFields"},
                             is_under) &&
        std::ranges::count(fields, path) == 0)
      fields.push_back(path);
  }
  return fields;
}

class DryRunner {
 public:
  DryRunner(Reconciler& reconciler, absl::Time now,
            absl::FunctionRef<WriteOutcome(const Symbol&, const Write&)> try_write)
      : reconciler_(reconciler), now_(now), try_write_(try_write) {}

  std::vector<PlannedWrite> Run() && {
    // A round without writes may still have asked for a new plan.
    for (int round = 0, quiet = 0; round < kMaxRounds && quiet < 2; ++round, ++quiet) {
      reconciler_.Decide(now_);
      for (const auto& [server_name, writes] : reconciler_.Act(now_, /*hub_is_current=*/true)) {
        for (const Write& write : writes) {
          SimulateWrite(server_name, write);
          quiet = -1;
        }
      }
    }
    return std::move(planned_);
  }

 private:
  // Unset if the member cannot validate it, because it depends on an earlier simulated write.
  std::optional<WriteOutcome> Try(const Symbol& server_name, Write write) {
    const bool creates = write.verb == Write::Verb::kCreate;
    const bool patches = write.verb == Write::Verb::kPatch && !write.removal;
    if (server_name.empty() || (!creates && !patches && write.verb != Write::Verb::kApply) ||
        (patches ? written_ : simulated_).contains({server_name, write.id}))
      return std::nullopt;
    if (!creates) {
      Json body = Json::parse(write.body);
      body["metadata"].erase("resourceVersion");
      write.body = Dump(body);
    }
    WriteOutcome outcome = try_write_(server_name, write);
    return outcome.result == WriteOutcome::Result::kStale ? std::nullopt : std::optional(outcome);
  }

  void SimulateWrite(const Symbol& server_name, const Write& write) {
    const Store& store =
        server_name.empty() ? reconciler_.hub() : reconciler_.members().at(server_name).store;
    const UnstructuredPtr live = store.Find(write.id);
    const Json before = live ? WholeOf(*live) : Json();
    const WriteOutcome outcome = Try(server_name, write).value_or(WriteOutcome());
    Json after = outcome.object.empty() ? AfterWrite(before, write) : Json::parse(outcome.object);
    PlannedWrite planned = Describe(write, before, after, outcome);
    planned.cluster = server_name;
    const auto is_repeat = [&](const PlannedWrite& other) {
      return other.verb == "status" && other.id == write.id;
    };
    if (planned.verb != "status" || std::ranges::none_of(planned_, is_repeat))
      planned_.push_back(std::move(planned));
    reconciler_.OnWriteDone(server_name, write.id, outcome, now_);
    if (outcome.failed()) return;
    written_.emplace(server_name, write.id);
    if (!live && !outcome.adopted) simulated_.emplace(server_name, write.id);
    SendWatchEvent(server_name, write, live.get(), std::move(after));
  }

  static PlannedWrite Describe(const Write& write, const Json& before, const Json& after,
                               const WriteOutcome& outcome) {
    PlannedWrite planned{.verb = "update", .id = write.id, .refusal = outcome.fault.message};
    if (write.removal)
      planned.reason = fmt::format("{}: {}", write.removal->reason, write.removal->message);
    if (write.verb == Write::Verb::kStatus || write.verb == Write::Verb::kDelete) {
      planned.verb = write.verb == Write::Verb::kStatus ? "status" : "delete";
      return planned;
    }
    if (before.is_null()) planned.verb = outcome.adopted ? "adopt" : "create";
    if (!before.is_null() && !after.is_null()) planned.changes = ChangedFields(before, after);
    if (!write.id.IsWorkload() || after.is_null()) return planned;
    const Json::json_pointer count(write.id.kind == "Job" ? "/spec/parallelism" : "/spec/replicas");
    if (before.is_null()) {
      planned.changes = {fmt::format("replicas {}", after.value(count, 0))};
    } else if (std::erase(planned.changes, count.to_string()) > 0) {
      planned.verb = "scale";
      planned.changes.insert(
          planned.changes.begin(),
          fmt::format("replicas {} to {}", before.value(count, 0), after.value(count, 0)));
    }
    planned.restarts_pods = std::ranges::any_of(
        planned.changes, [](auto& c) { return c.starts_with("/spec/template"); });
    return planned;
  }

  void SendWatchEvent(const Symbol& server_name, const Write& write, const Unstructured* before,
                      Json after) {
    const ObjectId& id = write.id;
    if (after.is_null()) {
      reconciler_.OnObject(server_name, id, nullptr);
      if (id.IsWorkload()) UpdateCache(server_name, id, nullptr, 0);
      return;
    }
    after["metadata"]["resourceVersion"] = fmt::format("dry-run-{}", ++version_);
    int64_t ready = 0;
    if (!server_name.empty() && id.IsWorkload() && id.kind != "Job") {
      const int64_t replicas = after["spec"].value("replicas", 0);
      ready = before == nullptr
                  ? replicas
                  : std::min(replicas,
                             before->ready + std::max<int64_t>(replicas - before->replicas, 0));
      after["status"] = {{"observedGeneration", after["metadata"].value("generation", 0)},
                         {"replicas", replicas},
                         {"updatedReplicas", replicas},
                         {"availableReplicas", ready},
                         {"readyReplicas", ready}};
    }
    Document document;
    const Field object = *document.Parse(Dump(after));
    if (id.kind == "Namespace") {
      reconciler_.OnSchedulingObject(server_name, Kind::kNamespace, id.key,
                                     DecodeObject(Kind::kNamespace, object));
    }
    const auto stored = std::static_pointer_cast<const Unstructured>(
        DecodeObject(AsUnstructured(reconciler_.hub().KindNamed(id.kind)), object));
    reconciler_.OnObject(server_name, id,
                         server_name.empty() || stored->IsManagedByBerth() ? stored : nullptr);
    if (!server_name.empty() && id.IsWorkload())
      UpdateCache(server_name, id, DecodeObject(*FindApiKind("", id.kind.view()), object), ready);
  }

  // Its old pods go, so that they keep nothing in use. Only a StatefulSet's are counted one by one.
  void UpdateCache(const Symbol& server_name, const ObjectId& id, const ObjectPtr& workload,
                   int64_t ready) {
    const ClusterState& cluster = reconciler_.members().at(server_name).cache->cluster();
    for (const PodPtr& pod : PodsOf(WorkloadId{id.kind, id.key}, cluster))
      reconciler_.OnSchedulingObject(server_name, Kind::kPod, pod->key, nullptr);
    reconciler_.OnSchedulingObject(server_name, FindApiKind("", id.kind.view())->kind, id.key,
                                   workload);
    const auto set = std::static_pointer_cast<const Workload>(workload);
    if (id.kind != "StatefulSet" || !set || !set->pod_template) return;
    Replicator replicator(set, nullptr, cluster);
    for (int64_t i = 0; i < ready; ++i) {
      const std::shared_ptr<Pod> pod = replicator.Next().pod;
      pod->started = true;
      reconciler_.OnSchedulingObject(server_name, Kind::kPod, pod->key, pod);
    }
  }

  Reconciler& reconciler_;
  const absl::Time now_;
  const absl::FunctionRef<WriteOutcome(const Symbol&, const Write&)> try_write_;
  std::set<std::pair<Symbol, ObjectId>> simulated_;  // No API server has these.
  std::set<std::pair<Symbol, ObjectId>> written_;    // Those, and what one has in an earlier state.
  int64_t version_ = 0;
  std::vector<PlannedWrite> planned_;
};

}  // namespace

Json WholeOf(const Unstructured& object) {
  Json whole = Json::parse(object.content);
  whole["metadata"]["resourceVersion"] = object.version;
  whole["metadata"]["generation"] = object.generation;
  for (const Symbol& finalizer : object.finalizers)
    whole["metadata"]["finalizers"].push_back(finalizer.view());
  if (object.status != "null") whole["status"] = Json::parse(object.status);
  return whole;
}

Json AfterWrite(Json object, const Write& write) {
  const Json body = Json::parse(write.body);
  if (write.verb == Write::Verb::kDelete) return nullptr;
  if (write.verb == Write::Verb::kStatus) {
    object["status"] = body.back()["value"];
    object["metadata"]["managedFields"] =
        Json::array({{{"manager", kFieldManager}, {"subresource", "status"}}});
    return object;
  }
  if (write.verb == Write::Verb::kApply) {
    // What the last apply set and this one omits is removed.
    object["metadata"].erase("annotations");
    object.erase("spec");
  }
  object.merge_patch(body);
  const Json& metadata = object["metadata"];
  const bool finalized =
      metadata.contains("deletionTimestamp") && metadata.value("finalizers", Json()).empty();
  return finalized ? Json() : object;
}

std::vector<PlannedWrite> DryRun(
    Reconciler& reconciler, absl::Time now,
    absl::FunctionRef<WriteOutcome(const Symbol& member, const Write&)> try_write) {
  return DryRunner(reconciler, now, try_write).Run();
}

}  // namespace berth::federation
