#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "engine/extender_types.h"

// How the engine words its refusals.
namespace berth {

// "Berth SOURCE: reason"
std::string ReasonText(std::string_view source, std::string_view reason);

// A node in `reserved` that might do after evictions is given the reason that is there.
void AddFailures(std::span<const Cycle::Refusal> refused,
                 const absl::flat_hash_map<Symbol, std::string>& reserved, FilterResult& result);
// As unresolvable, with the whole text given.
void AddFailures(std::span<const Symbol> nodes, std::string text, FilterResult& result);

// Passes `node` if it is on offer. Otherwise all fail, with `refusal` if that is not empty.
FilterResult PassOnly(const Symbol& node, std::span<const Symbol> offered, std::string refusal);

template <typename... Args>
absl::Status Refuse(fmt::format_string<Args...> format, Args&&... args) {
  return absl::FailedPreconditionError(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace berth
