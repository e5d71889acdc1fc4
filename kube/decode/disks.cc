#include "kube/decode/disks.h"

#include <array>

namespace berth {
namespace {

using Sharing = InlineDisk::Sharing;

struct DiskType {
  std::string_view field;
  std::string_view id_field;
  Sharing sharing;  // When it is mounted read-only.
  std::string_view provisioner;
  std::string_view csi_driver;
};

constexpr std::array<DiskType, 7> kDiskTypes = {{
    {"awsElasticBlockStore", "volumeID", Sharing::kNever, "kubernetes.io/aws-ebs",
     "ebs.csi.aws.com"},
    {"azureDisk", "diskURI", Sharing::kUnchecked, "kubernetes.io/azure-disk", "disk.csi.azure.com"},
    {"cinder", "volumeID", Sharing::kUnchecked, "kubernetes.io/cinder", "cinder.csi.openstack.org"},
    {"gcePersistentDisk", "pdName", Sharing::kWithReaders, "kubernetes.io/gce-pd",
     "pd.csi.storage.gke.io"},
    {"iscsi", "iqn", Sharing::kWithReaders},
    {"portworxVolume", "volumeID", Sharing::kUnchecked, "kubernetes.io/portworx-volume",
     "pxd.portworx.com"},
    {"rbd", "image", Sharing::kWithReaders},
}};

void AddDisk(const DiskType& type, const Field& source, std::vector<InlineDisk>& disks) {
  const bool writes = type.sharing == Sharing::kWithReaders && !source["readOnly"].Bool();
  InlineDisk disk{Symbol(type.field), Symbol(source[type.id_field].Text()), Symbol(type.csi_driver),
                  writes ? Sharing::kNever : type.sharing};
  if (type.field != "rbd") {
    disks.push_back(std::move(disk));
    return;
  }
  // Two images are the same if they have a monitor in common, so each monitor counts as a disk.
  const std::string_view pool = source["pool"].present() ? source["pool"].String() : "rbd";
  source["monitors"].ForEach([&](Field monitor) {
    disks.push_back(disk);
    disks.back().id = Symbol(fmt::format("{}/{}/{}", monitor.String(), pool, disk.id));
  });
}

}  // namespace

void DecodeInlineDisks(const Field& source, std::vector<InlineDisk>& disks) {
  source.ForEachMember([&](std::string_view key, Field value) {
    for (const DiskType& type : kDiskTypes) {
      if (type.field == key && value.present()) AddDisk(type, value, disks);
    }
  });
}

std::string_view CsiDriverFor(std::string_view provisioner) {
  for (const DiskType& type : kDiskTypes) {
    if (type.provisioner == provisioner) return type.csi_driver;
  }
  return provisioner;
}

}  // namespace berth
