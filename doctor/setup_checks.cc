#include "doctor/setup_checks.h"

#include <algorithm>

#include "base/text.h"
#include "kube/model/names.h"

namespace berth::doctor {
namespace {

class ExtenderChecks {
 public:
  ExtenderChecks(const SchedulerSetup& setup, size_t index, Findings& findings)
      : setup_(setup), index_(index), extender_(setup.extenders[index]), findings_(findings) {}

  void CheckOptions() {
    if (!extender_.node_cache_capable) {
      Error("node-cache", "nodeCacheCapable",
            "nodeCacheCapable is off, so kube-scheduler sends whole Nodes in every call and then "
            "scores each as if it were empty",
            "set nodeCacheCapable: true");
    }
    if (extender_.ignorable && !extender_.bind_verb.empty()) {
      Error("ignorable-bind", "ignorable",
            "with ignorable and a bindVerb, kube-scheduler itself binds a pod that Berth refuses",
            "set ignorable: false");
    }
    if (extender_.has_managed_resources) {
      Warning("managed-resources", "managedResources",
              "Berth is called only for pods that ask for one of the managedResources",
              "remove managedResources, unless that is meant");
    }
  }

  void CheckVerbs() {
    if (extender_.filter_verb.empty())
      Error("verb", "", "with no filterVerb, Berth can refuse no node", "set filterVerb: filter");
    if (extender_.bind_verb.empty()) {
      Warning("verb", "", "with no bindVerb, Berth cannot check a node again before a pod is bound",
              "set bindVerb: bind");
    }
    if (extender_.preempt_verb.empty()) {
      Warning("verb", "",
              "with no preemptVerb, pods are evicted from nodes that Berth would refuse",
              "set preemptVerb: preempt");
    }
    if (!extender_.prioritize_verb.empty() && extender_.weight <= 0) {
      Error("verb", "weight", "kube-scheduler does not start with a prioritizeVerb and no weight",
            "set weight above 0");
    }
    CheckPath("filter", extender_.filter_verb);
    CheckPath("prioritize", extender_.prioritize_verb);
    CheckPath("bind", extender_.bind_verb);
    CheckPath("preempt", extender_.preempt_verb);
  }

  void CheckTls() {
    const bool remote = !extender_.address.IsLoopback();
    if (!extender_.is_https) {
      if (!remote) return;
      Warning("plain-http", "urlPrefix",
              fmt::format("whoever reaches {} over plain HTTP can bind pods",
                          extender_.address.ToString()),
              "run Berth in kube-scheduler's pod on 127.0.0.1, or use https:// with mutual TLS");
      return;
    }
    if (extender_.insecure) {
      Error("https-without-ca", "tlsConfig", "tlsConfig.insecure turns certificate checks off",
            "remove it, and set tlsConfig.caFile");
    } else if (!extender_.has_authority) {
      Error("https-without-ca", "urlPrefix",
            extender_.enable_https
                ? "with enableHTTPS and no CA, kube-scheduler silently checks no certificate"
                : "with no CA, kube-scheduler trusts only the system's authorities",
            "set tlsConfig.caFile to the authority that signed Berth's certificate");
    }
    if (remote && !extender_.has_client_certificate) {
      Warning("client-certificate", "tlsConfig",
              "kube-scheduler shows no certificate, which Berth asks for off loopback",
              "set tlsConfig.certFile and keyFile, signed by Berth's --tls-client-ca-file");
    }
  }

  void CheckPort(int sidecar_port) {
    if (!extender_.address.IsLoopback() || extender_.address.port == sidecar_port) return;
    Error("extender-port", "urlPrefix",
          fmt::format("kube-scheduler calls port {}, and the Berth in its pod listens on {}",
                      extender_.address.port, sidecar_port),
          "make urlPrefix and Berth's --listen agree");
  }

 private:
  void CheckPath(std::string_view served, const std::string& verb) {
    const std::string called = extender_.path + '/' + verb;
    if (verb.empty() || called == fmt::format("/{}", served)) return;
    Error("verb", fmt::format("{}Verb", served),
          fmt::format("kube-scheduler calls {}, and Berth serves /{}", Quoted(called), served),
          fmt::format("set {0}Verb: {0}, and give urlPrefix no path", served));
  }

  void Error(std::string_view rule, const std::string& key, std::string message, std::string fix) {
    findings_.push_back({rule, Severity::kError,
                         setup_.Place({"extenders", fmt::format("[{}]", index_), key}),
                         std::move(message), std::move(fix)});
  }

  void Warning(std::string_view rule, const std::string& key, std::string message,
               std::string fix) {
    Error(rule, key, std::move(message), std::move(fix));
    findings_.back().severity = Severity::kWarning;
  }

  const SchedulerSetup& setup_;
  const size_t index_;
  const Extender& extender_;
  Findings& findings_;
};

// The extenders that look like Berth's, or all of them if none does.
std::vector<size_t> ExtendersToCheck(const SchedulerSetup& setup, const BerthSide& berth) {
  std::vector<size_t> all;
  std::vector<size_t> likely;
  for (const Extender& extender : setup.extenders) {
    if (extender.address.port == berth.sidecar_port.value_or(kDefaultExtenderPort) ||
        extender.address.host.find("berth") != std::string::npos)
      likely.push_back(all.size());
    all.push_back(all.size());
  }
  return likely.empty() ? all : likely;
}

// The cluster's own scheduler, and not a second one.
bool IsMainScheduler(const SchedulerSetup& setup) {
  return std::ranges::count(setup.profiles, names::kDefaultScheduler.view()) > 0;
}

void CheckProfiles(const SchedulerSetup& setup, const BerthSide& berth, Findings& findings) {
  for (const std::string& name : berth.profiles) {
    if (std::ranges::count(setup.profiles, name) > 0) continue;
    // A kube-scheduler that was set up for 0.1.0 lacks it, and has lost nothing.
    const Severity severity = name == "berth-dra" ? Severity::kWarning : Severity::kError;
    findings.push_back(
        {"profile-missing-in-scheduler", severity, setup.Place({"profiles"}),
         fmt::format("Berth has the profile {} and kube-scheduler does not, so pods that name it "
                     "stay Pending",
                     Quoted(name)),
         fmt::format("add it to profiles here, or remove it from {}", berth.source)});
  }
  for (size_t i = 0; i < setup.profiles.size(); ++i) {
    const std::string& name = setup.profiles[i];
    if (name == names::kDefaultScheduler.view() || std::ranges::count(berth.profiles, name) > 0)
      continue;
    // The cluster's own scheduler may have profiles that were never meant for Berth.
    const bool meant = !IsMainScheduler(setup) || name.starts_with("berth");
    findings.push_back({"profile-missing-in-berth", meant ? Severity::kError : Severity::kWarning,
                        setup.Place({"profiles", fmt::format("[{}]", i)}),
                        fmt::format("kube-scheduler has the profile {} and Berth does not, so its "
                                    "pods are bound with none of Berth's checks",
                                    Quoted(name)),
                        fmt::format("add it to {}, or remove it here", berth.source)});
  }
}

// Exactly one of the two must allocate a profile's ResourceClaims.
void CheckAllocation(const SchedulerSetup& setup, const BerthSide& berth, Findings& findings) {
  for (size_t i = 0; i < setup.profiles.size(); ++i) {
    const std::string& name = setup.profiles[i];
    const auto is_in = [&](const auto& names) { return std::ranges::count(names, name) > 0; };
    const auto add = [&](Severity severity, std::string_view message, std::string fix) {
      findings.push_back({"dra-wiring", severity, setup.Place({"profiles", fmt::format("[{}]", i)}),
                          fmt::format("in the profile {}, {}", Quoted(name), message),
                          std::move(fix)});
    };
    if (!is_in(berth.allocating)) {
      if (is_in(setup.without_dra)) {
        // Without that, the cluster may simply have no use for DRA.
        add(is_in(setup.awaiting_claims) ? Severity::kError : Severity::kWarning,
            "neither kube-scheduler nor Berth allocates claims, so their pods are bound and never "
            "start",
            fmt::format("set allocateDevices: true in {}, or stop disabling DynamicResources here",
                        berth.source));
      }
    } else if (!is_in(setup.without_dra)) {
      add(Severity::kError,
          "kube-scheduler takes the first devices that fit, though Berth has allocateDevices",
          "disable DynamicResources under multiPoint, and enable it under preEnqueue");
    } else if (!is_in(setup.awaiting_claims)) {
      add(Severity::kWarning, "pods are tried before their claims exist",
          "enable DynamicResources under preEnqueue");
    }
  }
}

}  // namespace

Findings CheckSchedulerSetup(const SchedulerSetup& setup, const BerthSide& berth) {
  Findings findings;
  if (!IsMainScheduler(setup) && setup.lease && setup.lease->ns == "kube-system" &&
      setup.lease->name == "kube-scheduler") {
    findings.push_back({"shared-lease", Severity::kError, setup.Place({"leaderElection"}),
                        "it competes for the Lease of the cluster's own kube-scheduler, so only "
                        "one of the two runs",
                        "set leaderElection.resourceName: berth-scheduler"});
  }
  if (setup.extenders.empty()) {
    findings.push_back({"no-extender", Severity::kError, setup.Place({}),
                        "it has no extender, so pods are placed without Berth",
                        "add the extenders of profiles/kube-scheduler.yaml; with the chart, set "
                        "scheduler.bypass to false"});
    return findings;
  }
  for (const size_t index : ExtendersToCheck(setup, berth)) {
    ExtenderChecks checks(setup, index, findings);
    checks.CheckOptions();
    checks.CheckVerbs();
    checks.CheckTls();
    if (berth.sidecar_port) checks.CheckPort(*berth.sidecar_port);
  }
  if (berth.profiles.empty()) return findings;
  CheckProfiles(setup, berth, findings);
  CheckAllocation(setup, berth, findings);
  return findings;
}

}  // namespace berth::doctor
