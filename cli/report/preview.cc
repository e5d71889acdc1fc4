#include "cli/report/preview.h"

#include "cli/report/screen.h"
#include "cli/report/value.h"

namespace berth::report {
namespace {

using federation::Orphan;
using federation::PlannedWrite;

Value MissingJson(const MissingMembers& missing) {
  return ListOf(missing, [](const auto& member) {
    return Value{{"cluster", member.first.view()}, {"message", member.second}};
  });
}

std::string OrphanedReplicas(const Orphan& orphan) {
  if (!orphan.id.IsWorkload()) return "";
  return fmt::format("{} of {}", orphan.replicas - orphan.wanted, orphan.replicas);
}

std::string PruneResult(const Orphan& orphan, const absl::Status& result) {
  if (!result.ok()) return "kept: " + Message(result);
  return orphan.wanted > 0 ? fmt::format("scaled down to {}", orphan.wanted) : "deleted";
}

std::string DetailOf(const PlannedWrite& write) {
  if (!write.refusal.empty()) return "would be refused: " + write.refusal;
  std::vector<std::string> changes = write.changes;
  const auto is_own = [](const std::string& path) {
    return path.find("/berth.dev~1") != std::string::npos;
  };
  if (std::erase_if(changes, is_own) > 0 && changes.empty())
    changes = {"only berth.dev labels and annotations"};
  std::vector<std::string> parts;
  if (write.restarts_pods) parts.emplace_back("RESTARTS PODS");
  if (!changes.empty()) parts.push_back(Join(changes, ", "));
  if (!write.reason.empty()) parts.push_back(write.reason);
  return Join(parts, "; ");
}

}  // namespace

std::string Text(const Pruning& pruning) {
  if (pruning.orphans.empty()) return "No orphans found.\n";
  const bool pruned = !pruning.results.empty();
  std::vector<Screen::Row> rows = {
      {"CLUSTER", "NAMESPACE", "NAME", "ORPHANED", pruned ? "RESULT" : "WHY"}};
  for (size_t i = 0; i < pruning.orphans.size(); ++i) {
    const Orphan& orphan = pruning.orphans[i];
    rows.push_back({orphan.cluster.str(), orphan.id.key.ns.str(), orphan.id.InNamespace(),
                    OrphanedReplicas(orphan),
                    pruned ? PruneResult(orphan, pruning.results[i])
                           : orphan.why + (orphan.has_data ? "; it has data" : "")});
  }
  Screen screen;
  screen.Table(std::move(rows));
  if (!pruned)
    screen.Heading("Mend the hub to keep them, or delete them with `berth prune --delete`.");
  return screen.Take();
}

std::string Json(const Pruning& pruning) {
  Value orphans = Value::array();
  for (size_t i = 0; i < pruning.orphans.size(); ++i) {
    const Orphan& orphan = pruning.orphans[i];
    orphans.push_back({{"cluster", orphan.cluster.view()},
                       {"kind", orphan.id.kind.view()},
                       {"object", orphan.id.key.ToString()},
                       {"replicas", orphan.replicas - orphan.wanted},
                       {"hasData", orphan.has_data},
                       {"reason", orphan.why},
                       {"pruned", i < pruning.results.size() && pruning.results[i].ok()}});
  }
  return Dump({{"orphans", std::move(orphans)}, {"missing", MissingJson(pruning.missing)}}) + '\n';
}

std::string Text(std::span<const PlannedWrite> writes) {
  if (writes.empty()) return "Nothing would be written.\n";
  std::vector<Screen::Row> rows = {{"CLUSTER", "VERB", "NAMESPACE", "NAME", "DETAIL"}};
  for (const PlannedWrite& write : writes) {
    rows.push_back({write.cluster.empty() ? "(hub)" : write.cluster.str(), write.verb,
                    write.id.key.ns.str(), write.id.InNamespace(), DetailOf(write)});
  }
  Screen screen;
  screen.Table(std::move(rows));
  return screen.Take();
}

std::string Json(std::span<const PlannedWrite> writes, const MissingMembers& missing) {
  const auto item = [](const PlannedWrite& write) {
    return Value{{"cluster", write.cluster.view()},
                 {"verb", write.verb},
                 {"kind", write.id.kind.view()},
                 {"object", write.id.key.ToString()},
                 {"restartsPods", write.restarts_pods},
                 {"reason", write.reason},
                 {"refusal", write.refusal}};
  };
  return Dump({{"writes", ListOf(writes, item)}, {"missing", MissingJson(missing)}}) + '\n';
}

}  // namespace berth::report
