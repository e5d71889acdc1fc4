#pragma once

#include <algorithm>
#include <future>
#include <iterator>
#include <string>
#include <vector>

#include "federation/members/registration.h"

namespace berth::federation {

struct MemberQuery {
  Symbol ns;  // Empty for all.
  std::string name;
  std::string selector;
  std::string cluster;                        // Empty for all.
  absl::Duration timeout = absl::Seconds(5);  // For each of a member's answers.

  ListOptions AsListOptions() const {
    return {ns, selector, name.empty() ? "" : "metadata.name=" + name};
  }
};

template <typename Item>
struct FromMembers {
  std::vector<Item> items;  // By cluster, then as its API server lists them.
  std::vector<std::pair<Symbol, absl::Status>> missing;
};

// Asks all the members at once, with the hub's credentials. `ask` takes a member's name and client,
// and returns its items.
template <typename Item, typename Ask>
absl::StatusOr<FromMembers<Item>> AskMembers(const Client& hub, const MemberQuery& query, Ask ask) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<Registration> registrations, ListRegistrations(hub));
  if (!query.cluster.empty() && FindRegistration(registrations, query.cluster) == nullptr)
    return NoSuchMember(registrations, query.cluster);
  using Answer = absl::StatusOr<std::vector<Item>>;
  std::vector<std::pair<Symbol, std::future<Answer>>> asked;
  for (const Registration& member : registrations) {
    if (!query.cluster.empty() && member.name != query.cluster) continue;
    asked.emplace_back(member.name, std::async(std::launch::async, [&]() -> Answer {
                         BERTH_ASSIGN_OR_RETURN(const Client client,
                                                OpenMember(hub, member.name, query.timeout));
                         return ask(member.name, client);
                       }));
  }
  FromMembers<Item> all;
  for (auto& [name, answer] : asked) {
    if (Answer items = answer.get(); items.ok()) {
      std::ranges::move(*items, std::back_inserter(all.items));
    } else {
      all.missing.emplace_back(name, items.status());
    }
  }
  // What every member calls a bad request, such as a malformed selector, is the user's mistake.
  const auto refused = std::ranges::count_if(
      all.missing, [](const auto& member) { return absl::IsFailedPrecondition(member.second); });
  if (refused > 0 && refused == std::ssize(asked)) return all.missing.front().second;
  return all;
}

}  // namespace berth::federation
