#include "federation/reconcile/zones.h"

#include <algorithm>

#include "base/text.h"

namespace berth::federation {

std::vector<std::string> OtherReplicas(std::span<const ZoneUse> members) {
  std::map<Symbol, int64_t> users;
  std::map<Symbol, int64_t> pods;
  for (const ZoneUse& member : members) {
    for (const Symbol& zone : member.share > 0 ? member.zones : std::span<const Symbol>())
      ++users[zone];
    for (const auto& [zone, count] : member.share > 0 ? member.pods : std::map<Symbol, int64_t>())
      pods[zone] += count;
  }
  std::vector<std::string> values(members.size());
  size_t turn = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    const ZoneUse& member = members[i];
    const auto is_shared = [&](const Symbol& zone) { return users[zone] > 1; };
    if (member.share == 0 || std::ranges::none_of(member.zones, is_shared)) continue;
    std::vector<std::string> parts;
    for (size_t n = 0; n < member.zones.size(); ++n) {
      const Symbol& zone = member.zones[(turn + n) % member.zones.size()];
      const auto own = member.pods.find(zone);
      parts.push_back(
          fmt::format("{}={}", zone, pods[zone] - (own != member.pods.end() ? own->second : 0)));
    }
    values[i] = Join(parts, ",");
    turn += member.share;
  }
  return values;
}

}  // namespace berth::federation
