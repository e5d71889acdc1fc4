#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "kube/model/workload.h"
#include "plugins/api/registry.h"
#include "plugins/stock/spread_counts.h"
#include "proto/stock_args.pb.h"

namespace berth {
namespace {

using SpreadArgs = v1::PodTopologySpreadArgs;

// Services, by their namespace and the first label that each selects.
class ServiceIndex final : public Tracker {
 public:
  explicit ServiceIndex(const ClusterView& cluster) {
    cluster.ForEach<Service>([this](const Service& s) { ObjectChanged(s.kind, nullptr, &s); });
  }

  // All that the pod's Services select by.
  Labels SelectedLabels(const Pod& pod) const {
    Labels selected;
    for (const Labels::Entry& label : pod.labels) {
      const auto found = services_.find({pod.key.ns, label});
      if (found == services_.end()) continue;
      for (const Service* service : found->second) {
        if (!LabelSelector::Exactly(service->selector).Matches(pod.labels)) continue;
        for (const auto& [key, value] : service->selector) selected.Set(key, value);
      }
    }
    return selected;
  }

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (kind != Kind::kService) return;
    if (const auto* old = static_cast<const Service*>(before);
        old != nullptr && !old->selector.empty()) {
      const auto entry = services_.find({old->key.ns, *old->selector.begin()});
      entry->second.erase(old);
      if (entry->second.empty()) services_.erase(entry);
    }
    if (const auto* service = static_cast<const Service*>(after);
        service != nullptr && !service->selector.empty()) {
      services_[{service->key.ns, *service->selector.begin()}].insert(service);
    }
  }

 private:
  absl::flat_hash_map<std::pair<Symbol, Labels::Entry>, absl::flat_hash_set<const Service*>>
      services_;
};

// The pods that default constraints spread this one among: those of its Services and its
// controller.
LabelSelector PeersOf(const Pod& pod, const ClusterView& cluster) {
  LabelSelector selector =
      LabelSelector::Exactly(cluster.Track<ServiceIndex>().SelectedLabels(pod));
  const ObjectKey key{pod.key.ns, pod.owner.name};
  const Workload* owner = nullptr;
  if (pod.owner.kind == "ReplicaSet") owner = cluster.Find<ReplicaSet>(key);
  if (pod.owner.kind == "StatefulSet") owner = cluster.Find<StatefulSet>(key);
  if (pod.owner.kind == "ReplicationController") owner = cluster.Find<ReplicationController>(key);
  if (owner != nullptr && owner->selector) {
    if (owner->kind == Kind::kReplicationController) {
      // Its labels replace the Services', where the others' are added to them.
      std::erase_if(selector.requirements, [&](const Requirement& r) {
        return std::ranges::count(owner->selector->requirements, r.key, &Requirement::key) > 0;
      });
    }
    std::ranges::copy(owner->selector->requirements, std::back_inserter(selector.requirements));
  }
  return selector;
}

bool IsCountedBy(const Symbol& ns, const std::vector<SpreadConstraint>& constraints,
                 const Pod& pod) {
  return pod.key.ns == ns && std::ranges::any_of(constraints, [&](const SpreadConstraint& each) {
           return each.selector && each.selector->Matches(pod.labels);
         });
}

class PodTopologySpread final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const SpreadArgs& args) {
    auto plugin = std::make_unique<PodTopologySpread>();
    plugin->system_defaults_ = args.defaulting_type() == SpreadArgs::System;
    if (plugin->system_defaults_) {
      if (!args.default_constraints().empty())
        return Invalid("defaultConstraints: need the defaultingType List");
      plugin->defaults_ = {{.topology_key = names::kHostname, .max_skew = 3, .hard = false},
                           {.topology_key = names::kZone, .max_skew = 5, .hard = false}};
    }
    for (const SpreadArgs::Constraint& message : args.default_constraints()) {
      const std::string place = fmt::format("defaultConstraints[{}]", plugin->defaults_.size());
      if (!IsLabelKey(message.topology_key()))
        return Invalid("{}.topologyKey: must be a label key", place);
      if (message.max_skew() < 1) return Invalid("{}.maxSkew: must be 1 or more", place);
      plugin->defaults_.push_back(
          {.topology_key = Symbol(message.topology_key()),
           .max_skew = message.max_skew(),
           .min_domains = std::max(message.min_domains(), 1),
           .hard = message.when_unsatisfiable() == SpreadArgs::DoNotSchedule,
           .honours_affinity = message.node_affinity_policy() == SpreadArgs::Honor,
           .honours_taints = message.has_node_taints_policy() &&
                             message.node_taints_policy() == SpreadArgs::Honor});
    }
    return plugin;
  }

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    std::vector<SpreadConstraint> hard;
    std::vector<SpreadConstraint> soft;
    for (SpreadConstraint& constraint : ConstraintsOf(input))
      (constraint.hard ? hard : soft).push_back(std::move(constraint));
    Stages stages = WithoutPodState({});
    std::shared_ptr<SpreadCounts> counts;
    if (!hard.empty()) {
      if (input.wants_hints)
        stages.depends_on = std::bind_front(IsCountedBy, input.pod.key.ns, hard);
      counts = std::make_shared<SpreadCounts>(input, std::move(hard), /*needs_all_keys=*/true);
      stages.total_room = std::bind_front(&SpreadCounts::TotalRoom, counts);
      stages.filter = EachNode([counts](const NodeInfo& node) { return counts->Check(node); });
      stages.explain = [counts](const NodeInfo& node) { return counts->Explain(node); };
      stages.add_pod = [counts](const Pod& pod, const NodeInfo& node) {
        counts->Update(pod, node, 1);
        return true;
      };
      stages.remove_pod = [counts](const Pod& pod, const NodeInfo& node) {
        counts->Update(pod, node, -1);
        return true;
      };
    }
    std::function<const SpreadCounts&()> preferred;
    if (!soft.empty()) {
      // The system's defaults must work in a cluster that has no zones.
      const bool needs_all_keys = !input.pod.spread.empty() || !system_defaults_;
      // They are counted on first use, since many cycles only filter.
      preferred = [input, soft = std::move(soft), needs_all_keys,
                   made =
                       std::make_shared<std::optional<SpreadCounts>>()]() -> const SpreadCounts& {
        return made->has_value() ? **made : made->emplace(input, soft, needs_all_keys);
      };
      stages.score_classes = [preferred](NodeSpan nodes, std::span<const int32_t> sizes,
                                         std::span<int64_t> scores) {
        return preferred().Score(nodes, sizes, scores);
      };
      stages.score = [preferred](NodeSpan nodes, std::span<int64_t> scores) {
        return preferred().Score(nodes, {}, scores);
      };
    }
    stages.classify = [counts, preferred](const NodeInfo& node, NodeClass& node_class) {
      if (counts) counts->Classify(node, node_class);
      if (preferred) preferred().Classify(node, node_class);
    };
    return stages;
  }

 private:
  std::vector<SpreadConstraint> ConstraintsOf(const CycleInput& input) const {
    if (!input.pod.spread.empty() || defaults_.empty()) return input.pod.spread;
    const LabelSelector peers = PeersOf(input.pod, input.cluster);
    if (peers.requirements.empty()) return {};
    std::vector<SpreadConstraint> constraints = defaults_;
    for (SpreadConstraint& constraint : constraints) constraint.selector = peers;
    return constraints;
  }

  bool system_defaults_ = true;
  std::vector<SpreadConstraint> defaults_;
};

BERTH_REGISTER_PLUGIN_TYPE("PodTopologySpread",
                           PluginType::Taking<SpreadArgs>(PodTopologySpread::Create,
                                                          Origin::kStock));

}  // namespace
}  // namespace berth
