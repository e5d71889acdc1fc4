#include "kube/model/devices.h"

#include <algorithm>

#include "base/text.h"

namespace berth::dra {

QualifiedName QualifiedName::Parse(std::string_view text, const Symbol& driver) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) return {driver, Symbol(text)};
  return {Symbol(text.substr(0, slash)), Symbol(text.substr(slash + 1))};
}

std::optional<int64_t> Capacity::ConsumedBy(const Amounts& asked) const {
  const auto found = std::ranges::find(asked, spelling, &Amounts::value_type::first);
  if (found == asked.end()) return by_default.value_or(value);
  if (!valid_values.empty()) {
    const auto valid = std::ranges::lower_bound(valid_values, found->second);
    return valid != valid_values.end() ? std::optional(*valid) : std::nullopt;
  }
  int64_t amount = std::max(found->second, min);
  if (step > 0) amount = SaturatingAdd(amount, (step - (amount - min) % step) % step);
  return amount <= max ? std::optional(amount) : std::nullopt;
}

const Attribute* Device::Find(const QualifiedName& name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found != attributes.end() ? &*found : nullptr;
}

std::string Selector::Abridged() const {
  constexpr size_t kMaxLength = 160;
  std::vector<std::string> lines;
  for (const std::string_view line : Split(Trim(expression().view()), "\n"))
    lines.emplace_back(Trim(line));
  const std::string text = Printable(Join(lines, " "));
  return text.size() > kMaxLength ? fmt::format("{}...", Prefix(text, kMaxLength)) : text;
}

Selector::Result Selectors::Evaluate(const Device& device) const {
  Selector::Result result{Selector::Outcome::kTrue};
  for (const auto& selector : all) {
    const int64_t cost = result.cost;
    result = selector->Evaluate(device);
    result.cost += cost;
    if (result.outcome != Selector::Outcome::kTrue) break;
  }
  return result;
}

bool Selectors::operator==(const Selectors& other) const {
  return std::ranges::equal(all, other.all, {}, &Selector::expression, &Selector::expression);
}

bool DeviceTaintRule::Covers(const DeviceId& device) const {
  const auto matches = [&](Symbol DeviceId::* part) {
    return ((*selector).*part).empty() || (*selector).*part == device.*part;
  };
  return selector && matches(&DeviceId::driver) && matches(&DeviceId::pool) &&
         matches(&DeviceId::name);
}

bool Request::Tolerates(const Taint& taint) const {
  return std::ranges::any_of(tolerations, [&](const Toleration& t) { return t.Tolerates(taint); });
}

bool Constraint::Covers(const Request& request) const {
  return requests.empty() || std::ranges::any_of(requests, [&](const Symbol& name) {
           return name == request.name || name == request.parent;
         });
}

bool ResourceClaim::IsReservedFor(const Symbol& consumer_uid) const {
  return std::ranges::count(consumers, consumer_uid, &Owner::uid) > 0;
}

bool ResourceClaim::IsForExtendedResources() const {
  return !owner.empty() && annotations[names::kExtendedResourceClaim] == "true";
}

}  // namespace berth::dra
