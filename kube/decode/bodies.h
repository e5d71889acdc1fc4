#pragma once

#include "kube/decode/document.h"
#include "kube/model/devices.h"
#include "kube/model/node.h"
#include "kube/model/pod.h"
#include "kube/model/policies.h"
#include "kube/model/storage.h"
#include "kube/model/workload.h"

// Each fills in all of an object but its metadata, which is decoded first.
namespace berth {

void DecodeBody(const Field& object, Pod& pod);
void DecodeBody(const Field& object, Node& node);
void DecodeBody(const Field& object, Claim& claim);
void DecodeBody(const Field& object, Volume& volume);
void DecodeBody(const Field& object, StorageClass& storage_class);
void DecodeBody(const Field& object, CsiDriver& driver);
void DecodeBody(const Field& object, StorageCapacity& capacity);
void DecodeBody(const Field& object, VolumeReplica& replica);
void DecodeBody(const Field& object, CsiNode& node);
void DecodeBody(const Field& object, VolumeAttachment& attachment);
void DecodeBody(const Field& object, dra::DeviceClass& device_class);
void DecodeBody(const Field& object, dra::ResourceSlice& slice);
void DecodeBody(const Field& object, dra::ResourceClaim& claim);
void DecodeBody(const Field& object, dra::ResourceClaimTemplate& claim_template);
void DecodeBody(const Field& object, dra::DeviceTaintRule& rule);
void DecodeBody(const Field& object, Namespace& ns);
void DecodeBody(const Field& object, Service& service);
void DecodeBody(const Field& object, Workload& workload);
void DecodeBody(const Field& object, DisruptionBudget& budget);
void DecodeBody(const Field& object, PriorityClass& priority_class);
void DecodeBody(const Field& object, LimitRange& range);
void DecodeBody(const Field& object, Quota& quota);
void DecodeBody(const Field& object, RuntimeClass& runtime_class);
void DecodeBody(const Field& object, Autoscaler& autoscaler);

// For Pod::json, which DecodeBody sets only if the pod has no node.
std::shared_ptr<const std::string> JsonOfPod(const Field& object);

}  // namespace berth
