#include "kube/model/labels.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace berth {
namespace {

bool IsWord(std::string_view text, size_t longest, std::string_view punctuation) {
  if (text.empty() || text.size() > longest) return false;
  if (!absl::ascii_isalnum(text.front()) || !absl::ascii_isalnum(text.back())) return false;
  return std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(c) || punctuation.find(c) != std::string_view::npos;
  });
}

}  // namespace

const Symbol& Labels::operator[](const Symbol& key) const {
  static const Symbol kAbsent;
  const Symbol* value = Find(key);
  return value != nullptr ? *value : kAbsent;
}

void Labels::Set(Symbol key, Symbol value) {
  const auto at = std::ranges::lower_bound(entries_, key, {}, &Entry::first);
  if (at != entries_.end() && at->first == key) {
    at->second = std::move(value);
  } else {
    entries_.emplace(at, std::move(key), std::move(value));
  }
}

void Labels::Erase(const Symbol& key) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.first == key; });
}

bool IsLabelKey(std::string_view key) {
  if (const size_t slash = key.find('/'); slash != std::string_view::npos) {
    const std::string_view prefix = key.substr(0, slash);
    if (!IsWord(prefix, 253, "-.") || std::ranges::any_of(prefix, absl::ascii_isupper))
      return false;
    key.remove_prefix(slash + 1);
  }
  return IsWord(key, 63, "-_.");
}

}  // namespace berth
