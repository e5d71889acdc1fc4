#pragma once

#include <map>

#include "federation/policy/lint_field.h"

namespace berth::federation {

// What a set of documents shows of the kinds that Berth does not know, with no API server to ask.
class InputKinds {
 public:
  explicit InputKinds(std::span<const std::shared_ptr<const InputObject>> documents);

  // `kind` is a QualifiedKind. Without a CRD in the input, it goes by the name.
  bool IsClusterScoped(const Symbol& kind) const;
  // For the kind that a KubeFed Federated kind holds. Empty if nothing says.
  std::string ApiVersionOf(std::string_view name) const;

 private:
  struct Custom {
    std::string api_version;
    bool cluster_scoped = false;
  };

  std::map<Symbol, Custom> custom_;
};

}  // namespace berth::federation
