#pragma once

#include <fmt/format.h>

#include <atomic>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace berth {

// An interned string: one pointer, compared and hashed by address. Its text is freed with the last
// Symbol that holds it, so churn does not grow memory. Making one takes a lock; do it outside loops
// over nodes. Symbols may be made, copied and dropped on any thread.
class Symbol {
 public:
  Symbol() = default;
  explicit Symbol(std::string_view text);
  Symbol(const Symbol& other) noexcept : entry_(other.entry_) {
    if (entry_ != nullptr) entry_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Symbol(Symbol&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Symbol() {
    if (entry_ != nullptr) Release();
  }

  bool empty() const { return entry_ == nullptr; }
  std::string_view view() const { return empty() ? std::string_view() : entry_->text; }
  std::string str() const { return std::string(view()); }

  bool operator==(const Symbol& other) const = default;
  bool operator==(std::string_view text) const { return view() == text; }
  // By text, so that sorted output is the same in every run.
  std::strong_ordering operator<=>(const Symbol& other) const { return view() <=> other.view(); }

  template <typename H>
  friend H AbslHashValue(H state, const Symbol& symbol) {
    return H::combine(std::move(state), symbol.entry_);
  }

  // How many distinct strings are alive in the process.
  static size_t LiveCount();

 private:
  struct Entry {
    std::atomic<uint32_t> references;
    std::string text;
  };
  struct Table;

  static Table& table();
  void Release();

  Entry* entry_ = nullptr;
};

}  // namespace berth

template <>
struct fmt::formatter<berth::Symbol> : fmt::formatter<fmt::string_view> {
  template <typename Context>
  auto format(const berth::Symbol& symbol, Context& context) const {
    return fmt::formatter<fmt::string_view>::format(symbol.view(), context);
  }
};
