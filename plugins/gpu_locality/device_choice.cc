#include "plugins/gpu_locality/device_choice.h"

#include <algorithm>
#include <numeric>

#include "plugins/gpu_locality/device_links.h"

namespace berth::gpu {
namespace {

using dra::Allocator;
using Devices = std::vector<size_t>;

// Enough for any number of 16 GPUs. Beyond it, a set is grown from each GPU.
constexpr int64_t kMaxSets = 13'000;
// Each costs a search, if a constraint refuses the sets before it.
constexpr size_t kMaxSetsTried = 256;

// One NVLink outweighs the PCIe links to all other GPUs.
int64_t WeightOf(Closeness link) {
  return link >= kNvLink ? 40 + 20 * (link - kNvLink) : int{link};
}

bool HasFewSubsets(size_t size, size_t count) {
  int64_t sets = 1;
  for (size_t i = 0; i < std::min(count, size - count) && sets <= kMaxSets; ++i)
    sets = sets * static_cast<int64_t>(size - i) / static_cast<int64_t>(i + 1);
  return sets <= kMaxSets;
}

void AddOnce(Devices& devices, size_t device) {
  if (std::ranges::count(devices, device) == 0) devices.push_back(device);
}

// The devices of a first fit, sorted by their part in the choice.
class Chooser {
 public:
  Chooser(Allocator& allocator, const dra::PodClaims& claims, const Topology* topology)
      : allocator_(allocator), all_(allocator.devices()), links_(all_, topology) {
    Devices held;
    for (const dra::PodClaims::Use& use : claims.uses) {
      if (use.allocation) AddAllocated(*use.allocation, held);
    }
    Devices chosen;
    for (const auto& [slot, device] : allocator.picks()) {
      if (slot->request->admin_access) continue;
      AddOnce(slot->request->all ? held : chosen, device);
      if (!slot->request->all && std::ranges::count(slots_, slot) == 0) slots_.push_back(slot);
    }
    FindDriver(held, chosen);
    std::ranges::copy_if(held, std::back_inserter(fixed_), [&](size_t d) { return IsGpu(d); });
    count_ = std::ranges::count_if(chosen, [&](size_t d) { return IsGpu(d); });
  }

  std::optional<Closeness> WorstOfAny() {
    Devices gpus = fixed_;
    for (size_t device = 0; device < all_.entries.size(); ++device) {
      if (IsGpu(device) && std::ranges::any_of(slots_, [&](Allocator::Slot* slot) {
            return allocator_.ObstacleTo(*slot, device) >= Allocator::Obstacle::kInUse;
          }))
        AddOnce(gpus, device);
    }
    return has_gpus_ && fixed_.size() + count_ > 1 ? std::optional(links_.WorstWithin(gpus))
                                                   : std::nullopt;
  }

  std::optional<Closeness> Choose() {
    Survey();
    Devices set;
    HasFewSubsets(candidates_.size(), count_) ? RankSubsets(set, 0) : RankGrownSets();
    allocator_.Charge(std::ssize(members_) * std::ssize(companions_) + std::ssize(members_) * 4);
    for (size_t tried = 0; tried < kMaxSetsTried && !ranked_.empty(); ++tried) {
      const auto best = std::ranges::min_element(ranked_);
      const auto members = std::span(members_).subspan(best->first_member, count_);
      if (allocator_.FitWithin(WithCompanions({members.begin(), members.end()}))) break;
      *best = ranked_.back();
      ranked_.pop_back();
    }
    Devices gpus = fixed_;
    for (const auto& [slot, device] : allocator_.picks()) {
      if (IsGpu(device) && !slot->request->admin_access) AddOnce(gpus, device);
    }
    return has_gpus_ && gpus.size() > 1 ? std::optional(links_.WorstWithin(gpus)) : std::nullopt;
  }

 private:
  // Lower is better.
  struct Rank {
    int worst = 0;
    int64_t opened = 0;
    int64_t links = 0;
    int64_t companions = 0;
    int64_t slack = 0;
    int64_t harm = 0;
    size_t first_member = 0;

    auto operator<=>(const Rank&) const = default;
  };

  const dra::Device& At(size_t device) const { return *all_.entries[device].device; }
  bool IsGpu(size_t device) const { return At(device).id.driver == driver_; }

  void AddAllocated(const dra::Allocation& allocation, Devices& held) const {
    for (size_t device = 0; device < all_.entries.size(); ++device) {
      if (std::ranges::any_of(allocation.devices, [&](const dra::AllocatedDevice& each) {
            return each.id == At(device).id && !each.admin_access;
          }))
        AddOnce(held, device);
    }
  }

  // No attribute says which driver has GPUs. Without one, the devices of another are chosen alike.
  void FindDriver(Devices devices, const Devices& chosen) {
    devices.insert(devices.end(), chosen.begin(), chosen.end());
    if (devices.empty()) return;
    const auto driver_of = [&](size_t device) -> const Symbol& { return At(device).id.driver; };
    const auto looks_like_gpu = [&](size_t device) {
      return links_.IsInMatrix(device) ||
             driver_of(device).view().find("gpu") != std::string_view::npos;
    };
    const size_t leading = std::ranges::max(devices, {}, [&](size_t device) {
      return std::pair(looks_like_gpu(device),
                       std::ranges::count(devices, driver_of(device), driver_of));
    });
    driver_ = driver_of(leading);
    has_gpus_ = looks_like_gpu(leading);
  }

  // Partitions of one GPU. Taking one may block the others, so the fullest GPU goes first.
  int64_t HarmToPartition(size_t taken, size_t other) const {
    const dra::NodeDevices::Entry& a = all_.entries[taken];
    const dra::NodeDevices::Entry& b = all_.entries[other];
    if (a.counters.empty() || b.counters.empty() || a.first_counter != b.first_counter ||
        a.device->consumes[0].set != b.device->consumes[0].set)
      return 0;
    for (size_t i = 0; i < a.counters.size(); ++i) {
      const size_t j = std::ranges::find(b.counters, a.counters[i]) - b.counters.begin();
      if (j < b.counters.size() && all_.counters_left[a.first_counter + a.counters[i]] <
                                       a.device->consumes[i].value + b.device->consumes[j].value)
        return 2000;
    }
    return 1000;
  }

  int64_t HarmOf(size_t taken) const {
    int64_t harm = 0;
    for (size_t other = 0; other < all_.entries.size(); ++other) {
      const dra::NodeDevices::Entry& entry = all_.entries[other];
      if (other != taken && IsGpu(other) && entry.sharers == 0 && all_.IsAvailable(entry))
        harm += WeightOf(links_.Between(taken, other)) + HarmToPartition(taken, other);
    }
    return harm;
  }

  // In thousandths of its scarcest capacity. A GPU that can be shared has some, and so is spared.
  int64_t SlackOf(size_t device) const {
    const dra::NodeDevices::Entry& entry = all_.entries[device];
    int64_t least = entry.left.empty() ? 0 : 1000;
    for (size_t i = 0; i < entry.left.size(); ++i) {
      if (const int64_t whole = entry.device->capacities[i].value; whole > 0)
        least = std::min(least, ShareOf(entry.left[i], whole, 1000));
    }
    return least;
  }

  void Survey() {
    harms_.resize(all_.entries.size());
    for (size_t device = 0; device < all_.entries.size(); ++device) {
      if (std::ranges::none_of(slots_, [&](Allocator::Slot* slot) {
            return allocator_.ObstacleTo(*slot, device) == Allocator::Obstacle::kNone;
          }))
        continue;
      (IsGpu(device) ? candidates_ : companions_).push_back(device);
      if (IsGpu(device) && all_.entries[device].sharers == 0) harms_[device] = HarmOf(device);
    }
  }

  // Moves the nearest free companion of each GPU to the front, and returns how near they are.
  int64_t PairCompanions(std::span<const size_t> gpus, Devices& companions) const {
    int64_t nearness = 0;
    Devices unpaired(gpus.begin(), gpus.end());
    for (auto next = companions.begin(); next != companions.end() && !unpaired.empty(); ++next) {
      std::tuple best(-1, unpaired.begin(), next);
      for (auto gpu = unpaired.begin(); gpu != unpaired.end(); ++gpu) {
        for (auto other = next; other != companions.end(); ++other) {
          if (const int link = links_.Between(*gpu, *other); link > std::get<0>(best))
            best = {link, gpu, other};
        }
      }
      const auto [link, gpu, other] = best;
      nearness += link;
      unpaired.erase(gpu);
      std::rotate(next, other, other + 1);
    }
    return nearness;
  }

  Devices WithCompanions(Devices set) const {
    Devices gpus = set;
    gpus.insert(gpus.end(), fixed_.begin(), fixed_.end());
    Devices companions = companions_;
    std::ranges::sort(companions, {}, [&](size_t companion) {
      int nearest = 0;
      for (const size_t gpu : gpus)
        nearest = std::max<int>(nearest, links_.Between(gpu, companion));
      return std::pair(-nearest, companion);
    });
    PairCompanions(gpus, companions);
    set.insert(set.end(), companions.begin(), companions.end());
    return set;
  }

  Rank RankOf(std::span<const size_t> set) const {
    Rank rank{.worst = -kClosest, .first_member = members_.size()};
    for (size_t i = 0; i < set.size(); ++i) {
      for (const std::span<const size_t> others : {set.first(i), std::span<const size_t>(fixed_)}) {
        for (const size_t other : others) {
          const Closeness link = links_.Between(set[i], other);
          rank.worst = std::max(rank.worst, -link);
          rank.links -= WeightOf(link);
        }
      }
      rank.opened += all_.entries[set[i]].sharers == 0 ? 1 : 0;
      rank.slack += SlackOf(set[i]);
      rank.harm += harms_[set[i]];
    }
    if (companions_.empty()) return rank;
    Devices companions = companions_;
    rank.companions = -PairCompanions(set, companions);
    return rank;
  }

  void Keep(const Devices& set) {
    ranked_.push_back(RankOf(set));
    members_.insert(members_.end(), set.begin(), set.end());
  }

  void RankSubsets(Devices& set, size_t from) {
    if (set.size() == count_) {
      Keep(set);
      return;
    }
    for (size_t i = from; i + count_ - set.size() <= candidates_.size(); ++i) {
      set.push_back(candidates_[i]);
      RankSubsets(set, i + 1);
      set.pop_back();
    }
  }

  void RankGrownSets() {
    for (const size_t seed : candidates_) {
      Devices set = candidates_;
      std::ranges::sort(set, {}, [&](size_t other) {
        return std::tuple(other != seed, -links_.Between(seed, other), harms_[other], other);
      });
      set.resize(count_);
      Keep(set);
    }
  }

  Allocator& allocator_;
  const dra::NodeDevices& all_;
  const DeviceLinks links_;
  std::vector<Allocator::Slot*> slots_;  // Those whose devices are being chosen.
  Symbol driver_;                        // Of the GPUs.
  bool has_gpus_ = false;
  size_t count_ = 0;  // How many GPUs are being chosen.
  Devices fixed_;     // The pod's other GPUs.
  Devices candidates_;
  Devices companions_;          // The candidates of other drivers.
  std::vector<int64_t> harms_;  // By device: what taking it does to the free GPUs.
  std::vector<Rank> ranked_;
  Devices members_;  // Of the ranked sets, one after another.
};

}  // namespace

std::optional<Closeness> ChooseDevices(Allocator& allocator, const dra::PodClaims& claims,
                                       const Topology* topology) {
  return Chooser(allocator, claims, topology).Choose();
}

std::optional<Closeness> WorstOfAnyPick(Allocator& allocator, const dra::PodClaims& claims,
                                        const Topology* topology) {
  return Chooser(allocator, claims, topology).WorstOfAny();
}

}  // namespace berth::gpu
