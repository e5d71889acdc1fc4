#include "kube/model/selector.h"

#include <algorithm>

#include "base/text.h"

namespace berth {
namespace {

absl::StatusOr<Requirement> WithValues(Requirement requirement, std::string_view list) {
  const bool compares = requirement.op == Operator::kGt || requirement.op == Operator::kLt;
  for (const std::string_view part : Split(list, ",")) {
    const std::string_view value = Trim(part);
    if (compares && !ParseInt(value)) return Invalid("{} is not a whole number", Quoted(value));
    // A value is spelt as a key without a prefix is.
    if (!compares && !value.empty() &&
        (!IsLabelKey(value) || value.find('/') != std::string_view::npos))
      return Invalid("{} is not a label value", Quoted(value));
    requirement.values.emplace_back(value);
  }
  return requirement;
}

absl::StatusOr<Requirement> ParseRequirement(std::string_view text) {
  const bool negated = text.starts_with('!');
  const std::string_view body = Trim(text.substr(negated ? 1 : 0));
  const std::string_view key = body.substr(0, body.find_first_of(" =!<>("));
  const std::string_view rest = Trim(body.substr(key.size()));
  if (!IsLabelKey(key)) return Invalid("{} is not a label key", Quoted(key));
  if (rest.empty())
    return Requirement{Symbol(key), negated ? Operator::kDoesNotExist : Operator::kExists};

  constexpr std::pair<std::string_view, Operator> kOperators[] = {
      {"==", Operator::kIn},      {"!=", Operator::kNotIn}, {"=", Operator::kIn},
      {">", Operator::kGt},       {"<", Operator::kLt},     {"in", Operator::kIn},
      {"notin", Operator::kNotIn}};
  for (const auto& [spelling, op] : kOperators) {
    if (negated || !rest.starts_with(spelling)) continue;
    std::string_view values = Trim(rest.substr(spelling.size()));
    if (spelling.ends_with("in")) {
      if (!values.starts_with('(') || !values.ends_with(')')) break;
      values = values.substr(1, values.size() - 2);
    }
    if (values.find_first_of("()=") != std::string_view::npos) break;
    return WithValues({Symbol(key), op}, values);
  }
  return Invalid("{} is not a requirement such as zone=a or zone in (a,b)", Quoted(text));
}

}  // namespace

absl::StatusOr<LabelSelector> LabelSelector::Parse(std::string_view text) {
  LabelSelector selector;
  size_t start = 0;
  bool in_list = false;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && (text[i] == '(' || text[i] == ')')) in_list = text[i] == '(';
    if (i < text.size() && (text[i] != ',' || in_list)) continue;
    BERTH_ASSIGN_OR_RETURN(Requirement requirement,
                           ParseRequirement(Trim(text.substr(start, i - start))));
    selector.requirements.push_back(std::move(requirement));
    start = i + 1;
  }
  return selector;
}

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
