#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "kube/model/pod.h"

// Kubernetes' protobuf encoding, which costs the API server less than JSON. What comes in it is
// turned into JSON with only the fields of proto/kube_core.proto, so that one decoder reads both.
namespace berth::protobuf {

inline constexpr const char* kContentType = "application/vnd.kubernetes.protobuf";

// A Pod, a Node, a list of either, or a Status.
absl::StatusOr<std::string> ObjectAsJson(std::string_view bytes);
// One frame of a watch, without its length.
absl::StatusOr<std::string> EventAsJson(std::string_view frame);

std::string EncodeBinding(const Pod& pod, const Symbol& node, const Labels& annotations);

}  // namespace berth::protobuf
