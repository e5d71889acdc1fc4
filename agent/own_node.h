#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <vector>

#include "kube/client/client.h"
#include "kube/model/pod.h"

namespace berth::agent {

// By key. An unset value means that the annotation is to be removed.
using WantedAnnotations = std::map<Symbol, std::optional<std::string>>;

// All that the agent asks of the API server.
class OwnNode {
 public:
  // The two calls at shutdown fit within a pod's usual grace period.
  OwnNode(const Client& client, std::string_view name)
      : client_(client.WithTimeout(absl::Seconds(10))), name_(name) {}

  absl::StatusOr<NodePtr> Get(const std::stop_token& stop) const;
  // Finished ones too.
  absl::StatusOr<std::vector<PodPtr>> Pods(const std::stop_token& stop) const;
  // Writes those that `node` does not have already, in one patch. Returns whether there were any.
  absl::StatusOr<bool> Annotate(const Node& node, const WantedAnnotations& wanted,
                                const std::stop_token& stop) const;

 private:
  const Client client_;
  const Symbol name_;
};

}  // namespace berth::agent
