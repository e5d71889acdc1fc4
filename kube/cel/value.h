#pragma once

#include <cstdint>
#include <forward_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kube/model/devices.h"

namespace berth::cel {

enum class Type : uint8_t {
  kDyn,  // Only while checking: an attribute, or anything else whose type is not known yet.
  kError,
  kBool,
  kInt,
  kString,
  kQuantity,
  kVersion,
  kList,
  kOptional,
  kDevice,
  kAttributeDomains,  // device.attributes
  kAttributes,        // device.attributes[DOMAIN]
  kCapacityDomains,
  kCapacities,
};

std::string_view NameOf(Type type);
constexpr bool IsMap(Type type) { return type >= Type::kAttributeDomains; }

// It points into the expression, the device and a Context.
struct Value {
  Type type = Type::kError;
  int64_t number = 0;            // A bool, an int, or a quantity in thousandths.
  std::string_view text;         // A string, a version, an error's message or a map's domain.
  const Value* items = nullptr;  // `number` of them, for a list or an optional.

  static Value Bool(bool value) { return {Type::kBool, value ? 1 : 0}; }
  static Value Int(int64_t value) { return {Type::kInt, value}; }
  static Value String(std::string_view value) { return {Type::kString, 0, value}; }
  static Value Error(std::string_view message) { return {Type::kError, 0, message}; }

  bool failed() const { return type == Type::kError; }
  bool Is(bool value) const { return type == Type::kBool && (number != 0) == value; }
  std::span<const Value> list() const { return {items, static_cast<size_t>(number)}; }
};

// One evaluation: its device, its cost so far, and the storage of the values that it makes.
class Context {
 public:
  // Several hundred times that of a usual selector.
  static constexpr int64_t kMaxCost = 20'000;

  explicit Context(const dra::Device& device) : device_(device) {}

  const dra::Device& device() const { return device_; }
  int64_t cost() const { return cost_; }
  bool gave_up() const { return cost_ > kMaxCost; }
  void Charge(size_t cost) { cost_ += static_cast<int64_t>(cost); }
  // For a value that is beyond what Berth can compute exactly.
  Value GiveUp();

  std::string_view Keep(std::string text) { return strings_.emplace_front(std::move(text)); }
  Value List(std::vector<Value> items, Type type = Type::kList);

  // Of the device or a map. Unset if there is no such key; but an unknown domain is an empty map.
  std::optional<Value> Find(const Value& map, std::string_view key);
  std::vector<Value> KeysOf(const Value& map);

 private:
  const dra::Device& device_;
  int64_t cost_ = 0;
  std::forward_list<std::string> strings_;
  std::forward_list<std::vector<Value>> lists_;
};

}  // namespace berth::cel
