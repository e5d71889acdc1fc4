#pragma once

#include <string_view>

namespace berth {

// Whether ResourceQuota's admission refused an object. It gives no reason or cause of its own, in
// a Status or in a ReplicaFailure condition, so its fixed wording is all that there is to go by.
inline bool IsQuotaMessage(std::string_view message) {
  return message.find(" is forbidden: exceeded quota: ") != std::string_view::npos ||
         message.find(" is forbidden: failed quota: ") != std::string_view::npos;
}

}  // namespace berth
