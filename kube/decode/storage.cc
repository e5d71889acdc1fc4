#include <algorithm>

#include "kube/decode/bodies.h"
#include "kube/decode/common.h"
#include "kube/decode/disks.h"

namespace berth {
namespace {

uint8_t DecodeAccessModes(const Field& list) {
  uint8_t modes = 0;
  list.ForEach([&](Field mode) {
    modes |= mode.OneOf({{"ReadWriteOnce", kReadWriteOnce},
                         {"ReadOnlyMany", kReadOnlyMany},
                         {"ReadWriteMany", kReadWriteMany},
                         {"ReadWriteOncePod", kReadWriteOncePod}},
                        kReadWriteOnce);
  });
  return modes;
}

bool IsBlockMode(const Field& spec) {
  return spec["volumeMode"].OneOf({{"Filesystem", false}, {"Block", true}}, false);
}

// The old annotation still outranks the field.
Field ClassField(const Field& object) {
  const Field annotated =
      object["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"];
  return annotated.present() ? annotated : object["spec"]["storageClassName"];
}

std::optional<int64_t> DecodeOptionalBytes(const Field& field) {
  if (!field.present()) return std::nullopt;
  return DecodeQuantity(field).Units();
}

NodeSelectorTerm DecodeTopologyTerm(const Field& term) {
  return {.labels = {DecodeList(term["matchLabelExpressions"], [](const Field& expression) {
            return Requirement{.key = expression.Require("key").Name(),
                               .values = DecodeNames(expression["values"])};
          })}};
}

}  // namespace

void DecodeBody(const Field& object, Claim& claim) {
  const Field spec = object["spec"];
  if (const Field name = ClassField(object); name.present()) claim.storage_class = name.Name();
  claim.bytes = DecodeQuantity(spec["resources"]["requests"]["storage"]).Units();
  claim.access_modes = DecodeAccessModes(spec["accessModes"]);
  claim.block = IsBlockMode(spec);
  claim.selector = DecodeLabelSelector(spec["selector"]);
  claim.volume = spec["volumeName"].Name();
  claim.selected_node =
      object["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].Name();
  const std::string_view phase = object["status"]["phase"].String();
  claim.pending = phase == "Pending";
  claim.lost = phase == "Lost";
  claim.binding = claim.pending && !claim.volume.empty() &&
                  !object["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"].present();
}

void DecodeBody(const Field& object, Volume& volume) {
  const Field spec = object["spec"];
  volume.storage_class = ClassField(object).Name();
  volume.bytes = DecodeQuantity(spec["capacity"]["storage"]).Units();
  volume.access_modes = DecodeAccessModes(spec["accessModes"]);
  volume.block = IsBlockMode(spec);
  const std::string_view phase = object["status"]["phase"].String();
  volume.available = phase == "Available" || phase.empty();  // A manifest has no status yet.
  volume.released = phase == "Released";
  if (!volume.unreadable.empty()) volume.available = false;
  const Field claim = spec["claimRef"];
  volume.claim = {claim["namespace"].Name(), claim["name"].Name()};
  volume.claim_uid = claim["uid"].Name();
  volume.node_affinity = DecodeNodeSelector(spec["nodeAffinity"]["required"]);
  volume.host_path = spec["hostPath"].present();
  volume.csi_driver = spec["csi"]["driver"].Name();
  volume.csi_handle = spec["csi"]["volumeHandle"].Name();
  std::vector<InlineDisk> disks;
  DecodeInlineDisks(spec, disks);
  volume.in_tree = !disks.empty();
  if (volume.in_tree)
    std::tie(volume.csi_driver, volume.csi_handle) = std::tie(disks[0].csi_driver, disks[0].id);
}

void DecodeBody(const Field& object, StorageClass& storage_class) {
  storage_class.provisioner = object["provisioner"].Name();
  storage_class.csi_driver = Symbol(CsiDriverFor(storage_class.provisioner.view()));
  storage_class.waits_for_consumer = object["volumeBindingMode"].OneOf(
      {{"Immediate", false}, {"WaitForFirstConsumer", true}}, false);
  const Field annotations = object["metadata"]["annotations"];
  storage_class.is_default =
      annotations["storageclass.kubernetes.io/is-default-class"].Text() == "true" ||
      annotations["storageclass.beta.kubernetes.io/is-default-class"].Text() == "true";
  if (const Field terms = object["allowedTopologies"]; terms.ListSize() > 0) {
    storage_class.allowed_topologies = NodeSelector{DecodeList(terms, DecodeTopologyTerm)};
  }
}

void DecodeBody(const Field& object, CsiDriver& driver) {
  driver.publishes_capacity = object["spec"]["storageCapacity"].Bool();
  driver.required_on_node = object["spec"]["preventPodSchedulingIfMissing"].Bool();
  const Field attach = object["spec"]["attachRequired"];
  driver.attach_required = !attach.present() || attach.Bool();
}

void DecodeBody(const Field& object, StorageCapacity& capacity) {
  capacity.storage_class = object["storageClassName"].Name();
  // An unreadable one offers its room to no node.
  if (capacity.unreadable.empty()) capacity.topology = DecodeLabelSelector(object["nodeTopology"]);
  capacity.free_bytes = DecodeOptionalBytes(object["capacity"]);
  capacity.largest_volume = DecodeOptionalBytes(object["maximumVolumeSize"]);
  // Only the managed fields say when an object was last written.
  capacity.written = capacity.created;
  object["metadata"]["managedFields"].ForEach([&](Field manager) {
    capacity.written = std::max(capacity.written, manager["time"].Time());
  });
}

void DecodeBody(const Field& object, VolumeReplica& replica) {
  const Field spec = object["spec"];
  replica.volume_handle = spec["volumeName"].Name();
  replica.node = spec["nodeID"].Name();
  // Longhorn sets healthyAt once a rebuild is done. A detached volume's replicas are "stopped".
  replica.healthy = !spec["healthyAt"].String().empty() && spec["failedAt"].String().empty() &&
                    object["status"]["currentState"].String() != "error" && !replica.deleting;
}

void DecodeBody(const Field& object, CsiNode& node) {
  node.drivers = DecodeList(object["spec"]["drivers"], [](const Field& field) {
    CsiNode::Driver driver{.name = field["name"].Name(),
                           .topology_keys = DecodeNames(field["topologyKeys"])};
    if (const Field count = field["allocatable"]["count"]; count.present())
      driver.most_volumes = count.Int();
    return driver;
  });
}

void DecodeBody(const Field& object, VolumeAttachment& attachment) {
  const Field spec = object["spec"];
  attachment.driver = spec["attacher"].Name();
  attachment.node = spec["nodeName"].Name();
  attachment.volume = spec["source"]["persistentVolumeName"].Name();
}

}  // namespace berth
