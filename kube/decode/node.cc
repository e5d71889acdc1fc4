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
  status["images"].ForEach([&](Field image) {
    const int64_t size = DecodeQuantity(image["sizeBytes"]).Units();
    image["names"].ForEach([&](Field name) { node.images.emplace_back(name.Name(), size); });
  });
}

}  // namespace berth
