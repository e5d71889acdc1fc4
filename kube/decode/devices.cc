// The kinds of resource.k8s.io, in v1 and the two betas before it.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/cel/selector.h"
#include "kube/cel/semver.h"
#include "kube/decode/bodies.h"
#include "kube/decode/common.h"

namespace berth {
namespace {

int64_t DecodeInt64(const Field& field, int64_t absent) {
  if (!field.present()) return absent;
  const std::optional<int64_t> number = ParseInt(field.CanonicalText());
  if (!number) field.Fail("must be an integer");
  return number.value_or(absent);
}

int64_t DecodeMilli(const Field& field) { return DecodeQuantity(field).Milli(); }

dra::Amounts DecodeAmounts(const Field& map) {
  dra::Amounts amounts;
  map.ForEachMember([&](std::string_view name, Field value) {
    amounts.emplace_back(Symbol(name), DecodeMilli(value));
  });
  return amounts;
}

dra::Attribute DecodeAttribute(dra::QualifiedName name, const Field& field) {
  using Type = dra::Attribute::Type;
  if (field["int"].present())
    return {std::move(name), Type::kInt, Symbol(std::to_string(DecodeInt64(field["int"], 0)))};
  if (field["bool"].present())
    return {std::move(name), Type::kBool, Symbol(field["bool"].Bool() ? "true" : "false")};
  if (const Field version = field["version"]; version.present()) {
    if (!cel::Semver::Parse(version.Text())) version.Fail("must be a version such as 1.2.0");
    return {std::move(name), Type::kVersion, Symbol(version.Text())};
  }
  if (!field["string"].present()) field.Fail("must have a string, an int, a bool or a version");
  return {std::move(name), Type::kString, Symbol(field["string"].Text())};
}

dra::Capacity DecodeCapacity(std::string_view name, const Symbol& driver, const Field& field) {
  dra::Capacity capacity{Symbol(name), dra::QualifiedName::Parse(name, driver),
                         DecodeMilli(field.Require("value"))};
  const Field policy = field["requestPolicy"];
  if (policy["default"].present()) capacity.by_default = DecodeMilli(policy["default"]);
  const Field range = policy["validRange"];
  capacity.min = DecodeMilli(range["min"]);
  if (range["max"].present()) capacity.max = DecodeMilli(range["max"]);
  capacity.step = DecodeMilli(range["step"]);
  capacity.valid_values = DecodeList(policy["validValues"], DecodeMilli);
  std::ranges::sort(capacity.valid_values);
  return capacity;
}

std::vector<dra::Counter> DecodeCounters(const Field& sets, std::string_view name_key) {
  std::vector<dra::Counter> counters;
  sets.ForEach([&](Field set) {
    set["counters"].ForEachMember([&](std::string_view name, Field counter) {
      counters.push_back(
          {set.Require(name_key).Name(), Symbol(name), DecodeMilli(counter["value"])});
    });
  });
  return counters;
}

// Kubernetes has consumers treat an effect that they do not know as None.
std::optional<Taint> DecodeDeviceTaint(const Field& field) {
  const std::string_view effect = field["effect"].String();
  if (effect != "NoSchedule" && effect != "NoExecute") return std::nullopt;
  return DecodeTaint(field);
}

dra::DeviceReach DecodeReach(const Field& field) {
  return {field["nodeName"].Name(), DecodeNodeSelector(field["nodeSelector"]),
          field["allNodes"].Bool()};
}

dra::Device DecodeDevice(const Field& item, const Field& spec, const dra::ResourceSlice& slice) {
  const Field field = item["basic"].present() ? item["basic"] : item;
  dra::Device device{.id = {slice.driver, slice.pool, item.Require("name").Name()},
                     .reach = DecodeReach(spec["perDeviceNodeSelection"].Bool() ? field : spec),
                     .consumes = DecodeCounters(field["consumesCounters"], "counterSet"),
                     .shareable = field["allowMultipleAllocations"].Bool(),
                     .binds_to_node = field["bindsToNode"].Bool(),
                     .has_binding_conditions = field["bindingConditions"].ListSize() > 0};
  field["attributes"].ForEachMember([&](std::string_view name, Field value) {
    device.attributes.push_back(
        DecodeAttribute(dra::QualifiedName::Parse(name, slice.driver), value));
  });
  field["capacity"].ForEachMember([&](std::string_view name, Field value) {
    device.capacities.push_back(DecodeCapacity(name, slice.driver, value));
  });
  field["taints"].ForEach([&](Field each) {
    if (const std::optional<Taint> taint = DecodeDeviceTaint(each)) device.taints.push_back(*taint);
  });
  return device;
}

dra::Selectors DecodeSelectors(const Field& list) {
  return {DecodeList(list, [](const Field& selector) {
    return cel::Compile(selector.Require("cel").Require("expression").Text());
  })};
}

// To pass over them would give a pod fewer devices, or others, than it was written to get.
void RefuseKeys(const Field& field, std::initializer_list<std::string_view> keys,
                std::string_view why) {
  for (const std::string_view key : keys) {
    if (field[key].present()) field[key].Fail(why);
  }
}

dra::Request DecodeRequest(const Field& field, const Symbol& name, const Symbol& parent) {
  RefuseKeys(field, {"selector", "cel"}, "belongs in the list `selectors`");
  dra::Request request{
      .name = name,
      .parent = parent,
      .device_class = field.Require("deviceClassName").Name(),
      .selectors = DecodeSelectors(field["selectors"]),
      .count = field["count"].Int(1),
      .all = field["allocationMode"].OneOf({{"ExactCount", false}, {"All", true}}, false),
      .admin_access = field["adminAccess"].Bool(),
      .capacity = DecodeAmounts(field["capacity"]["requests"])};
  if (request.count < 0) field["count"].Fail("must be above 0");
  if (request.all && field["count"].Int() != 0) field["count"].Fail("must not be set with All");
  request.count = std::max<int64_t>(request.count, 1);
  field["tolerations"].ForEach([&](Field each) {
    if (each["effect"].String() != "None") request.tolerations.push_back(DecodeToleration(each));
  });
  return request;
}

std::vector<dra::Request> DecodeAlternatives(const Field& field, bool is_v1beta1) {
  const Symbol name = field.Require("name").Name();
  if (!is_v1beta1) {
    RefuseKeys(field,
               {"deviceClassName", "count", "allocationMode", "selectors", "adminAccess",
                "tolerations", "capacity"},
               "belongs under `exactly`, from v1beta2 on");
  }
  if (field["firstAvailable"].ListSize() == 0)
    return {DecodeRequest(is_v1beta1 ? field : field.Require("exactly"), name, name)};
  return DecodeList(field["firstAvailable"], [&](const Field& each) {
    return DecodeRequest(each, Symbol(fmt::format("{}/{}", name, each.Require("name").String())),
                         name);
  });
}

dra::Constraint DecodeConstraint(const Field& field, const std::set<Symbol>& requests) {
  const bool distinct = field["distinctAttribute"].present();
  const Field name = field.Require(distinct ? "distinctAttribute" : "matchAttribute");
  if (name.String().find('/') == std::string_view::npos) name.Fail("must be DOMAIN/NAME");
  field["requests"].ForEach([&](Field each) {
    if (!requests.contains(each.Name())) each.Fail("must name one of the claim's requests");
  });
  return {dra::QualifiedName::Parse(name.String(), {}), distinct, DecodeNames(field["requests"])};
}

dra::ClaimSpecPtr DecodeClaimSpec(const Field& object, const Field& spec) {
  constexpr size_t kMaxRequests = 32;
  const std::string_view version = object["apiVersion"].String();
  if (version.find("/v1alpha") != std::string_view::npos)
    object["apiVersion"].Fail("is no longer served; write the claim for resource.k8s.io/v1");
  RefuseKeys(spec, {"requests", "constraints"}, "belongs under `devices`");
  const Field devices = spec["devices"];
  if (devices["requests"].ListSize() > kMaxRequests)
    devices["requests"].Fail(fmt::format("must have at most {} items", kMaxRequests));
  auto decoded = std::make_shared<dra::ClaimSpec>();
  std::set<Symbol> names;
  devices["requests"].ForEach([&](Field each) {
    if (!names.insert(each["name"].Name()).second) each["name"].Fail("is that of another request");
    decoded->requests.push_back(DecodeAlternatives(each, version.ends_with("/v1beta1")));
    for (const dra::Request& request : decoded->requests.back()) names.insert(request.name);
  });
  decoded->constraints =
      DecodeList(devices["constraints"], [&](auto& f) { return DecodeConstraint(f, names); });
  return decoded;
}

dra::AllocatedDevice DecodeResult(const Field& field) {
  return {field["request"].Name(),
          {field["driver"].Name(), field["pool"].Name(), field["device"].Name()},
          field["adminAccess"].Bool(),
          field["shareID"].present(),
          DecodeAmounts(field["consumedCapacity"])};
}

}  // namespace

void DecodeBody(const Field& object, dra::DeviceClass& device_class) {
  const Field spec = object["spec"];
  device_class.selectors = DecodeSelectors(spec["selectors"]);
  device_class.extended_resource = spec["extendedResourceName"].Name();
  device_class.config = DecodeList(spec["config"], [](const Field& f) { return f.ToJson(); });
}

void DecodeBody(const Field& object, dra::ResourceSlice& slice) {
  const Field spec = object.Require("spec");
  slice.driver = spec.Require("driver").Name();
  slice.pool = spec.Require("pool").Require("name").Name();
  slice.generation = DecodeInt64(spec["pool"]["generation"], 0);
  slice.slice_count = DecodeInt64(spec["pool"]["resourceSliceCount"], 1);
  slice.node = spec["nodeName"].Name();
  slice.counters = DecodeCounters(spec["sharedCounters"], "name");
  slice.devices =
      DecodeList(spec["devices"], [&](const Field& f) { return DecodeDevice(f, spec, slice); });
}

void DecodeBody(const Field& object, dra::ResourceClaim& claim) {
  claim.spec = DecodeClaimSpec(object, object["spec"]);
  const Field status = object["status"];
  if (const Field allocation = status["allocation"]; allocation.present()) {
    claim.allocation = std::make_shared<dra::Allocation>(
        dra::Allocation{DecodeList(allocation["devices"]["results"], DecodeResult),
                        DecodeNodeSelector(allocation["nodeSelector"])});
  }
  claim.consumers = DecodeList(status["reservedFor"], [&](const Field& each) {
    const Symbol name = each["name"].Name();
    // As for a pod that is written without one.
    const Symbol uid = each["uid"].present() ? each["uid"].Name()
                                             : Symbol(ObjectKey{claim.key.ns, name}.ToString());
    return Owner{each["resource"].Name(), name, uid};
  });
}

void DecodeBody(const Field& object, dra::ResourceClaimTemplate& claim_template) {
  claim_template.spec = DecodeClaimSpec(object, object.Require("spec").Require("spec"));
}

// Its deviceClassName and selectors, which only 1.33 and 1.34 have, are taken to match.
void DecodeBody(const Field& object, dra::DeviceTaintRule& rule) {
  if (const Field selector = object["spec"]["deviceSelector"]; selector.present())
    rule.selector = {selector["driver"].Name(), selector["pool"].Name(), selector["device"].Name()};
  rule.taint = DecodeDeviceTaint(object["spec"]["taint"]);
}

}  // namespace berth
