#include "plugins/stock/device_findings.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "kube/model/describe.h"
#include "plugins/stock/device_remedies.h"

namespace berth::dra {
namespace {

using Obstacle = Allocator::Obstacle;

// "a, b, c and 5 more"
std::string Some(std::vector<std::string> items) {
  constexpr size_t kMaxNamed = 4;
  const size_t more = items.size() - std::min(items.size(), kMaxNamed);
  items.resize(items.size() - more);
  return Join(items, ", ") + (more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string FormatCapacity(int64_t milli) {
  if (milli % 1000 != 0) return fmt::format("{}m", milli);
  return milli % (1000 << 20) == 0 && milli > 0 ? FormatBytes(milli / 1000)
                                                : std::to_string(milli / 1000);
}

// The device's values of what the expression mentions: " (productName is "A100")".
std::string ValuesReadBy(const Selector& selector, const Device& device) {
  const auto mentions = [&](const QualifiedName& name) {
    return selector.expression().view().find(name.id.view()) != std::string_view::npos;
  };
  std::vector<std::string> values;
  for (const auto& [name, type, value] : device.attributes) {
    if (mentions(name)) values.push_back(fmt::format("{} is {}", name.id, Quoted(value.view())));
  }
  for (const Capacity& capacity : device.capacities) {
    if (mentions(capacity.name))
      values.push_back(fmt::format("{} is {}", capacity.name.id, FormatCapacity(capacity.value)));
  }
  return values.empty() ? "" : fmt::format(" ({})", Some(values));
}

// Why one request, alone, cannot be met on one node.
class Shortage {
 public:
  Shortage(std::shared_ptr<Allocator> allocator, Allocator::Slot& slot, const NodeInfo& node,
           const CycleInput& input)
      : allocator_(std::move(allocator)), slot_(slot), node_(node), input_(input) {
    for (size_t i = 0; i < allocator_->devices().entries.size(); ++i) {
      by_obstacle_[static_cast<size_t>(allocator_->ObstacleTo(slot, i))].push_back(
          &allocator_->devices().entries[i]);
    }
    const Request& request = *slot.request;
    // It is the first check after which too few are left.
    const int64_t needed =
        request.all ? std::max<int64_t>(Passing(Obstacle::kCapacity), 1) : request.count;
    while (obstacle_ != Obstacle::kNone && Passing(obstacle_) >= needed)
      obstacle_ = static_cast<Obstacle>(static_cast<int>(obstacle_) + 1);
    gap_ = 1 - static_cast<double>(Passing(obstacle_)) / static_cast<double>(needed);
  }

  bool exists() const { return obstacle_ != Obstacle::kNone; }

  Finding AsFinding() const {
    const Request& request = *slot_.request;
    constexpr auto kCauses = std::to_array<std::string_view>(
        {"too few devices of class {}", "too few devices of class {} pass the selectors",
         "too few devices of class {} have the capacity", "devices of class {} are tainted",
         "devices of class {} have binding conditions", "too few devices of class {} are free"});
    const std::string subject =
        slot_.use->source
            ? fmt::format("{}, request {}", SourceOf(*slot_.use, input_), request.name)
            : ResourceOf(*slot_.device_class).str();
    return {
        fmt::format(fmt::runtime(kCauses[static_cast<size_t>(obstacle_)]), request.device_class),
        fmt::format("{}: asks {}; {}", subject, request.all ? "all" : std::to_string(request.count),
                    Details()),
        gap_, [self = *this] { return self.Propose(); }};
  }

 private:
  using Entries = std::vector<const NodeDevices::Entry*>;

  const Entries& blocked() const { return by_obstacle_[static_cast<size_t>(obstacle_)]; }
  // How many pass that check, and those before it.
  int64_t Passing(Obstacle check) const {
    int64_t count = 0;
    for (const Entries& entries : std::span(by_obstacle_).subspan(static_cast<size_t>(check) + 1))
      count += std::ssize(entries);
    return count;
  }

  std::string NamesOfBlocked() const {
    std::vector<std::string> names;
    for (const NodeDevices::Entry* entry : blocked()) names.push_back(entry->device->id.name.str());
    return Some(std::move(names));
  }

  const Selector& FailingSelector(const Device& device) const {
    return **std::ranges::find_if(slot_.request->selectors.all, [&](const auto& selector) {
      return selector->Evaluate(device).outcome != Selector::Outcome::kTrue;
    });
  }

  const Taint& Untolerated() const {
    return *std::ranges::find_if(blocked()[0]->taints,
                                 [&](const Taint& t) { return !slot_.request->Tolerates(t); });
  }

  std::string OfSelectors() const {
    std::map<const Selector*, std::vector<const Device*>> refused;
    for (const NodeDevices::Entry* entry : blocked())
      refused[&FailingSelector(*entry->device)].push_back(entry->device);
    std::vector<std::string> parts;
    for (const auto& selector : slot_.request->selectors.all) {
      std::vector<std::string> names;
      for (const Device* device : refused[selector.get()]) names.push_back(device->id.name.str());
      if (names.empty()) continue;
      const Device& first = *refused[selector.get()][0];
      const std::string error = selector->Evaluate(first).error;
      parts.push_back(fmt::format("`{}` {} {}{}", selector->Abridged(),
                                  error.empty() ? "is false for" : "fails on", Some(names),
                                  error.empty() ? ValuesReadBy(*selector, first) : ": " + error));
    }
    return Join(parts, "; ");
  }

  std::string OfCapacity() const {
    const std::vector<Capacity>& capacities = blocked()[0]->device->capacities;
    std::vector<std::string> parts;
    for (const auto& [name, amount] : slot_.request->capacity) {
      const auto has = std::ranges::find(capacities, name, &Capacity::spelling);
      if (has == capacities.end()) {
        parts.push_back(fmt::format("has no {}", name));
      } else if (amount > has->value) {
        parts.push_back(fmt::format("has {} of {}, not {}", FormatCapacity(has->value), name,
                                    FormatCapacity(amount)));
      } else if (!has->ConsumedBy(slot_.request->capacity)) {
        parts.push_back(
            fmt::format("has a requestPolicy that forbids {} of {}", FormatCapacity(amount), name));
      }
    }
    return fmt::format("{}: {}", NamesOfBlocked(),
                       parts.empty() ? "its requestPolicy rounds the request beyond its capacity"
                                     : Join(parts, ", and "));
  }

  std::vector<Holder> Holders() const {
    // A partition is blocked by the holders of others.
    const bool by_counters =
        std::ranges::any_of(blocked(), [](auto* e) { return e->holders.empty(); });
    std::vector<Holder> holders;
    for (const NodeDevices::Entry& entry : allocator_->devices().entries) {
      if ((by_counters && !entry.counters.empty()) || std::ranges::count(blocked(), &entry) > 0)
        holders.insert(holders.end(), entry.holders.begin(), entry.holders.end());
    }
    return holders;
  }

  std::string OfUse() const {
    std::set<std::string> claims;
    for (const Holder& holder : Holders()) {
      if (holder.stored != nullptr) claims.insert(holder.stored->key.ToString());
    }
    return fmt::format("{} free of {}; in use: {}{}", Passing(obstacle_),
                       Passing(obstacle_) + std::ssize(blocked()), NamesOfBlocked(),
                       claims.empty() ? "" : ", for " + Some({claims.begin(), claims.end()}));
  }

  std::string Details() const {
    switch (obstacle_) {
      case Obstacle::kClass: {
        const std::vector<std::string>& faults = allocator_->devices().pool_faults;
        return fmt::format("the node has {} of class {}{}", Count(Passing(obstacle_), "device"),
                           slot_.request->device_class, faults.empty() ? "" : "; " + Some(faults));
      }
      case Obstacle::kSelector:
        return OfSelectors();
      case Obstacle::kCapacity:
        return OfCapacity();
      case Obstacle::kTaint:
        return fmt::format("the taint {} is on {}", Describe(Untolerated()), NamesOfBlocked());
      case Obstacle::kConditions:
        return fmt::format("Berth does not wait for the binding conditions of {}",
                           NamesOfBlocked());
      default:
        return OfUse();
    }
  }

  Remedies Propose() const {
    Remedies remedies;
    if (obstacle_ == Obstacle::kInUse) remedies = MoveHolders(Holders(), node_, input_);
    if (!slot_.use->source) return remedies;
    const Request& request = *slot_.request;
    if (obstacle_ == Obstacle::kSelector) {
      const Device& device = *blocked()[0]->device;
      remedies = ChangeSelector(slot_, FailingSelector(device), device, input_);
    } else if (obstacle_ == Obstacle::kTaint) {
      remedies.push_back(EditRequest(
          slot_, input_, fmt::format("tolerate the taint {}", Describe(Untolerated())),
          Effort::kGiveUp,
          [key = Untolerated().key](Request& r) { r.tolerations.push_back({key, {}, true}); }));
    }
    if (obstacle_ == Obstacle::kCapacity || obstacle_ == Obstacle::kInUse) LowerCapacity(remedies);
    if (const int64_t left = Passing(obstacle_); left > 0 && !request.all) {
      remedies.push_back(EditRequest(slot_, input_,
                                     fmt::format("lower the count of request {} from {} to {}",
                                                 request.name, request.count, left),
                                     Effort::kGiveUp, [left](Request& r) { r.count = left; }));
    }
    return remedies;
  }

  void LowerCapacity(Remedies& remedies) const {
    for (const auto& [name, amount] : slot_.request->capacity) {
      int64_t most = 0;
      for (const NodeDevices::Entry* entry : blocked()) {
        const std::vector<Capacity>& all = entry->device->capacities;
        const size_t i = std::ranges::find(all, name, &Capacity::spelling) - all.begin();
        if (i == all.size() || entry->takers > 0) continue;
        most = std::max(most,
                        std::min(entry->left.empty() ? all[i].value : entry->left[i], all[i].max));
      }
      if (most == 0 || most >= amount) continue;
      remedies.push_back(EditRequest(
          slot_, input_,
          fmt::format("lower {} from {} to {}", name, FormatCapacity(amount), FormatCapacity(most)),
          most >= amount / 2 ? Effort::kRelax : Effort::kGiveUp,
          [lowered = std::pair(name, most)](Request& r) {
            for (auto& each : r.capacity) each = each.first == lowered.first ? lowered : each;
          }));
    }
  }

  std::shared_ptr<Allocator> allocator_;
  const Allocator::Slot& slot_;
  const NodeInfo& node_;
  const CycleInput& input_;
  std::array<Entries, static_cast<size_t>(Obstacle::kNone) + 1> by_obstacle_;
  Obstacle obstacle_ = Obstacle::kClass;
  double gap_ = 1;
};

std::vector<Holder> AllHolders(const NodeDevices& devices) {
  std::vector<Holder> holders;
  for (const NodeDevices::Entry& entry : devices.entries)
    holders.insert(holders.end(), entry.holders.begin(), entry.holders.end());
  return holders;
}

// "gpu-1 has 0, gpu-2 has 1", of the devices that the constrained requests could get.
std::string FreeValuesOf(const Constraint& constraint, const PodClaims::Use& use,
                         Allocator& allocator) {
  std::vector<std::string> values;
  for (size_t i = 0; i < allocator.devices().entries.size(); ++i) {
    const auto could_get = [&](Allocator::Slot& slot) {
      return slot.use == &use && constraint.Covers(*slot.request) &&
             allocator.ObstacleTo(slot, i) == Obstacle::kNone;
    };
    if (std::ranges::none_of(allocator.requests(),
                             [&](auto& slots) { return std::ranges::any_of(slots, could_get); }))
      continue;
    const Device& device = *allocator.devices().entries[i].device;
    const Attribute* attribute = device.Find(constraint.attribute);
    values.push_back(fmt::format("{} has {}", device.id.name,
                                 attribute != nullptr ? Quoted(attribute->value.view()) : "none"));
  }
  return Some(std::move(values));
}

// For requests that could each be met alone.
Finding WhyNotTogether(const PodClaims& claims, Allocator& allocator, const NodeInfo& node,
                       const CycleInput& input) {
  const std::vector<Holder> holders = AllHolders(allocator.devices());
  for (const PodClaims::Use& use : claims.uses) {
    for (const Constraint& constraint : use.spec->constraints) {
      if (use.allocation || !allocator.FitsWithout(constraint)) continue;
      const std::string rule =
          fmt::format("{}Attribute {}", constraint.distinct ? "distinct" : "match",
                      constraint.attribute.ToString());
      return {fmt::format("no free devices meet {}", rule),
              fmt::format("{}: no free devices meet {}: {}", SourceOf(use, input), rule,
                          FreeValuesOf(constraint, use, allocator)),
              0.5, [&use, &node, &input, constraint, rule, holders] {
                Remedies remedies = MoveHolders(holders, node, input);
                remedies.push_back(EditClaim(
                    use, input, "remove the constraint " + rule, Effort::kGiveUp,
                    [constraint](ClaimSpec& spec) { std::erase(spec.constraints, constraint); }));
                return remedies;
              }};
    }
  }
  const std::string cause = "its requests for devices cannot all be met at once";
  const std::vector<std::string>& faults = allocator.devices().pool_faults;
  return {cause, faults.empty() ? cause : fmt::format("{}: {}", cause, Some(faults)), 0.5,
          [&node, &input, holders] { return MoveHolders(holders, node, input); }};
}

}  // namespace

Finding FindingOf(const PodClaims::Error& error, const CycleInput& input) {
  return {error.Describe(), error.Describe(), 1,
          [error, input] { return CorrectName(error, input); }};
}

Findings WhyUnavailable(const PodClaims& claims, const NodeInfo& node, const CycleInput& input) {
  // The remedies point into it.
  struct Kept {
    Kept(const PodClaims& of, const NodeInfo& on, const ClusterView& cluster)
        : allocator(of, on, cluster, budget) {}

    int64_t budget = Allocator::kBudget;
    Allocator allocator;
  };
  const auto kept = std::make_shared<Kept>(claims, node, input.cluster);
  const std::shared_ptr<Allocator> allocator(kept, &kept->allocator);
  Findings findings;
  for (std::vector<Allocator::Slot>& alternatives : allocator->requests()) {
    Findings each;
    for (Allocator::Slot& slot : alternatives) {
      if (const Shortage shortage(allocator, slot, node, input); shortage.exists())
        each.push_back(shortage.AsFinding());
    }
    if (each.size() < alternatives.size()) continue;
    // To meet one alternative is enough, so they are one finding.
    Finding nearest = std::ranges::min(each, {}, &Finding::gap);
    std::vector<std::string> messages;
    for (Finding& finding : each) messages.push_back(std::move(finding.message));
    nearest.message = Join(messages, "; or ");
    findings.push_back(std::move(nearest));
  }
  if (findings.empty()) findings.push_back(WhyNotTogether(claims, *allocator, node, input));
  return findings;
}

}  // namespace berth::dra
