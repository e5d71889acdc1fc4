#include "cli/report/members.h"

#include <algorithm>

#include "cli/report/screen.h"
#include "cli/report/value.h"
#include "kube/model/describe.h"
#include "kube/model/quantity.h"

namespace berth::report {
namespace {

using federation::MemberPod;
using federation::Registration;

constexpr size_t kMaxObstacles = 20;

std::string AgeOf(absl::Time time, absl::Time now) {
  if (time == absl::InfinitePast()) return "";
  const int64_t seconds = std::max<int64_t>(0, absl::ToInt64Seconds(now - time));
  for (const auto& [unit, letter] :
       {std::pair<int64_t, char>{86400, 'd'}, {3600, 'h'}, {60, 'm'}}) {
    if (seconds >= 2 * unit) return fmt::format("{}{}", seconds / unit, letter);
  }
  return fmt::format("{}s", seconds);
}

std::string TimestampOf(absl::Time time) {
  if (time == absl::InfinitePast()) return "";
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

std::string HealthOf(const Registration& member) {
  std::string health = "Unknown";
  if (member.ready.has_value()) health = *member.ready ? "True" : "False";
  if (member.cordoned) health += ",SchedulingDisabled";
  return health + (member.failed_over ? ",FailedOver" : "") + (member.leaving ? ",Leaving" : "");
}

std::string FreeOfAllocatable(const Registration& member, const Symbol& resource) {
  const auto amount = [&](const Labels& amounts) -> std::string {
    const absl::StatusOr<Quantity> quantity = Quantity::Parse(amounts[resource].view());
    if (!quantity.ok()) return "-";
    return resource == names::kCpu ? FormatAmount(resource, quantity->Milli())
                                   : FormatBytes(quantity->Units());
  };
  if (!member.allocatable.Has(resource)) return "";
  return fmt::format("{}/{}", amount(member.free), amount(member.allocatable));
}

std::vector<std::string> TaintsOf(const Registration& member) {
  std::vector<std::string> taints;
  taints.reserve(member.taints.size());
  for (const Taint& taint : member.taints) taints.push_back(Describe(taint));
  return taints;
}

// The second column is the namespace.
std::string TableOfMembers(std::vector<Screen::Row> rows, std::string_view what, const Symbol& ns) {
  if (!ns.empty()) {
    for (Screen::Row& row : rows) row.erase(row.begin() + 1);
  }
  Screen screen;
  if (rows.size() == 1) {
    screen.Line(0, fmt::format("No {} found in {}.", what,
                               ns.empty() ? "any namespace" : fmt::format("namespace {}", ns)));
  } else {
    screen.Table(std::move(rows));
  }
  return screen.Take();
}

std::string JsonOfMembers(const char* key, const auto& found, auto convert) {
  const auto gap = [](const auto& member) {
    return Value{{"cluster", member.first.view()}, {"message", Message(member.second)}};
  };
  return Dump({{key, ListOf(found.items, convert)}, {"missing", ListOf(found.missing, gap)}}) +
         '\n';
}

Value MapOfLabels(const Labels& labels) {
  Value map = Value::object();
  for (const auto& [key, value] : labels) map[std::string(key.view())] = value.view();
  return map;
}

}  // namespace

std::string Text(std::span<const Registration> registrations, absl::Time now) {
  if (registrations.empty()) return "The hub has no members; `berth join` adds one.\n";
  std::vector<Screen::Row> rows = {
      {"NAME", "READY", "REGION", "NODES", "FREE-CPU", "FREE-MEMORY", "TAINTS", "OBSERVED"}};
  for (const Registration& member : registrations) {
    const std::string observed = AgeOf(member.observed_at, now);
    rows.push_back({std::string(member.name.view()), HealthOf(member), member.region,
                    observed.empty() ? "" : std::to_string(member.nodes),
                    FreeOfAllocatable(member, names::kCpu),
                    FreeOfAllocatable(member, names::kMemory), Join(TaintsOf(member), ","),
                    observed});
  }
  Screen screen;
  screen.Table(std::move(rows));
  for (const Registration& member : registrations) {
    if (!member.ready.value_or(false) && !member.message.empty())
      screen.Heading(fmt::format("{}: {}", member.name, member.message));
    if (!member.orphans.empty())
      screen.Heading(fmt::format("{} has orphans: {}", member.name, member.orphans));
  }
  return screen.Take();
}

std::string Json(std::span<const Registration> registrations) {
  const auto item = [](const Registration& member) {
    return Value{{"name", member.name.view()},
                 {"endpoint", member.endpoint},
                 {"ready", member.ready.value_or(false)},
                 {"failedOver", member.failed_over},
                 {"leaving", member.leaving},
                 {"cordoned", member.cordoned},
                 {"hasOrphans", !member.orphans.empty()},
                 {"message", member.message},
                 {"region", member.region},
                 {"nodes", member.nodes},
                 {"allocatable", MapOfLabels(member.allocatable)},
                 {"free", MapOfLabels(member.free)},
                 {"labels", MapOfLabels(member.labels)},
                 {"taints", TaintsOf(member)},
                 {"observedAt", TimestampOf(member.observed_at)}};
  };
  return Dump({{"clusters", ListOf(registrations, item)}}) + '\n';
}

std::string Text(const federation::MemberPods& found, const Symbol& ns, absl::Time now) {
  std::vector<Screen::Row> rows = {
      {"CLUSTER", "NAMESPACE", "NAME", "READY", "STATUS", "RESTARTS", "AGE", "NODE"}};
  for (const MemberPod& pod : found.items) {
    rows.push_back({std::string(pod.cluster.view()), std::string(pod.key.ns.view()),
                    std::string(pod.key.name.view()), pod.ready ? "True" : "False", pod.status,
                    std::to_string(pod.restarts), AgeOf(pod.created, now),
                    std::string(pod.node.view())});
  }
  return TableOfMembers(std::move(rows), "pods", ns);
}

std::string Text(const federation::FromMembers<federation::MemberObject>& found, const Symbol& ns,
                 absl::Time now) {
  std::vector<Screen::Row> rows = {{"CLUSTER", "NAMESPACE", "NAME", "READY", "AGE"}};
  for (const auto& [cluster, key, ready, created, json] : found.items)
    rows.push_back({cluster.str(), key.ns.str(), key.name.str(), ready, AgeOf(created, now)});
  return TableOfMembers(std::move(rows), "objects", ns);
}

std::string Text(const federation::FromMembers<federation::MemberEvent>& found, const Symbol& ns,
                 absl::Time now) {
  std::vector<Screen::Row> rows = {
      {"CLUSTER", "NAMESPACE", "LAST-SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"}};
  for (const federation::MemberEvent& event : found.items) {
    rows.push_back({event.cluster.str(), event.ns.str(), AgeOf(event.last_seen, now), event.type,
                    event.reason, event.object, event.message});
  }
  return TableOfMembers(std::move(rows), "events", ns);
}

std::string Json(const federation::FromMembers<federation::MemberObject>& found) {
  return JsonOfMembers("objects", found, [](const federation::MemberObject& object) {
    return Value{{"cluster", object.cluster.view()}, {"object", Value::parse(object.json)}};
  });
}

std::string Json(const federation::FromMembers<federation::MemberEvent>& found) {
  return JsonOfMembers("events", found, [](const federation::MemberEvent& event) {
    return Value{{"cluster", event.cluster.view()},
                 {"namespace", event.ns.view()},
                 {"object", event.object},
                 {"type", event.type},
                 {"reason", event.reason},
                 {"message", event.message},
                 {"lastSeenAt", TimestampOf(event.last_seen)}};
  });
}

std::string Json(const federation::MemberPods& found) {
  const auto item = [](const MemberPod& pod) {
    return Value{{"cluster", pod.cluster.view()},
                 {"pod", pod.key.ToString()},
                 {"ready", pod.ready},
                 {"status", pod.status},
                 {"restarts", pod.restarts},
                 {"node", pod.node.view()},
                 {"createdAt", TimestampOf(pod.created)}};
  };
  return JsonOfMembers("pods", found, item);
}

std::string Text(const federation::UnjoinRequest& request, const federation::Unjoined& result) {
  Screen screen;
  if (!result.obstacles.empty()) {
    screen.Line(0, fmt::format("{} has not left after {}:", request.name,
                               absl::FormatDuration(request.timeout)));
    screen.Some(result.obstacles, kMaxObstacles, 2,
                [&](const std::string& obstacle) { screen.Line(2, obstacle); });
    screen.Line(0, fmt::format("Run this again to go on{}.",
                               request.force ? "" : ", or with --force to leave what runs there"));
    return screen.Take();
  }
  screen.Line(0, fmt::format("{} has left{}", request.name, request.force ? ", undrained" : ""));
  if (!result.revoke_command.empty()) {
    screen.Line(0,
                "The hub's account is still in it. Run this again with --member-kubeconfig, or "
                "run there:");
    screen.Line(2, result.revoke_command);
  }
  return screen.Take();
}

}  // namespace berth::report
