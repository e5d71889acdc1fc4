#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kube/model/node.h"
#include "kube/model/selector.h"

// Formats the model as kubectl would.
namespace berth {

// "1500m" of CPU, "1.5Gi" of memory, "2" of GPUs.
std::string FormatAmount(const Symbol& resource, int64_t amount);
// Exact where that is short, and otherwise rounded down.
std::string FormatBytes(int64_t bytes);
// The least that is worth asking for: 1Mi of bytes, and one of all else.
int64_t SmallestUsefulAmount(const Symbol& resource);

std::string_view Describe(TaintEffect effect);
std::string Describe(const Taint& taint);              // "key=value:NoSchedule"
std::string Describe(const Requirement& requirement);  // "zone in (a, b)"
std::string Describe(const LabelSelector& selector);
std::string Describe(const NodeSelector& selector);

// "1 node", "2 nodes".
std::string Count(int64_t count, std::string_view noun);

}  // namespace berth
