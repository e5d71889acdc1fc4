#include "extender/claim_json.h"

#include <algorithm>
#include <array>
#include <random>

namespace berth {
namespace {

using nlohmann::json;

json JsonOf(const Field& field) { return json::parse(field.ToJson()); }

std::string NewUuid() {
  std::random_device random;
  return fmt::format("{:08x}-{:04x}-4{:03x}-8{:03x}-{:04x}{:08x}", random(), random() & 0xffff,
                     random() & 0xfff, random() & 0xfff, random() & 0xffff, random());
}

std::string QuantityText(int64_t milli) {
  constexpr int64_t kMebi = int64_t{1000} << 20;
  return milli % kMebi == 0 ? fmt::format("{}Mi", milli / kMebi) : fmt::format("{}m", milli);
}

json RequirementsJson(const std::vector<Requirement>& requirements) {
  constexpr std::array kOperators = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  json list = json::array();
  for (const auto& [key, op, values] : requirements) {
    json& each = list.emplace_back(
        json{{"key", key.view()}, {"operator", kOperators[static_cast<size_t>(op)]}});
    for (const Symbol& value : values) each["values"].push_back(value.view());
  }
  return list;
}

// The `exactly` or the subrequest of that name, as it was written.
Field RequestIn(const Field& spec, const dra::Request& wanted) {
  Field found;
  spec["devices"]["requests"].ForEach([&](Field request) {
    if (wanted.parent != request["name"].String()) return;
    found = request["exactly"];
    request["firstAvailable"].ForEach([&](Field each) {
      if (wanted.name == fmt::format("{}/{}", wanted.parent, each["name"].String())) found = each;
    });
  });
  return found;
}

json ResultJson(const dra::AllocatedDevice& device, const Field& request) {
  json result = {{"request", device.request.view()},
                 {"driver", device.id.driver.view()},
                 {"pool", device.id.pool.view()},
                 {"device", device.id.name.view()}};
  if (device.admin_access) result["adminAccess"] = true;
  // The controller that evicts for device taints reads them here.
  if (request["tolerations"].present()) result["tolerations"] = JsonOf(request["tolerations"]);
  if (device.shared) result["shareID"] = NewUuid();
  for (const auto& [name, amount] : device.consumed)
    result["consumedCapacity"][name.str()] = QuantityText(amount);
  return result;
}

// The classes' first, which the claim's then override.
json ConfigJson(const std::vector<const dra::Request*>& chosen, const Field& spec,
                const Engine::DevicesToWrite& booked) {
  json config = json::array();
  std::map<Symbol, json> requests_by_class;
  for (const dra::Request* request : chosen)
    requests_by_class[request->device_class].push_back(request->name.view());
  for (const auto& [name, requests] : requests_by_class) {
    const auto found = booked.classes.find(name);
    if (found == booked.classes.end()) continue;
    for (const std::string& entry : found->second->config)
      config.emplace_back(json::parse(entry))
          .update({{"source", "FromClass"}, {"requests", requests}});
  }
  spec["devices"]["config"].ForEach([&](Field entry) {
    dra::Constraint scope;
    entry["requests"].ForEach([&](Field name) { scope.requests.push_back(name.Name()); });
    if (scope.requests.empty() ||
        std::ranges::any_of(chosen, [&](const dra::Request* each) { return scope.Covers(*each); }))
      config.emplace_back(JsonOf(entry))["source"] = "FromClaim";
  });
  return config;
}

}  // namespace

json AllocationJson(const dra::PodDevices::Claim& claim, const Field& spec,
                    const Engine::DevicesToWrite& booked) {
  json results = json::array();
  std::vector<const dra::Request*> chosen;
  for (const std::vector<dra::Request>& alternatives : claim.spec->requests) {
    for (const dra::Request& request : alternatives) {
      const size_t before = results.size();
      for (const dra::AllocatedDevice& device : claim.allocation->devices) {
        if (device.request == request.name)
          results.push_back(ResultJson(device, RequestIn(spec, request)));
      }
      if (results.size() > before) chosen.push_back(&request);
    }
  }
  json allocation = {
      {"devices", {{"results", results}, {"config", ConfigJson(chosen, spec, booked)}}}};
  for (const NodeSelectorTerm& term : claim.allocation->nodes.value_or(NodeSelector()).terms) {
    allocation["nodeSelector"]["nodeSelectorTerms"].push_back(
        {{"matchExpressions", RequirementsJson(term.labels.requirements)},
         {"matchFields", RequirementsJson(term.names)}});
  }
  return allocation;
}

json ExtendedClaimJson(const dra::PodDevices::Claim& claim, const Pod& pod) {
  constexpr size_t kMaxPrefix = 200;
  json requests = json::array();
  for (const std::vector<dra::Request>& each : claim.spec->requests) {
    requests.push_back(
        {{"name", each[0].name.view()},
         {"exactly",
          {{"deviceClassName", each[0].device_class.view()}, {"count", each[0].count}}}});
  }
  const json owner = {{"apiVersion", "v1"},
                      {"kind", "Pod"},
                      {"name", pod.key.name.view()},
                      {"uid", pod.uid.view()},
                      {"controller", true}};
  return {{"apiVersion", "resource.k8s.io/v1"},
          {"kind", "ResourceClaim"},
          {"metadata",
           {{"generateName", pod.key.name.str().substr(0, kMaxPrefix) + "-extended-resources-"},
            {"annotations", {{names::kExtendedResourceClaim.view(), "true"}}},
            {"ownerReferences", json::array({owner})}}},
          {"spec", {{"devices", {{"requests", requests}}}}}};
}

json ExtendedStatusJson(const dra::PodDevices::Claim& claim, const Symbol& name,
                        const Field& spec) {
  std::vector<Field> containers = spec["initContainers"].Items();
  spec["containers"].ForEach([&](Field container) { containers.push_back(container); });
  json status = {{"resourceClaimName", name.view()}};
  for (const auto& [container, resource, request] : claim.mappings) {
    if (container >= std::ssize(containers)) continue;
    status["requestMappings"].push_back({{"containerName", containers[container]["name"].String()},
                                         {"resourceName", resource.view()},
                                         {"requestName", request.view()}});
  }
  return status;
}

}  // namespace berth
