#include "engine/offline/profiles.h"

#include <algorithm>

#include "base/text.h"
#include "engine/configured_inputs.h"
#include "engine/unreadable.h"
#include "kube/model/claim_users.h"
#include "kube/model/group_object.h"
#include "plugins/api/group_conventions.h"
#include "proto/config.pb.h"

namespace berth {
namespace {

class UnknownScheduler final : public Plugin {
 public:
  explicit UnknownScheduler(std::vector<std::string> known) : known_(std::move(known)) {}

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    const Symbol& name = input.pod.scheduler_name;
    const std::string text =
        fmt::format("no known profile has the schedulerName {}", Quoted(name.view()));
    return RefuseEverywhere({{text, text, 1, [this, &name] { return Remedies{Rename(name)}; }}});
  }

 private:
  Remedy Rename(const Symbol& written) const {
    const std::string& nearest = std::ranges::min(
        known_, {}, [&](const std::string& known) { return EditDistance(written.view(), known); });
    const bool typo = IsNearMiss(written.view(), nearest) || written.view().starts_with(nearest);
    const Symbol meant = typo ? Symbol(nearest) : names::kDefaultScheduler;
    return EditPod(
        fmt::format("change the schedulerName {} to {}{}", Quoted(written.view()),
                    Quoted(meant.view()),
                    typo ? "" : " (if that scheduler does run, pass its --scheduler-config)"),
        typo ? Effort::kTypo : Effort::kGiveUp, [meant](Pod& pod) { pod.scheduler_name = meant; });
  }

  const std::vector<std::string> known_;
};

class Unmodelled final : public Plugin {
 public:
  explicit Unmodelled(bool places_groups) : places_groups_(places_groups) {}

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    const std::string_view feature = UnmodelledFeatureOf(input.pod, places_groups_, input.cluster);
    if (feature.empty()) return Stages{};
    const std::string text =
        fmt::format("not modelled: the pod has {}, so Berth cannot tell whether it fits", feature);
    return RefuseEverywhere({{text, text}});
  }

 private:
  const bool places_groups_;
};

// Live, kube-scheduler runs this filter before it calls an extender.
class NodeDeclaredFeatures final : public Plugin {
 public:
  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    if (input.pod.node_features.empty()) return WithoutPodState({});
    const auto explain = [&pod = input.pod](const NodeInfo& node) {
      Findings findings;
      for (const Symbol& feature : pod.node_features) {
        if (std::ranges::count(node.node().declared_features, feature) > 0) continue;
        const std::string text = fmt::format("the node does not declare the feature {}", feature);
        findings.push_back({text, text});
      }
      return findings;
    };
    return WithoutPodState({.filter = EachNode([explain](const NodeInfo& node) {
                              return explain(node).empty()
                                         ? Verdict::Fits()
                                         : Verdict::Unresolvable("the node lacks a feature");
                            }),
                            .explain = explain,
                            .room = AnyNumber,
                            .filter_is_local = true});
  }
};

class AttachDetach final : public Plugin {
 public:
  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    Findings errors = MultiAttachErrors(input.pod, input.cluster);
    return WithoutPodState(errors.empty() ? Stages{} : RefuseEverywhere(std::move(errors)));
  }
};

absl::StatusOr<Profile> StockProfile() {
  v1::ProfileConfig config;
  config.set_scheduler_name(names::kDefaultScheduler.str());
  for (const auto& [name, weight] : StockPlugins()) {
    v1::PluginConfig& plugin = *config.add_plugins();
    plugin.set_name(std::string(name));
    plugin.set_weight(weight);
  }
  return Profile::From(config);
}

}  // namespace

absl::StatusOr<Profiles> Profiles::Make(Config berth, const SchedulerConfig& scheduler,
                                        std::string_view only) {
  Profiles profiles;
  for (Profile& profile : berth.profiles) {
    FollowScheduler(scheduler, profile);
    profiles.berths_.push_back(profile.scheduler_name);
  }
  profiles.inputs_ = std::make_shared<ConfiguredInputs>(ConfiguredInputs::Of(berth));
  std::vector<Profile> all = std::move(berth.profiles);
  all.insert(all.end(), scheduler.profiles.begin(), scheduler.profiles.end());
  BERTH_ASSIGN_OR_RETURN(all.emplace_back(), StockProfile());

  std::vector<std::string> known;
  for (Profile& profile : all) {
    if (std::ranges::count(known, profile.scheduler_name.view()) > 0) continue;
    known.push_back(profile.scheduler_name.str());
    profile.mode = Mode::kDecide;  // No kube-scheduler is here to add the stock scores.
    profile.timed = false;
    if (!profile.allocates_devices()) profile.allocated_by = dra::AllocatedBy::kSimulation;
    profile.plugins.push_back({Symbol(kUnmodelledPlugin), Origin::kStock, 0,
                               std::make_shared<Unmodelled>(profile.group_plugin != nullptr)});
    profile.plugins.push_back({Symbol("NodeDeclaredFeatures"), Origin::kStock, 0,
                               std::make_shared<NodeDeclaredFeatures>()});
    profile.plugins.push_back(
        {Symbol(kAttachPlugin), Origin::kStock, 0, std::make_shared<AttachDetach>()});
    // Remote plugins stay last.
    const auto remote = std::ranges::find_if(profile.plugins, &ProfilePlugin::remote);
    std::ranges::rotate(
        remote, std::ranges::find_if_not(remote, profile.plugins.end(), &ProfilePlugin::remote),
        profile.plugins.end());
    if (profile.scheduler_name == names::kDefaultScheduler) profiles.unknown_ = profile;
    profiles.known_.push_back(std::move(profile));
  }
  if (!only.empty() && std::ranges::count(known, only) == 0)
    return Invalid("{}", UnknownName("profile", only, known));
  profiles.only_ = Symbol(only);
  profiles.pod_kinds_ = std::move(berth.pod_kinds);
  std::vector<ProfilePlugin>& plugins = profiles.unknown_.plugins;
  plugins.insert(plugins.begin(), {Symbol(kUnknownSchedulerPlugin), Origin::kStock, 0,
                                   std::make_shared<UnknownScheduler>(known)});
  return profiles;
}

std::string_view UnmodelledFeatureOf(const Pod& pod, bool places_groups,
                                     const ClusterView& cluster) {
  const group::Convention convention = group::ConventionOf(pod);
  if (!places_groups || !convention.IsPodGroup())
    return pod.pod_group.empty() && !pod.has_workload_ref ? "" : "a PodGroup of Kubernetes' own";
  const bool known = pod.annotations.Has(group::kSizeKey) ||
                     cluster.Get(Kind::kPodGroup, GroupObject::WatchedKey(convention.source)) ||
                     cluster.Get(Kind::kPodGroup, GroupObject::KeyOf(convention.source, pod.key.ns,
                                                                     convention.name));
  return known ? "" : "a PodGroup that is not in the input";
}

std::optional<std::string> WhyNotJudgedOffline(const Pod& pod, const ClusterView& cluster) {
  const std::string of_claims =
      dra::PodClaims::Of(pod, cluster, dra::AllocatedBy::kSimulation).unjudged;
  return of_claims.empty() ? WhyNotJudged(pod, cluster) : "not judged: " + of_claims;
}

Findings MultiAttachErrors(const Pod& pod, const ClusterView& cluster) {
  const NodeInfo* node =
      pod.started || pod.claims.empty() ? nullptr : cluster.FindNode(pod.node_name.view());
  if (node == nullptr) return {};
  Findings errors;
  for (const AttachedClaim& attached : AttachedClaimsOf(pod, cluster, AttachedFor::kStarting)) {
    if (attached.IsOn(*node)) continue;
    errors.push_back({"a ReadWriteOnce volume is on another node",
                      fmt::format("it is bound to {}, and stays in ContainerCreating: {}",
                                  node->name(), attached.Describe())});
  }
  return errors;
}

bool Profiles::Knows(const Symbol& scheduler_name) const {
  return std::ranges::count(known_, scheduler_name, &Profile::scheduler_name) > 0;
}

bool Profiles::IsBerths(const Symbol& scheduler_name) const {
  return std::ranges::count(berths_, scheduler_name) > 0;
}

void Profiles::TakeUnknownAsStock() {
  unknown_ = *std::ranges::find(known_, names::kDefaultScheduler, &Profile::scheduler_name);
}

const Profile& Profiles::For(const Pod& pod) const {
  const auto found = std::ranges::find(known_, only_.empty() ? pod.scheduler_name : only_,
                                       &Profile::scheduler_name);
  return found != known_.end() ? *found : unknown_;
}

}  // namespace berth
