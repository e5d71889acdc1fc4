#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <string>

#include "kube/client/transport.h"
#include "kube/decode/kinds.h"

namespace berth::federation {

// An object or a list, with the document that it lives in. What is nested too deep is read as null,
// far below any field that a command reads.
class Fetched {
 public:
  static absl::StatusOr<Fetched> Parse(std::string_view json);

  const Field& root() const { return root_; }
  Field operator[](std::string_view key) const { return root_[key]; }

 private:
  std::unique_ptr<Document> document_ = std::make_unique<Document>();
  Field root_;
};

// A hub or a member, for commands that make a few requests and end. Thread-safe.
class ApiServer {
 public:
  // `name` starts every error. `timeout` is for each request.
  static absl::StatusOr<ApiServer> Open(std::string name, Connection connection,
                                        absl::Duration timeout = absl::Seconds(15));

  // The UID of its kube-system namespace, which outlasts a change of address.
  absl::StatusOr<std::string> Id() const;

  absl::StatusOr<Fetched> Get(const ApiKind& kind, const ObjectKey& key) const;
  // With no namespace, in all of them.
  absl::Status List(const ApiKind& kind, const Symbol& ns, std::string_view selector,
                    absl::FunctionRef<void(const Field&)> visit) const;
  // Server-side, taking the fields from any other manager.
  absl::StatusOr<Fetched> Apply(const ApiKind& kind, const ObjectKey& key, std::string json) const;
  // A JSON merge patch.
  absl::StatusOr<Fetched> Patch(const ApiKind& kind, const ObjectKey& key, std::string json) const;
  // Returns whether there was one. With a `version`, fails as Aborted if it has changed since.
  absl::StatusOr<bool> Delete(const ApiKind& kind, const ObjectKey& key,
                              std::string_view version = "") const;
  absl::StatusOr<Fetched> Send(ApiRequest request) const;

 private:
  std::string name_;
  std::unique_ptr<Transport> transport_;
  absl::Duration timeout_;
};

}  // namespace berth::federation
