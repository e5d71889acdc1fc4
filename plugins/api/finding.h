#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/model/what_if.h"

// How a plugin says why a node was refused, and what might be done about it.
namespace berth {

// How much a change asks of the user. Fixes are ranked by the sum.
enum class Effort : uint8_t { kTypo = 1, kEditPod = 2, kChangeCluster = 3, kGiveUp = 4 };

// A proposed change. `explain` applies it in a what-if, and shows it only if the pod then fits.
struct Remedy {
  std::string message;  // An instruction: "uncordon node a".
  Effort effort = Effort::kEditPod;
  // It runs after the cycle has ended, and perhaps after other remedies, so capture by value.
  std::function<void(Pod&, WhatIf&)> apply;
};

using Remedies = std::vector<Remedy>;

// One check that one node fails.
struct Finding {
  std::string cause;    // The same on every node that fails in this way: "insufficient memory".
  std::string message;  // With this node's figures.
  double gap = 1;       // From 0 to 1: how far the node is from passing. The nearest are tried.
  std::function<Remedies()> remedies;  // Called for a few nodes, while the cycle lasts.
};

using Findings = std::vector<Finding>;

inline Remedy EditPod(std::string message, Effort effort, std::function<void(Pod&)> edit) {
  return {std::move(message), effort, [edit = std::move(edit)](Pod& pod, WhatIf&) { edit(pod); }};
}

// Changes an object of the cluster.
template <typename T>
Remedy EditObject(std::string message, Effort effort, ObjectKey key, std::function<void(T&)> edit) {
  return {std::move(message), effort,
          [key = std::move(key), edit = std::move(edit)](Pod&, WhatIf& what_if) {
            what_if.Edit<T>(key, edit);
          }};
}

Remedy SetNodeLabel(const NodeInfo& node, const Symbol& key, const Symbol& value);
Remedy MoveAway(const Pod& obstacle, const NodeInfo& node);

// Whether `written` looks like a typo of `meant`: a letter or two, the case, or a missing prefix.
bool IsNearMiss(std::string_view written, std::string_view meant);
// The key that `written` is a typo of. Empty if there is none.
Symbol NearMissKey(const Symbol& written, const Labels& labels);

}  // namespace berth
