#pragma once

#include <string_view>
#include <vector>

#include "kube/decode/document.h"
#include "kube/model/pod_rules.h"

// The volume types that were built into Kubernetes before CSI.
namespace berth {

// Adds the disk, if any, that a pod's volume or a PersistentVolume's spec names.
void DecodeInlineDisks(const Field& source, std::vector<InlineDisk>& disks);

// The CSI driver that has taken over a built-in provisioner; any other name as it is.
std::string_view CsiDriverFor(std::string_view provisioner);

}  // namespace berth
