#pragma once

#include <memory>
#include <stop_token>

#include "engine/configured_inputs.h"
#include "kube/client/transport.h"

namespace berth {

// The answer of /api/v1/query to a question that was asked at `time`. Its key is not set.
absl::StatusOr<std::shared_ptr<Samples>> DecodeQueryReply(const ApiReply& reply, absl::Time time);

// Asks instant queries. Use it from one thread at a time.
class PrometheusClient {
 public:
  explicit PrometheusClient(PrometheusSettings settings) : settings_(std::move(settings)) {}

  absl::StatusOr<std::shared_ptr<const Samples>> Ask(const Query& query,
                                                     const std::stop_token& stop = {});

 private:
  const PrometheusSettings settings_;
  std::unique_ptr<Transport> transport_;  // Null until the credentials have been read.
};

}  // namespace berth
