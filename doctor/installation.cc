#include "doctor/installation.h"

#include <algorithm>

namespace berth::doctor {
namespace {

std::optional<int> ListenPort(const Container& serve) {
  const std::optional<std::string> listen = serve.Flag("--listen");
  if (!listen) return kDefaultExtenderPort;
  const absl::StatusOr<Address> address = Address::Parse(*listen);
  return address.ok() ? std::optional(address->port) : std::nullopt;
}

// kube-scheduler lets these flags win over its file.
void ApplyElectionFlags(const Container& scheduler, std::optional<ObjectKey>& lease) {
  if (scheduler.Flag("--leader-elect") == "false") lease.reset();
  if (!lease) return;
  if (const auto ns = scheduler.Flag("--leader-elect-resource-namespace")) lease->ns = Symbol(*ns);
  if (const auto name = scheduler.Flag("--leader-elect-resource-name")) lease->name = Symbol(*name);
}

class Assembler {
 public:
  Assembler(const Observations& seen, BerthSide by_default)
      : seen_(seen), default_(std::move(by_default)) {}

  Installation Run() && {
    for (const Deployed& workload : seen_.workloads) {
      if (const Container* serve = workload.Find(Program::kServe))
        berths_[&workload] = SideOf(workload, *serve);
    }
    if (seen_.given_setup) Keep(*seen_.given_setup, nullptr);
    if (seen_.config_maps) {
      for (const auto& [key, text] : *seen_.config_maps) Consider(key, text);
    }
    for (const Deployed& workload : seen_.workloads) {
      if (workload.RunsBerth() || callers_.contains(&workload)) Admit(workload);
    }
    for (const auto& [workload, side] : berths_)
      result_.berth_names.insert(side.profiles.begin(), side.profiles.end());
    result_.berth_names.insert(AnyBerth().profiles.begin(), AnyBerth().profiles.end());
    if (!berths_.empty() && result_.schedulers.empty() && !met_a_scheduler_) {
      result_.findings.push_back({"not-checked", Severity::kWarning, "kube-scheduler",
                                  "no configuration that calls Berth was found in a ConfigMap",
                                  "pass the file with --scheduler-config"});
    }
    return std::move(result_);
  }

 private:
  const std::string* TextOf(const std::optional<ConfigKey>& key) const {
    if (!key || !seen_.config_maps || !seen_.config_maps->contains(*key)) return nullptr;
    return &seen_.config_maps->at(*key);
  }

  void Unreadable(const ConfigKey& key, const absl::Status& why) {
    result_.findings.push_back(
        {"configuration", Severity::kError, key.ToString(), Message(why), "mend the ConfigMap"});
  }

  BerthSide SideOf(const Deployed& workload, const Container& serve) {
    if (seen_.given_berth) return *seen_.given_berth;
    if (!serve.Flag("--config")) return default_;
    const std::string* text = TextOf(serve.config);
    if (text == nullptr) {
      if (serve.config && seen_.config_maps) return {};  // Admit tells of it.
      result_.findings.push_back({"not-checked", Severity::kWarning, workload.subject,
                                  "Berth's configuration was not found, so no profile is compared",
                                  "pass the file with --config"});
      return {};
    }
    absl::StatusOr<BerthSide> side = ParseBerthSide(serve.config->key, *text);
    if (side.ok()) return {serve.config->ToString(), side->profiles, side->allocating};
    Unreadable(*serve.config, side.status());
    return {};
  }

  // For a kube-scheduler with no Berth in its pod.
  const BerthSide& AnyBerth() const {
    if (seen_.given_berth) return *seen_.given_berth;
    return berths_.empty() ? default_ : berths_.begin()->second;
  }

  const Deployed* ReaderOf(const ConfigKey& key) const {
    const auto found = std::ranges::find_if(seen_.workloads, [&](const Deployed& workload) {
      const Container* scheduler = workload.Find(Program::kKubeScheduler);
      return scheduler != nullptr && scheduler->config == key;
    });
    return found != seen_.workloads.end() ? &*found : nullptr;
  }

  bool NamesBerth(const SchedulerSetup& setup) const {
    const auto is_ours = [&](const std::string& name) {
      return name.starts_with("berth") || std::ranges::count(AnyBerth().profiles, name) > 0;
    };
    return std::ranges::any_of(setup.profiles, is_ours) ||
           std::ranges::any_of(setup.extenders, [](const Extender& extender) {
             return extender.address.host.find("berth") != std::string::npos;
           });
  }

  void Consider(const ConfigKey& key, const std::string& text) {
    const Deployed* reader = ReaderOf(key);
    if (reader == nullptr && !IsSchedulerConfig(text)) return;
    absl::StatusOr<SchedulerSetup> setup = ParseSchedulerSetup(key.key, text);
    if (setup.ok()) result_.known_names.insert(setup->profiles.begin(), setup->profiles.end());
    const bool named = setup.ok() ? NamesBerth(*setup) : text.find("berth") != std::string::npos;
    if (!named && !berths_.contains(reader)) return;
    met_a_scheduler_ = true;
    callers_.insert(reader);
    if (seen_.given_setup) return;
    if (setup.ok()) {
      setup->source = key.ToString();
      Keep(*std::move(setup), reader);
    } else {
      Unreadable(key, setup.status());
    }
  }

  void Keep(SchedulerSetup setup, const Deployed* reader) {
    BerthSide berth = AnyBerth();
    if (berths_.contains(reader)) {
      berth = berths_.at(reader);
      berth.sidecar_port = ListenPort(*reader->Find(Program::kServe));
    }
    if (reader != nullptr) ApplyElectionFlags(*reader->Find(Program::kKubeScheduler), setup.lease);
    result_.known_names.insert(setup.profiles.begin(), setup.profiles.end());
    result_.berth_names.insert(setup.profiles.begin(), setup.profiles.end());
    result_.schedulers.push_back(
        {std::move(setup), std::move(berth), reader != nullptr ? reader->subject : ""});
  }

  void Admit(const Deployed& workload) {
    result_.workloads.push_back(workload);
    for (const Container& container : workload.containers) {
      if (!container.config || !seen_.config_maps || TextOf(container.config) != nullptr) continue;
      met_a_scheduler_ |= container.program == Program::kKubeScheduler;
      result_.findings.push_back(
          {"configuration", Severity::kError, workload.subject,
           fmt::format("{} reads {}, which does not exist", NameOf(container.program),
                       container.config->ToString()),
           "create it, or mend --config"});
    }
  }

  const Observations& seen_;
  const BerthSide default_;
  std::map<const Deployed*, BerthSide> berths_;  // In the order of the workloads.
  std::set<const Deployed*> callers_;
  bool met_a_scheduler_ = false;
  Installation result_;
};

}  // namespace

bool Installation::Runs(Program program) const {
  return std::ranges::any_of(workloads,
                             [&](const Deployed& each) { return each.Find(program) != nullptr; });
}

Installation Assemble(const Observations& observations, const BerthSide& by_default) {
  return Assembler(observations, by_default).Run();
}

}  // namespace berth::doctor
