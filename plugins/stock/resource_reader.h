#pragma once

#include <utility>

#include "kube/model/resources.h"

namespace berth {

// Reads one resource's amount. Where that lies is worked out once, and not for every node.
class ResourceReader {
 public:
  explicit ResourceReader(Symbol name) : name_(std::move(name)) {
    if (name_ == names::kCpu) field_ = &Resources::cpu;
    if (name_ == names::kMemory) field_ = &Resources::memory;
    if (name_ == names::kPods) field_ = &Resources::pods;
  }

  int64_t operator()(const Resources& amounts) const {
    return field_ != nullptr ? amounts.*field_ : amounts[name_];
  }

 private:
  Symbol name_;
  int64_t Resources::* field_ = nullptr;
};

}  // namespace berth
