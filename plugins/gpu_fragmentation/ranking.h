#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace berth::fragmentation {

// Keys by weight, kept in order so that the heaviest few are read without visiting the rest.
template <typename Key>
class Ranking {
 public:
  // Returns the key's new weight. At 0 the key is forgotten.
  int64_t Add(const Key& key, int64_t change) {
    int64_t& stored = weights_[key];
    order_.erase({-stored, key});
    const int64_t weight = stored += change;
    if (weight == 0) {
      weights_.erase(key);
    } else {
      order_.emplace(-weight, key);
    }
    return weight;
  }

  // Calls visit(key, weight), heaviest first and equals in key order.
  template <typename Visit>
  void ForHeaviest(size_t count, Visit visit) const {
    for (auto entry = order_.begin(); entry != order_.end() && count > 0; ++entry, --count)
      visit(entry->second, -entry->first);
  }

 private:
  std::map<Key, int64_t> weights_;
  std::set<std::pair<int64_t, Key>> order_;
};

}  // namespace berth::fragmentation
