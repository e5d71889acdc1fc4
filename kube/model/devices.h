#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kube/model/object.h"
#include "kube/model/pod_rules.h"
#include "kube/model/selector.h"

// The objects of Dynamic Resource Allocation. Capacities and counters are in thousandths.
namespace berth::dra {

struct DeviceId {
  Symbol driver;
  Symbol pool;
  Symbol name;

  std::string ToString() const { return fmt::format("{}/{}/{}", driver, pool, name); }
  auto operator<=>(const DeviceId&) const = default;
};

// A name without a domain is in that of the device's driver.
struct QualifiedName {
  Symbol domain;
  Symbol id;

  static QualifiedName Parse(std::string_view text, const Symbol& driver);
  std::string ToString() const { return fmt::format("{}/{}", domain, id); }
  bool operator==(const QualifiedName&) const = default;
};

struct Attribute {
  enum class Type : uint8_t { kString, kInt, kBool, kVersion };

  QualifiedName name;
  Type type = Type::kString;
  Symbol value;  // As text.

  bool HasValueOf(const Attribute& other) const {
    return type == other.type && value == other.value;
  }
};

// By a capacity's name as the device spells it, which is how requests must.
using Amounts = std::vector<std::pair<Symbol, int64_t>>;

struct Capacity {
  Symbol spelling;
  QualifiedName name;
  int64_t value = 0;
  // Its requestPolicy.
  std::optional<int64_t> by_default;
  int64_t min = 0;
  int64_t max = kMaxAmount;
  int64_t step = 0;
  std::vector<int64_t> valid_values;

  // What a request consumes, rounded up by the policy. Unset if the policy forbids it.
  std::optional<int64_t> ConsumedBy(const Amounts& asked) const;
};

struct Counter {
  Symbol set;
  Symbol name;
  int64_t value = 0;
};

// The nodes from which a device can be used.
struct DeviceReach {
  Symbol node;
  std::optional<NodeSelector> selector;
  bool all_nodes = false;

  bool Includes(const Node& other) const {
    return all_nodes || node == other.name() ||
           (selector && selector->Matches(other.name(), other.labels));
  }
};

struct Device {
  DeviceId id;
  DeviceReach reach;
  std::vector<Attribute> attributes;
  std::vector<Capacity> capacities;
  std::vector<Counter> consumes;
  std::vector<Taint> taints;  // Those that prevent allocation.
  bool shareable = false;     // allowMultipleAllocations.
  bool binds_to_node = false;
  bool has_binding_conditions = false;

  const Attribute* Find(const QualifiedName& name) const;
};

struct ResourceSlice : ObjectOf<Kind::kResourceSlice> {
  Symbol driver;
  Symbol pool;
  int64_t generation = 0;
  int64_t slice_count = 1;
  Symbol node;  // Set if all its devices are on that one.
  std::vector<Device> devices;
  std::vector<Counter> counters;
};

// A CEL expression about a device.
class Selector {
 public:
  // kUnknown if it is not supported, or too costly.
  enum class Outcome : uint8_t { kFalse, kTrue, kError, kUnknown };
  struct Result {
    Outcome outcome = Outcome::kFalse;
    int64_t cost = 0;
    std::string error;
  };

  virtual ~Selector() = default;

  virtual const Symbol& expression() const = 0;
  // Why Berth cannot evaluate it. Empty if it can.
  virtual const std::string& unsupported() const = 0;
  virtual Result Evaluate(const Device& device) const = 0;
  // The start of the expression, on one line.
  std::string Abridged() const;
  // Another one, for a fix.
  virtual std::shared_ptr<const Selector> Rewritten(std::string_view expression) const = 0;
};

struct Selectors {
  std::vector<std::shared_ptr<const Selector>> all;

  // The result of the first that is not true, with the cost of all that ran.
  Selector::Result Evaluate(const Device& device) const;
  bool operator==(const Selectors& other) const;
};

struct DeviceClass : ObjectOf<Kind::kDeviceClass> {
  Selectors selectors;
  Symbol extended_resource;
  std::vector<std::string> config;  // Each entry's JSON.
};

struct DeviceTaintRule : ObjectOf<Kind::kDeviceTaintRule> {
  std::optional<DeviceId> selector;  // An empty part matches any. Unset matches no device.
  std::optional<Taint> taint;        // Unset if it does not prevent allocation.

  bool Covers(const DeviceId& device) const;
};

// An `exactly`, or one entry of a `firstAvailable`.
struct Request {
  Symbol name;    // "request", or "request/subrequest".
  Symbol parent;  // "request".
  Symbol device_class;
  Selectors selectors;
  int64_t count = 1;
  bool all = false;  // In place of `count`.
  bool admin_access = false;
  std::vector<Toleration> tolerations;
  Amounts capacity;

  bool Tolerates(const Taint& taint) const;
  bool operator==(const Request&) const = default;
};

struct Constraint {
  QualifiedName attribute;
  bool distinct = false;         // Otherwise it is a matchAttribute.
  std::vector<Symbol> requests;  // Empty means all.

  bool Covers(const Request& request) const;
  bool operator==(const Constraint&) const = default;
};

struct ClaimSpec {
  std::vector<std::vector<Request>> requests;  // Each with its alternatives, in order.
  std::vector<Constraint> constraints;

  bool operator==(const ClaimSpec&) const = default;
};

using ClaimSpecPtr = std::shared_ptr<const ClaimSpec>;

struct AllocatedDevice {
  Symbol request;
  DeviceId id;
  bool admin_access = false;
  bool shared = false;  // It takes only `consumed`.
  Amounts consumed;

  bool operator==(const AllocatedDevice& other) const {
    return request == other.request && id == other.id;
  }
};

struct Allocation {
  std::vector<AllocatedDevice> devices;
  std::optional<NodeSelector> nodes;  // Unset means all.

  bool IsAvailableOn(const Node& node) const {
    return !nodes || nodes->Matches(node.name(), node.labels);
  }
};

using AllocationPtr = std::shared_ptr<const Allocation>;

struct ResourceClaim : ObjectOf<Kind::kResourceClaim> {
  static constexpr size_t kMaxDevices = 32;
  static constexpr size_t kMaxConsumers = 256;

  ClaimSpecPtr spec;
  AllocationPtr allocation;
  std::vector<Owner> consumers;  // reservedFor. `kind` is the resource, such as "pods".

  bool IsReservedFor(const Symbol& consumer_uid) const;
  // Whether a scheduler made it for its owner's extended resources.
  bool IsForExtendedResources() const;
};

struct ResourceClaimTemplate : ObjectOf<Kind::kResourceClaimTemplate> {
  ClaimSpecPtr spec;
};

// An entry of a pod's status.extendedResourceClaimStatus.requestMappings.
struct RequestMapping {
  int32_t container = 0;  // Among the init containers and then the others.
  Symbol resource;
  Symbol request;
};

// The devices of one pod's claims, as a scheduling cycle chose or found them.
struct PodDevices {
  struct Claim {
    ObjectKey key;  // Made up, if no such claim exists yet.
    ClaimSpecPtr spec;
    AllocationPtr allocation;
    std::vector<RequestMapping> mappings;  // Only for the claim of its extended resources.
  };

  Symbol pod;  // Its UID. A copy of the pod under another holds none of them.
  std::vector<Claim> claims;
};

using PodDevicesPtr = std::shared_ptr<const PodDevices>;

}  // namespace berth::dra
