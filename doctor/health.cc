#include "doctor/health.h"

#include <algorithm>

#include "base/text.h"
#include "federation/policy/hub_kinds.h"

namespace berth::doctor {
namespace {

constexpr int64_t kOldestTestedMinor = 33;
constexpr int64_t kNewestTestedMinor = 34;

std::optional<int64_t> MinorOf(std::string_view version) {
  const std::vector<std::string_view> parts = Split(version, ".");
  if (parts.size() < 3 || (parts[0] != "v1" && parts[0] != "1")) return std::nullopt;
  return ParseInt(parts[1]);
}

std::string_view TagOf(std::string_view image) {
  image = image.substr(0, image.find('@'));
  return image.substr(image.rfind(':') + 1);
}

}  // namespace

Findings CheckVersions(std::string_view cluster, std::span<const Deployed> workloads) {
  Findings findings;
  const std::optional<int64_t> minor = MinorOf(cluster);
  if (!minor || *minor < kOldestTestedMinor || *minor > kNewestTestedMinor) {
    findings.push_back({"version", Severity::kWarning, fmt::format("Kubernetes {}", cluster),
                        fmt::format("Berth is tested on 1.{} and 1.{} only", kOldestTestedMinor,
                                    kNewestTestedMinor),
                        "try it on a few pods before others depend on it"});
  }
  if (!minor) return findings;
  for (const Deployed& workload : workloads) {
    const Container* scheduler = workload.Find(Program::kKubeScheduler);
    const auto its = scheduler != nullptr ? MinorOf(TagOf(scheduler->image)) : std::nullopt;
    if (!its || *its == *minor || *its == *minor - 1) continue;
    findings.push_back({"version-skew", Severity::kError, workload.subject,
                        fmt::format("kube-scheduler is 1.{} and the API server 1.{}; Kubernetes "
                                    "allows only the same or one older",
                                    *its, *minor),
                        fmt::format("use a kube-scheduler image of 1.{}", *minor)});
  }
  return findings;
}

Findings CheckWorkloads(const Installation& installation) {
  Findings findings;
  for (const Deployed& workload : installation.workloads) {
    if (workload.wanted == 0) {
      findings.push_back(workload.may_be_idle
                             ? Finding{"not-ready", Severity::kWarning, workload.subject,
                                       "it runs on no node", "check its nodeSelector"}
                             : Finding{"not-ready", Severity::kError, workload.subject,
                                       "it is scaled to 0", "scale it up"});
    } else if (workload.ready < workload.wanted) {
      findings.push_back({"not-ready", workload.ready == 0 ? Severity::kError : Severity::kWarning,
                          workload.subject,
                          fmt::format("{} of {} pods are ready", workload.ready, workload.wanted),
                          fmt::format("read `{}`", workload.logs)});
    }
    const bool schedules = workload.Find(Program::kServe) != nullptr ||
                           workload.Find(Program::kKubeScheduler) != nullptr;
    if (schedules && !workload.scheduler_name.empty() &&
        installation.berth_names.contains(workload.scheduler_name)) {
      findings.push_back({"schedules-itself", Severity::kError, workload.subject,
                          fmt::format("its pods name {}, which needs them, so it cannot come back "
                                      "once all are down",
                                      Quoted(workload.scheduler_name)),
                          "name a scheduler that does not call Berth, or make it a static pod"});
    }
  }
  return findings;
}

Findings CheckLease(const ObjectKey& lease, const Field& spec, Program program, absl::Time now) {
  const absl::Time expires =
      spec["renewTime"].Time() + absl::Seconds(spec["leaseDurationSeconds"].Int());
  if (!spec["holderIdentity"].String().empty() && expires >= now) return {};
  return {{"no-leader", Severity::kError, "Lease " + lease.ToString(),
           fmt::format("no {} holds it, so none is at work", NameOf(program)),
           fmt::format(
               "start {}, or see in its log why it does not lead{}", NameOf(program),
               program == Program::kFederate ? "; if it is gone for good, delete the Lease" : "")}};
}

Findings CheckCrds(std::span<const std::string> lacking, bool needed) {
  if (lacking.empty() || (!needed && lacking.size() == federation::OwnKinds().size())) return {};
  return {{"crds", needed ? Severity::kError : Severity::kWarning, "CustomResourceDefinitions",
           fmt::format("berth federate needs {}", Join(lacking, ", ")),
           "run `kubectl apply -f manifests/crds/`"}};
}

Findings CheckMembers(std::span<const federation::Registration> registrations) {
  Findings findings;
  for (const federation::Registration& member : registrations) {
    if (member.ready.value_or(true)) continue;
    findings.push_back(
        {"member-down", Severity::kError, fmt::format("KubeFedCluster {}", member.name),
         fmt::format("the hub finds it not ready: {}", member.message),
         "bring it back, or run `berth join` again if its address or token changed"});
  }
  return findings;
}

}  // namespace berth::doctor
