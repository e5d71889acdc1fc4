#include "kube/model/pod.h"

#include <algorithm>
#include <span>

#include "kube/model/names.h"

namespace berth {
namespace {

void MergeKeys(std::span<const Symbol> keys, Operator op, const Labels& labels,
               std::optional<LabelSelector>& selector) {
  for (const Symbol& key : keys) {
    const Symbol* value = labels.Find(key);
    if (value == nullptr || !selector) continue;
    const auto merged = [&](const Requirement& r) { return r.key == key && r.op == op; };
    if (std::ranges::none_of(selector->requirements, merged)) {
      selector->requirements.push_back({key, op, {*value}});
    }
  }
}

}  // namespace

bool Pod::IsScheduledLike(const Pod& other) const {
  return key.ns == other.key.ns && owner.name == other.owner.name && node_name == other.node_name &&
         nominated_node == other.nominated_node && labels == other.labels &&
         annotations == other.annotations && unreadable == other.unreadable &&
         spec() == other.spec();
}

bool Pod::IsSiblingOf(const Pod& other) const {
  if (key.ns != other.key.ns || owner.name != other.owner.name) return false;
  return !owner.empty() || (!labels.empty() && labels == other.labels &&
                            pod_affinity == other.pod_affinity && priority == other.priority);
}

bool Pod::BelongsToNode() const {
  return owner.kind == "DaemonSet" || owner.kind == "Node" || annotations.Has(names::kMirror);
}

std::string_view Pod::AsksNotToBeDisrupted() const {
  // A duration asks for that long after the pod's start. It is taken to mean for good.
  if (const Symbol& value = annotations[names::kDoNotDisrupt]; !value.empty() && value != "false")
    return names::kDoNotDisrupt.view();
  return annotations[names::kSafeToEvict] == "false" ? names::kSafeToEvict.view() : "";
}

bool Pod::Tolerates(const Taint& taint) const {
  return std::ranges::any_of(tolerations, [&](const Toleration& t) { return t.Tolerates(taint); });
}

bool Pod::ToleratesTaintsOf(const Node& node) const {
  return std::ranges::all_of(node.taints, [&](const Taint& taint) {
    return !taint.BlocksScheduling() || Tolerates(taint);
  });
}

bool Pod::ToleratesCordonOf(const Node& node) const {
  return !node.unschedulable || Tolerates({.key = names::kUnschedulable});
}

bool Pod::Selects(const Node& node) const {
  return node_selector.Matches(node.labels) &&
         (!required_node_affinity || required_node_affinity->Matches(node.name(), node.labels));
}

void Pod::MergeLabelKeys() {
  for (PodAffinityTerm& term : pod_affinity) {
    MergeKeys(term.match_label_keys, Operator::kIn, labels, term.selector);
    MergeKeys(term.mismatch_label_keys, Operator::kNotIn, labels, term.selector);
  }
  for (SpreadConstraint& constraint : spread) {
    MergeKeys(constraint.match_label_keys, Operator::kIn, labels, constraint.selector);
  }
}

Symbol Pod::TargetNode() const {
  if (!node_name.empty() || !required_node_affinity) return node_name;
  for (const NodeSelectorTerm& term : required_node_affinity->terms) {
    for (const Requirement& name : term.names) {
      if (name.op == Operator::kIn && name.values.size() == 1) return name.values[0];
    }
  }
  return {};
}

void Pod::PinTo(const Symbol& node) {
  const NodeSelectorTerm term{.names = {{.key = Symbol("metadata.name"), .values = {node}}}};
  required_node_affinity = NodeSelector{{term}};
}

}  // namespace berth
