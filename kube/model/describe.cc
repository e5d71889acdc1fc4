#include "kube/model/describe.h"

#include <array>

#include "base/text.h"

namespace berth {
namespace {

constexpr int64_t kMebibyte = int64_t{1} << 20;

bool IsInBytes(const Symbol& resource) {
  const std::string_view name = resource.view();
  return name.ends_with("memory") || name.ends_with("storage") ||
         name.find("hugepages-") != std::string_view::npos;
}

std::string WithTwoDecimals(int64_t amount, int64_t unit, std::string_view suffix) {
  const int64_t hundredths = ShareOf(amount % unit, unit, 100);
  if (hundredths == 0) return fmt::format("{}{}", amount / unit, suffix);
  if (hundredths % 10 == 0) return fmt::format("{}.{}{}", amount / unit, hundredths / 10, suffix);
  return fmt::format("{}.{:02}{}", amount / unit, hundredths, suffix);
}

}  // namespace

std::string FormatBytes(int64_t bytes) {
  constexpr std::array<std::string_view, 7> kSuffixes = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  size_t power = 0;
  while (power + 1 < kSuffixes.size() && bytes >> (10 * (power + 1)) > 0) ++power;
  const int64_t unit = int64_t{1} << (10 * power);
  if (absl::int128{bytes} * 100 % unit != 0) {
    if (power == 3 && bytes % kMebibyte == 0) return fmt::format("{}Mi", bytes / kMebibyte);
    if (bytes % 1'000'000'000 == 0) return fmt::format("{}G", bytes / 1'000'000'000);
    if (bytes % 1'000'000 == 0) return fmt::format("{}M", bytes / 1'000'000);
  }
  return WithTwoDecimals(bytes, unit, kSuffixes[power]);
}

std::string FormatAmount(const Symbol& resource, int64_t amount) {
  if (resource == names::kCpu || resource.view().ends_with(".cpu")) {
    const bool in_cores = amount % 1000 == 0 || amount >= 1'000'000;
    return in_cores ? WithTwoDecimals(amount, 1000, "") : fmt::format("{}m", amount);
  }
  return IsInBytes(resource) ? FormatBytes(amount) : std::to_string(amount);
}

int64_t SmallestUsefulAmount(const Symbol& resource) { return IsInBytes(resource) ? kMebibyte : 1; }

std::string_view Describe(TaintEffect effect) {
  constexpr std::array<std::string_view, 4> kNames = {"", "NoSchedule", "PreferNoSchedule",
                                                      "NoExecute"};
  return kNames[static_cast<size_t>(effect)];
}

std::string Describe(const Taint& taint) {
  return fmt::format("{}{}{}:{}", taint.key, taint.value.empty() ? "" : "=", taint.value,
                     Describe(taint.effect));
}

std::string Describe(const Requirement& requirement) {
  const auto& [key, op, values] = requirement;
  const std::string list = fmt::format("{}", fmt::join(values, ", "));
  switch (op) {
    case Operator::kIn:
      return values.size() == 1 ? fmt::format("{}={}", key, list)
                                : fmt::format("{} in ({})", key, list);
    case Operator::kNotIn:
      return values.size() == 1 ? fmt::format("{}!={}", key, list)
                                : fmt::format("{} notin ({})", key, list);
    case Operator::kExists:
      return key.str();
    case Operator::kDoesNotExist:
      return '!' + key.str();
    default:
      return fmt::format("{}{}{}", key, op == Operator::kGt ? '>' : '<', list);
  }
}

std::string Describe(const LabelSelector& selector) {
  std::vector<std::string> parts;
  parts.reserve(selector.requirements.size());
  for (const Requirement& requirement : selector.requirements)
    parts.push_back(Describe(requirement));
  return parts.empty() ? "any labels" : Join(parts, ", ");
}

std::string Describe(const NodeSelector& selector) {
  std::vector<std::string> terms;
  for (const NodeSelectorTerm& term : selector.terms) {
    LabelSelector all = term.labels;
    all.requirements.insert(all.requirements.end(), term.names.begin(), term.names.end());
    if (!all.requirements.empty()) terms.push_back(Describe(all));
  }
  return terms.empty() ? "no node" : Join(terms, " or ");
}

std::string Count(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace berth
