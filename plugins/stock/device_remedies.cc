#include "plugins/stock/device_remedies.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace berth::dra {
namespace {

// A generated claim is made again with its pod, so a change belongs in the template.
const Object& WrittenIn(const PodClaims::Use& use, const CycleInput& input) {
  const auto ref = std::ranges::find(input.pod.resource_claims, use.name, &ResourceClaimRef::name);
  const auto* from = input.cluster.Find<ResourceClaimTemplate>({use.key.ns, ref->claim_template});
  return from != nullptr ? *from : *use.source;
}

std::vector<Symbol> NearNames(const Symbol& written, Kind kind, const Symbol& ns,
                              const ClusterView& cluster) {
  std::vector<Symbol> near;
  for (const auto& [key, object] : cluster.objects(kind)) {
    if (key.ns == ns && IsNearMiss(written.view(), key.name.view())) near.push_back(key.name);
  }
  std::ranges::sort(near);
  return near;
}

Remedies CorrectClass(const Symbol& written, const CycleInput& input) {
  Remedies remedies;
  const PodClaims claims = PodClaims::Of(input.pod, input.cluster, input.allocated_by);
  for (const PodClaims::Use& use : claims.uses) {
    if (std::ranges::none_of(use.spec->requests, [&](const std::vector<Request>& alternatives) {
          return std::ranges::count(alternatives, written, &Request::device_class) > 0;
        }))
      continue;
    for (const Symbol& meant : NearNames(written, Kind::kDeviceClass, {}, input.cluster)) {
      const auto edit = [written, meant](ClaimSpec& spec) {
        for (std::vector<Request>& alternatives : spec.requests) {
          for (Request& request : alternatives)
            request.device_class = request.device_class == written ? meant : request.device_class;
        }
      };
      remedies.push_back(EditClaim(use, input,
                                   fmt::format("change the class {} to {}", written, meant),
                                   Effort::kTypo, edit));
    }
  }
  return remedies;
}

// For the pod's entries that have `name` in the field `written`.
Remedy Rename(Symbol ResourceClaimRef::* written, const Symbol& name, Kind kind,
              const Symbol& meant) {
  const bool is_claim = kind == Kind::kResourceClaim;
  const auto edit = [written, is_claim, meant, name](Pod& pod) {
    for (ResourceClaimRef& ref : pod.resource_claims) {
      if (ref.*written == name)
        ref = {ref.name, is_claim ? meant : Symbol(), is_claim ? Symbol() : meant};
    }
  };
  return EditPod(fmt::format("in resourceClaims, write resourceClaim{}Name: {}",
                             is_claim ? "" : "Template", meant),
                 Effort::kTypo, edit);
}

// Its strings, and its names outside them.
std::vector<std::string_view> WordsIn(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool quoted = text[at] == '"' || text[at] == '\'';
    const size_t start = at + (quoted ? 1 : 0);
    if (quoted) at = std::min(text.find(text[at], start), text.size());
    while (!quoted && at < text.size() && (absl::ascii_isalnum(text[at]) || text[at] == '_')) ++at;
    if (at == start) continue;
    words.push_back(text.substr(start, at - start));
    at -= quoted ? 0 : 1;
  }
  return words;
}

std::set<std::string_view> WordsOf(const Device& device) {
  std::set<std::string_view> words = {device.id.driver.view()};
  for (const auto& [name, type, value] : device.attributes)
    words.insert({name.domain.view(), name.id.view(), value.view()});
  for (const Capacity& capacity : device.capacities) words.insert(capacity.name.id.view());
  return words;
}

bool HoldsAny(const Pod& pod, std::span<const Holder> holders) {
  return std::ranges::any_of(holders, [&](const Holder& holder) {
    return (holder.stored != nullptr && holder.stored->IsReservedFor(pod.uid)) ||
           (pod.devices &&
            std::ranges::count(pod.devices->claims, holder.claim, &PodDevices::Claim::key) > 0);
  });
}

}  // namespace

std::string SourceOf(const PodClaims::Use& use, const CycleInput& input) {
  if (!use.source) return "its extended resources";
  const Object& object = WrittenIn(use, input);
  return fmt::format("ResourceClaim{} {}", object.kind == Kind::kResourceClaim ? "" : "Template",
                     object.key.name);
}

Remedy EditClaim(const PodClaims::Use& use, const CycleInput& input, std::string_view change,
                 Effort effort, std::function<void(ClaimSpec&)> edit) {
  const Object& object = WrittenIn(use, input);
  return {fmt::format("in {}, {}", SourceOf(use, input), change), effort,
          [edit = std::move(edit), kind = object.kind, key = object.key, name = use.name](
              Pod& pod, WhatIf& what_if) {
            const auto respecify = [&](auto& edited) {
              auto spec = std::make_shared<ClaimSpec>(*edited.spec);
              edit(*spec);
              edited.spec = std::move(spec);
            };
            if (kind == Kind::kResourceClaim) {
              what_if.Edit<ResourceClaim>(key, respecify);
              return;
            }
            what_if.Edit<ResourceClaimTemplate>(key, respecify);
            pod.generated_claims.Erase(name);
          }};
}

Remedy EditRequest(const Allocator::Slot& slot, const CycleInput& input, std::string_view change,
                   Effort effort, std::function<void(Request&)> edit) {
  return EditClaim(*slot.use, input, change, effort,
                   [edit = std::move(edit), name = slot.request->name](ClaimSpec& spec) {
                     for (std::vector<Request>& alternatives : spec.requests) {
                       const auto found = std::ranges::find(alternatives, name, &Request::name);
                       if (found != alternatives.end()) edit(*found);
                     }
                   });
}

Remedies CorrectName(const PodClaims::Error& error, const CycleInput& input) {
  using Fault = PodClaims::Error::Fault;
  if (error.fault == Fault::kNoClass) return CorrectClass(error.name, input);
  Remedies remedies;
  if (error.fault != Fault::kNoClaim && error.fault != Fault::kNoTemplate) return remedies;
  const auto written =
      error.fault == Fault::kNoClaim ? &ResourceClaimRef::claim : &ResourceClaimRef::claim_template;
  for (const Kind kind : {Kind::kResourceClaim, Kind::kResourceClaimTemplate}) {
    std::vector<Symbol> names = NearNames(error.name, kind, input.pod.key.ns, input.cluster);
    // The name may be right, and under the wrong field.
    if (input.cluster.Get(kind, {input.pod.key.ns, error.name})) names = {error.name};
    for (const Symbol& meant : names) remedies.push_back(Rename(written, error.name, kind, meant));
  }
  return remedies;
}

Remedies ChangeSelector(const Allocator::Slot& slot, const Selector& selector, const Device& device,
                        const CycleInput& input) {
  const Symbol& expression = selector.expression();
  const std::string_view text = expression.view();
  const auto replace = [&](std::string_view change, Effort effort,
                           const std::shared_ptr<const Selector>& with) {
    return EditRequest(slot, input, change, effort, [expression, with](Request& request) {
      std::erase_if(request.selectors.all, [&](auto& s) { return s->expression() == expression; });
      if (with) request.selectors.all.push_back(with);
    });
  };
  Remedies remedies;
  const std::set<std::string_view> known = WordsOf(device);
  for (const std::string_view word : WordsIn(text)) {
    const auto meant =
        std::ranges::find_if(known, [&](std::string_view each) { return IsNearMiss(word, each); });
    if (known.contains(word) || meant == known.end()) continue;
    std::string corrected(text);
    corrected.replace(word.data() - text.data(), word.size(), *meant);
    remedies.push_back(
        replace(fmt::format("change {} to {} in the selector", Quoted(word), Quoted(*meant)),
                Effort::kTypo, selector.Rewritten(corrected)));
  }
  remedies.push_back(replace(fmt::format("remove the selector `{}`", selector.Abridged()),
                             Effort::kGiveUp, nullptr));
  return remedies;
}

Remedies MoveHolders(std::span<const Holder> holders, const NodeInfo& node,
                     const CycleInput& input) {
  constexpr size_t kMaxProposed = 3;
  Remedies moves;
  for (const PodPtr& pod : node.pods()) {
    if (moves.size() < kMaxProposed && HoldsAny(*pod, holders) && MayMove(*pod, input.pod))
      moves.push_back(MoveAway(*pod, node));
  }
  return moves;
}

}  // namespace berth::dra
