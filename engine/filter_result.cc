#include "engine/filter_result.h"

#include <algorithm>

#include "engine/requeuer.h"

namespace berth {

std::string ReasonText(std::string_view source, std::string_view reason) {
  return fmt::format("{}{}: {}", kReasonPrefix, source, reason);
}

void AddFailures(std::span<const Cycle::Refusal> refused,
                 const absl::flat_hash_map<Symbol, std::string>& reserved, FilterResult& result) {
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, size_t> numbers;
  for (const auto& [node, by, verdict] : refused) {
    std::pair reason(by->name.view(), verdict.reason);
    if (verdict.resolvable && reserved.contains(node->name()))
      reason = {"reservation", reserved.at(node->name())};
    const auto [number, added] = numbers.try_emplace(reason, result.reasons.size());
    if (added) result.reasons.push_back(ReasonText(reason.first, reason.second));
    result.failures.push_back({node->name(), number->second, verdict.resolvable});
  }
}

void AddFailures(std::span<const Symbol> nodes, std::string text, FilterResult& result) {
  for (const Symbol& node : nodes) result.failures.push_back({node, result.reasons.size()});
  if (!nodes.empty()) result.reasons.push_back(std::move(text));
}

FilterResult PassOnly(const Symbol& node, std::span<const Symbol> offered, std::string refusal) {
  FilterResult result;
  if (std::ranges::count(offered, node) > 0) {
    result.passed = {node};
  } else {
    if (refusal.empty()) refusal = ReasonText("reservation", "its place is on another node");
    AddFailures(offered, std::move(refusal), result);
  }
  return result;
}

}  // namespace berth
