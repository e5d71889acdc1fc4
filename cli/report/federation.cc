#include "cli/report/federation.h"

#include <algorithm>

#include "cli/report/screen.h"
#include "cli/report/value.h"
#include "kube/model/describe.h"

namespace berth::report {
namespace {

using federation::Plan;

constexpr int64_t kBarWidth = 20;

std::string_view SeverityName(federation::Severity severity) {
  return severity == federation::Severity::kWarning ? "warning" : "error";
}

std::string Bar(int64_t replicas, int64_t most) {
  const int64_t filled = most <= kBarWidth ? replicas : (replicas * kBarWidth + most - 1) / most;
  std::string bar;
  for (int64_t i = 0; i < std::min(most, kBarWidth); ++i) bar += i < filled ? "█" : " ";
  return bar;
}

void ShowClusters(const Plan& plan, Screen& screen) {
  if (plan.clusters.empty()) {
    screen.Line(2,
                "No cluster is known: add KubeFedCluster objects, or name clusters with --capacity "
                "or --cluster.");
    return;
  }
  size_t names = std::string_view("CLUSTER").size();
  size_t digits = std::string_view("CURRENT").size();
  int64_t most = 0;
  for (const Plan::Cluster& cluster : plan.clusters) {
    names = std::max(names, cluster.name.view().size());
    digits = std::max(digits, std::to_string(std::max(cluster.current, cluster.replicas)).size());
    most = std::max(most, cluster.replicas);
  }
  const auto row = [&](std::string_view name, auto current, auto planned, int64_t bar,
                       std::string_view reason) {
    screen.Line(2, fmt::format("{:<{}}  {:>{}}  {:>{}}  {}  {}", name, names, current, digits,
                               planned, digits, Bar(bar, most), reason));
  };
  row("CLUSTER", "CURRENT", "PLANNED", 0, "WHY NO MORE");
  for (const federation::Plan::Cluster& cluster : plan.clusters)
    row(cluster.name.view(), cluster.current, cluster.replicas, cluster.replicas, cluster.reason);
}

}  // namespace

std::string Text(std::span<const federation::WorkloadPlan> plans) {
  Screen screen;
  for (const auto& [binding, total, plan, status, note] : plans) {
    const federation::Policy& policy = binding->policy();
    screen.Heading(fmt::format("{} {}: {}; {}{}{}, by {} {}", binding->workload.kind,
                               binding->workload.key.ToString(), PhaseName(plan.phase),
                               Count(total, "replica"),
                               policy.placement.duplicated ? " in each" : "",
                               plan.unplaced > 0 ? fmt::format(", {} unplaced", plan.unplaced) : "",
                               policy.kind, policy.key.name));
    ShowClusters(plan, screen);
    if (!note.empty()) screen.Line(1, note);
  }
  return screen.Take();
}

std::string Text(std::span<const ObjectsPlan> plans) {
  Screen screen;
  for (const auto& [binding, clusters] : plans) {
    std::vector<std::string> objects;
    objects.reserve(binding.objects.size());
    for (const federation::Resource* object : binding.objects)
      objects.push_back(object->Describe());
    screen.Heading(fmt::format(
        "{}: {}, to {}", binding.policy->Describe(), Count(std::ssize(objects), "object"),
        clusters.empty() ? "no cluster" : fmt::format("{}", fmt::join(clusters, ", "))));
    for (const std::string& object : objects) screen.Line(1, object);
  }
  return screen.Take();
}

std::string TextOfRecord(const Field& record) {
  const Field status = record["status"];
  Screen screen;
  screen.Heading(fmt::format("{} {}/{}: {}; {} of {} ready",
                             record["kind"].String().substr(std::string_view("Federated").size()),
                             record["metadata"]["namespace"].String(),
                             record["metadata"]["name"].String(), status["phase"].String(),
                             status["ready"].Int(), status["desired"].Int()));
  std::vector<Screen::Row> rows = {{"CLUSTER", "SHARE", "READY", "WHY NO MORE"}};
  status["clusters"].ForEach([&](Field cluster) {
    rows.push_back({cluster["name"].Text(), cluster["share"].Text(), cluster["ready"].Text(),
                    cluster["reason"].Text()});
  });
  screen.Table(std::move(rows));
  status["problems"].ForEach([&](Field problem) {
    screen.Line(0, fmt::format("{}: {}", problem["reason"].String(), problem["message"].String()));
  });
  return screen.Take();
}

std::string Json(std::span<const federation::WorkloadPlan> plans,
                 std::span<const ObjectsPlan> objects) {
  Value sent = Value::array();
  for (const auto& [binding, clusters] : objects) {
    for (const federation::Resource* object : binding.objects) {
      sent.push_back(
          {{"object", object->key.ToString()},
           {"kind", object->kind.view()},
           {"policy", binding.policy->key.ToString()},
           {"clusters", ListOf(clusters, [](const Symbol& name) { return name.view(); })}});
    }
  }
  const auto cluster = [](const Plan::Cluster& c) {
    return Value{{"name", c.name.view()},
                 {"replicas", c.replicas},
                 {"reason", c.reason},
                 {"current", c.current}};
  };
  return Dump({{"plans", ListOf(plans,
                                [&](const federation::WorkloadPlan& each) {
                                  return Value{{"workload", each.binding->workload.key.ToString()},
                                               {"kind", each.binding->workload.kind.view()},
                                               {"policy", each.binding->policy().key.ToString()},
                                               {"total", each.total},
                                               {"phase", PhaseName(each.plan.phase)},
                                               {"unplaced", each.plan.unplaced},
                                               {"clusters", ListOf(each.plan.clusters, cluster)}};
                                })},
               {"objects", sent}});
}

std::string Text(const federation::Problems& problems) {
  Screen screen;
  for (const auto& [location, rule, severity, message, misspelt] : problems) {
    screen.Line(0, fmt::format("{}:{}: {}: {} [{}]", location.file, location.line,
                               SeverityName(severity), message, rule));
  }
  const auto warnings =
      std::ranges::count(problems, federation::Severity::kWarning, &federation::Problem::severity);
  screen.Line(0, fmt::format("{}, {}", Count(std::ssize(problems) - warnings, "error"),
                             Count(warnings, "warning")));
  return screen.Take();
}

std::string Json(const federation::Problems& problems) {
  return Dump({{"findings", ListOf(problems, [](const federation::Problem& problem) {
                  return Value{{"rule", problem.rule},
                               {"severity", SeverityName(problem.severity)},
                               {"file", problem.location.file},
                               {"line", problem.location.line},
                               {"message", problem.message}};
                })}});
}

}  // namespace berth::report
