#include "kube/cel/value.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth::cel {
namespace {

Value ValueOf(const dra::Attribute& attribute) {
  const std::string_view text = attribute.value.view();
  switch (attribute.type) {
    case dra::Attribute::Type::kInt:
      return Value::Int(ParseInt(text).value_or(0));
    case dra::Attribute::Type::kBool:
      return Value::Bool(text == "true");
    case dra::Attribute::Type::kVersion:
      return {Type::kVersion, 0, text};
    default:
      return Value::String(text);
  }
}

std::optional<Value> FieldOf(const dra::Device& device, std::string_view name) {
  if (name == "driver") return Value::String(device.id.driver.view());
  if (name == "attributes") return Value{Type::kAttributeDomains};
  if (name == "capacity") return Value{Type::kCapacityDomains};
  if (name == "allowMultipleAllocations") return Value::Bool(device.shareable);
  return std::nullopt;
}

}  // namespace

std::string_view NameOf(Type type) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"dyn", "error", "bool", "int", "string", "quantity",
                                       "semver", "list", "optional", "device"});
  return IsMap(type) ? "map" : kNames[static_cast<size_t>(type)];
}

Value Context::GiveUp() {
  Charge(kMaxCost);
  return Value::Error("it is too costly");
}

Value Context::List(std::vector<Value> items, Type type) {
  Charge(items.size());
  const std::vector<Value>& kept = lists_.emplace_front(std::move(items));
  return {type, std::ssize(kept), {}, kept.data()};
}

std::optional<Value> Context::Find(const Value& map, std::string_view key) {
  const auto is_it = [&](const auto& entry) {
    return entry.name.id == key && entry.name.domain == map.text;
  };
  if (map.type == Type::kDevice) return FieldOf(device_, key);
  if (map.type == Type::kAttributeDomains) return Value{Type::kAttributes, 0, key};
  if (map.type == Type::kCapacityDomains) return Value{Type::kCapacities, 0, key};
  Charge(1);
  if (map.type == Type::kAttributes) {
    const auto found = std::ranges::find_if(device_.attributes, is_it);
    return found != device_.attributes.end() ? std::optional(ValueOf(*found)) : std::nullopt;
  }
  const auto found = std::ranges::find_if(device_.capacities, is_it);
  if (found == device_.capacities.end()) return std::nullopt;
  return found->value == kMaxAmount ? GiveUp() : Value{Type::kQuantity, found->value};
}

std::vector<Value> Context::KeysOf(const Value& map) {
  const bool domains = map.type == Type::kAttributeDomains || map.type == Type::kCapacityDomains;
  std::vector<Value> keys;
  const auto add = [&](const auto& entries) {
    Charge(entries.size());
    for (const auto& entry : entries) {
      const std::string_view key = (domains ? entry.name.domain : entry.name.id).view();
      if (domains ? std::ranges::count(keys, key, &Value::text) == 0
                  : entry.name.domain == map.text)
        keys.push_back(Value::String(key));
    }
  };
  map.type <= Type::kAttributes ? add(device_.attributes) : add(device_.capacities);
  return keys;
}

}  // namespace berth::cel
