#include "kube/model/selector.h"

#include <algorithm>

#include "base/text.h"

namespace berth {

bool Requirement::Accepts(const Symbol* value) const {
  const auto listed = [&] {
    return value != nullptr && std::ranges::find(values, *value) != values.end();
  };
  switch (op) {
    case Operator::kIn:
      return listed();
    case Operator::kNotIn:
      return !listed();
    case Operator::kExists:
      return value != nullptr;
    case Operator::kDoesNotExist:
      return value == nullptr;
    case Operator::kGt:
    case Operator::kLt:
      break;
  }
  if (value == nullptr || values.size() != 1) return false;
  const auto actual = ParseInt(value->view());
  const auto bound = ParseInt(values[0].view());
  return actual && bound && (op == Operator::kGt ? *actual > *bound : *actual < *bound);
}

LabelSelector LabelSelector::Exactly(const Labels& labels) {
  LabelSelector selector;
  for (const auto& [key, value] : labels) {
    selector.requirements.push_back({.key = key, .op = Operator::kIn, .values = {value}});
  }
  return selector;
}

bool LabelSelector::Matches(const Labels& labels) const {
  return std::ranges::all_of(requirements, [&](const Requirement& r) { return r.Matches(labels); });
}

bool NodeSelectorTerm::Matches(const Symbol& node_name, const Labels& node_labels) const {
  if (labels.requirements.empty() && names.empty()) return false;
  return labels.Matches(node_labels) &&
         std::ranges::all_of(names, [&](const Requirement& r) { return r.Accepts(&node_name); });
}

bool NodeSelector::Matches(const Symbol& node_name, const Labels& node_labels) const {
  return std::ranges::any_of(
      terms, [&](const NodeSelectorTerm& term) { return term.Matches(node_name, node_labels); });
}

}  // namespace berth
