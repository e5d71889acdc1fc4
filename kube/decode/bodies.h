#pragma once

#include "kube/decode/json.h"
#include "kube/model/node.h"
#include "kube/model/pod.h"
#include "kube/model/storage.h"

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

}  // namespace berth
