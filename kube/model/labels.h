#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "kube/model/symbol.h"

namespace berth {

// Labels or annotations, in key order. They are few, so a scan of pointers beats hashing.
class Labels {
 public:
  using Entry = std::pair<Symbol, Symbol>;

  // Null if the key is absent; a label may be present and empty.
  const Symbol* Find(const Symbol& key) const {
    for (const Entry& entry : entries_) {
      if (entry.first == key) return &entry.second;
    }
    return nullptr;
  }
  bool Has(const Symbol& key) const { return Find(key) != nullptr; }
  // Empty if the key is absent.
  const Symbol& operator[](const Symbol& key) const;

  void Set(Symbol key, Symbol value);
  void Erase(const Symbol& key);

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  bool operator==(const Labels&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Labels& labels) {
    return H::combine(std::move(state), labels.entries_);
  }

 private:
  std::vector<Entry> entries_;
};

// Whether `key` is a label key that the API server would accept.
bool IsLabelKey(std::string_view key);

}  // namespace berth
