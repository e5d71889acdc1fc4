#include "base/text.h"
#include "kube/decode/bodies.h"
#include "kube/decode/common.h"

namespace berth {

void DecodeBody(const Field& object, Node& node) {
  const Field spec = object["spec"];
  node.unschedulable = spec["unschedulable"].Bool();
  node.taints = DecodeList(spec["taints"], DecodeTaint);

  const Field status = object["status"];
  status["conditions"].ForEach([&](Field condition) {
    if (condition["type"].String() == "Ready")
      node.not_ready = !EqualsIgnoringCase(condition["status"].Text(), "true");
  });
  const Field allocatable = status["allocatable"];
  node.allocatable =
      Resources::From(DecodeQuantities(allocatable.present() ? allocatable : status["capacity"]));
  node.capacity = Resources::From(DecodeQuantities(status["capacity"]));
  status["addresses"].ForEach([&](Field each) {
    if (Symbol address = each["address"].Name(); !address.empty())
      node.addresses.push_back(std::move(address));
  });
  node.declared_features = DecodeNames(status["declaredFeatures"]);
  const std::vector<std::string_view> version =
      Split(status["nodeInfo"]["kubeletVersion"].String(), ".");
  if (version.size() > 1)
    node.kubelet_minor = static_cast<int32_t>(ParseInt(version[1]).value_or(0));
  status["images"].ForEach([&](Field image) {
    const int64_t size = DecodeQuantity(image["sizeBytes"]).Units();
    image["names"].ForEach([&](Field name) { node.images.emplace_back(name.Name(), size); });
  });
}

}  // namespace berth
