#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/configured_inputs.h"
#include "kube/client/client.h"

namespace berth {

// The results of the plugins' watches and queries at one moment: from files, and for what those
// lack, from one read of a live cluster.
class OfflineInputs {
 public:
  explicit OfflineInputs(ConfiguredInputs inputs);

  // Takes any object of a file. It keeps those that are watched, and the two kinds that Save
  // writes. Errors are left in the object's document.
  void Read(std::string_view api_version, std::string_view kind, const Field& object,
            std::string_view default_namespace = "default");

  // Call it after Read, as the files outrank the cluster. `listed` sees each object that a watch
  // gets.
  using Listed = std::function<void(const Watch&, const Field& object)>;
  void Fetch(const Client& client, const Listed& listed = {});

  // For the cluster's state.
  std::vector<ObjectPtr> Results() const;
  // For a snapshot, as JSON: the samples, and which watches failed.
  std::vector<std::string> Save() const;
  // Why some have no result.
  std::vector<std::string> Failures() const;

 private:
  void ReadSamples(const Field& object);

  const ConfiguredInputs inputs_;
  std::map<ObjectKey, WatchedObjects> watched_;
  std::map<ObjectKey, absl::StatusOr<std::shared_ptr<const Samples>>> samples_;
};

}  // namespace berth
