#include "kube/model/symbol.h"

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <mutex>

namespace berth {

struct Symbol::Table {
  std::mutex mutex;
  absl::flat_hash_map<std::string_view, std::unique_ptr<Entry>> entries;
};

// Process-wide and never destroyed, because static Symbols outlive main.
Symbol::Table& Symbol::table() {
  static auto* const kTable = new Table;
  return *kTable;
}

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  Table& all = table();
  const std::lock_guard lock(all.mutex);
  if (const auto found = all.entries.find(text); found != all.entries.end()) {
    entry_ = found->second.get();
    entry_->references.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  auto entry = std::make_unique<Entry>(1, std::string(text));
  entry_ = entry.get();
  all.entries.emplace(entry_->text, std::move(entry));
}

void Symbol::Release() {
  uint32_t count = entry_->references.load(std::memory_order_relaxed);
  while (count > 1) {
    if (entry_->references.compare_exchange_weak(count, count - 1, std::memory_order_acq_rel)) {
      return;
    }
  }
  // The last reference goes under the lock, so that no lookup revives a dying entry.
  Table& all = table();
  const std::lock_guard lock(all.mutex);
  if (entry_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    all.entries.erase(all.entries.find(entry_->text));
  }
}

size_t Symbol::LiveCount() {
  Table& all = table();
  const std::lock_guard lock(all.mutex);
  return all.entries.size();
}

}  // namespace berth
