#include "engine/offline/fix_proof.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "engine/alike.h"
#include "engine/offline/diagnosis.h"
#include "engine/offline/new_node.h"
#include "engine/offline/provisioning.h"
#include "engine/schedule.h"
#include "kube/model/describe.h"

namespace berth {
namespace {

// In pods times nodes. Past it, a fix says for how many pods it was proved.
constexpr size_t kMaxProofWork = 20'000'000;
// More than moving one pod, and less than moving two.
constexpr int kHarmOfNewNode = 4;

int HarmOf(Effort effort) {
  if (effort == Effort::kRelax) return kHarmOfRelaxing;
  return effort == Effort::kGiveUp ? kHarmOfRelaxing + 20 : static_cast<int>(effort);
}

bool IsInCluster(const NodePtr& node, const ClusterView& cluster) {
  return cluster.Get(Kind::kNode, node->key) == node;
}

Symbol AddNode(const NodePtr& model, int& number, WhatIf& what_if) {
  Symbol name = NewNodeName(model->name(), what_if.cluster(), number);
  IsInCluster(model, what_if.cluster()) ? AddNodeLike(model->name(), name, what_if)
                                        : AddNodeLike(*model, name, what_if);
  return name;
}

// "with room for 4 cpu, 8 nvidia.com/gpu, labelled pool=gpu"
std::string DescribeMadeUp(const Node& node) {
  std::vector<std::string> parts;
  node.allocatable.ForEach([&](const Symbol& resource, int64_t amount) {
    if (resource != names::kPods && amount > 0)
      parts.push_back(fmt::format("{} {}", FormatAmount(resource, amount), resource));
  });
  std::string text = "with room for " + (parts.empty() ? "the pod" : Join(parts, ", "));
  parts.clear();
  for (const auto& [key, value] : node.labels) parts.push_back(fmt::format("{}={}", key, value));
  if (!parts.empty()) text += ", labelled " + Join(parts, ", ");
  for (const Symbol& feature : node.declared_features) text += ", declaring " + feature.str();
  return text;
}

class Proof {
 public:
  Proof(const Proposal& proposal, const FixContext& context)
      : proposal_(proposal), context_(context), what_if_(context.cluster) {}

  std::optional<Fix> For(std::span<const PodPtr> pods) && {
    if (!BudgetsAllowMoves()) return std::nullopt;
    if (proposal_.new_node) {
      FindModels();
      AddOne(0);
    }
    Fix fix{.gives_up = proposal_.GivesUp(), .pods = 0, .of_pods = pods.size()};
    std::shared_ptr<Pod> edited;
    bool refused = false;
    for (size_t i = 0; i < pods.size() && work_ < kMaxProofWork; ++i) {
      const bool alike =
          i > 0 && AreScheduledAlike(*pods[i], *pods[i - 1], context_.profiles.For(*pods[i]),
                                     context_.cluster);
      if (alike && refused) continue;
      edited = Edited(*pods[i], alike ? edited.get() : nullptr);
      if (i == 0) {
        fix.nodes = CountFeasible(context_.profiles.For(*edited), *edited, context_.cluster,
                                  what_if_.evicted());
      }
      refused = PlaceOrAddNode(edited).empty();
      if (i == 0 && (refused || fix.nodes == 0)) return std::nullopt;
      fix.pods += refused ? 0 : 1;
    }
    for (const Remedy& remedy : proposal_.remedies) {
      std::optional<std::string> step = remedy.moved ? Move(remedy) : remedy.message;
      if (!step) return std::nullopt;
      fix.steps.push_back(*std::move(step));
    }
    if (proposal_.new_node) fix.steps.insert(fix.steps.begin(), DescribeNewNodes());
    return fix;
  }

 private:
  struct Model {
    NodePtr node;
    int64_t added = 0;
    int next_number = 1;
  };

  bool BudgetsAllowMoves() const {
    std::map<const DisruptionBudget*, int64_t> spent;
    return std::ranges::all_of(proposal_.remedies, [&](const Remedy& remedy) {
      return !remedy.moved ||
             std::ranges::all_of(context_.budgets.Covering(*remedy.moved), [&](const auto* budget) {
               return ++spent[budget] <= context_.budgets.Allowed(*budget);
             });
    });
  }

  // Replicas that spread may need a node of the same size in each zone.
  void FindModels() {
    const NodePtr& first = proposal_.new_node;
    models_.push_back({first});
    if (!IsInCluster(first, context_.cluster)) return;
    std::map<Symbol, NodePtr> by_zone;
    for (const NodeInfo* info : context_.cluster.nodes()) {
      const Node& node = info->node();
      if (node.allocatable.cpu != first->allocatable.cpu || node.taints != first->taints) continue;
      NodePtr& chosen = by_zone[node.labels[names::kZone]];
      if (!chosen || node.name() < chosen->name()) chosen = context_.cluster.Get<Node>(node.key);
    }
    by_zone.erase(first->labels[names::kZone]);
    for (auto& [zone, node] : by_zone) models_.push_back({std::move(node)});
  }

  void AddOne(size_t model) {
    AddNode(models_[model].node, models_[model].next_number, what_if_);
    ++models_[model].added;
  }

  // With `like`, the remedies would do the same to both, and some are slow.
  std::shared_ptr<Pod> Edited(const Pod& pod, const Pod* like) {
    what_if_.RemovePod(pod.uid);
    auto edited = std::make_shared<Pod>(like != nullptr ? *like : pod);
    edited->key = pod.key;
    edited->uid = pod.uid;
    if (like != nullptr) {
      edited->generated_claims = {};
      return edited;
    }
    for (const Remedy& remedy : proposal_.remedies) remedy.apply(*edited, what_if_);
    return edited;
  }

  Decision Decide(const PodPtr& pod) {
    work_ += context_.cluster.nodes().size();
    return Schedule(pod, context_.profiles.For(*pod), context_.cluster);
  }

  // Returns the node, or nothing.
  Symbol Place(const PodPtr& pod) {
    const Decision decision = Decide(pod);
    const NodeInfo* node = context_.cluster.FindNode(decision.node.view());
    if (node == nullptr || ProvisionFor(*pod, node->node(), what_if_)) return {};
    Commit(decision, what_if_);
    return decision.node;
  }

  Symbol PlaceOrAddNode(const PodPtr& pod) {
    if (Symbol node = Place(pod); !node.empty()) return node;
    for (size_t i = 0; i < models_.size(); ++i) {
      if (!WouldHelp(models_[i], pod)) continue;
      AddOne(i);
      return Place(pod);
    }
    return {};
  }

  bool WouldHelp(Model model, const PodPtr& pod) {
    WhatIf trial(context_.cluster);
    AddNode(model.node, model.next_number, trial);
    return !Decide(pod).node.empty();
  }

  std::optional<std::string> Move(const Remedy& remedy) {
    auto again = std::make_shared<Pod>(*remedy.moved);
    const Symbol from = std::exchange(again->node_name, {});
    again->started = false;
    what_if_.Apply(again);
    const Symbol to = Place(again);
    if (to.empty() || to == from) return std::nullopt;
    return fmt::format(
        "{}, as it fits on {}{}", remedy.message, to,
        again->owner.empty() ? " (it has no controller: make it again by hand)" : "");
  }

  std::string DescribeNewNodes() const {
    std::vector<std::string> parts;
    for (const auto& [node, added, next_number] : models_) {
      if (added == 0) continue;
      parts.push_back(fmt::format("{} {}", added == 1 ? "a node" : Count(added, "node"),
                                  IsInCluster(node, context_.cluster)
                                      ? "like " + node->name().str()
                                      : (added == 1 ? "" : "each ") + DescribeMadeUp(*node)));
    }
    return "add " + Join(parts, " and ");
  }

  const Proposal& proposal_;
  const FixContext& context_;
  WhatIf what_if_;
  std::vector<Model> models_;
  size_t work_ = 0;
};

}  // namespace

std::string Fix::Message() const { return Join(steps, "; and "); }

int Proposal::Harm() const {
  int sum = new_node ? kHarmOfNewNode : 0;
  for (const Remedy& remedy : remedies) sum += HarmOf(remedy.effort);
  return sum;
}

bool Proposal::GivesUp() const { return Harm() >= kHarmOfRelaxing; }

bool Proposal::MovesPods() const {
  return std::ranges::any_of(remedies, [](const Remedy& remedy) { return !!remedy.moved; });
}

Symbol Proposal::Apply(Pod& pod, WhatIf& what_if) const {
  int number = 1;
  Symbol added = new_node ? AddNode(new_node, number, what_if) : Symbol();
  for (const Remedy& remedy : remedies) remedy.apply(pod, what_if);
  return added;
}

std::optional<Fix> Prove(const Proposal& proposal, std::span<const PodPtr> pods,
                         const FixContext& context) {
  return Proof(proposal, context).For(pods);
}

}  // namespace berth
