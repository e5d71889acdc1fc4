#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "kube/client/api_error.h"
#include "kube/client/list.h"
#include "kube/client/paths.h"
#include "kube/client/transport.h"

namespace berth {

enum class PatchType : uint8_t {
  kMerge,
  kStrategic,
  kJson,
  kApply  // Server-side, taking the fields from any other manager.
};

struct WriteOptions {
  std::string_view subresource;
  std::string_view field_manager;
  bool dry_run = false;
};

// Every request to an API server goes through this. An ApiKind needs only its group, version and
// resource. Errors are those of StatusOfReply, or Unavailable, DeadlineExceeded or Cancelled if no
// answer came. Copies share their connections. Thread-safe.
class Client {
 public:
  // Fails if the credentials cannot be had, but does not contact the server. `name`, if there is
  // one, starts every error.
  static absl::StatusOr<Client> Open(Connection connection, std::string name = "");
  // The transport must outlive it.
  explicit Client(Transport& transport) : transport_(&transport, [](Transport*) {}) {}

  // The timeout is for each request, and covers its retries while the server is busy.
  Client WithTimeout(absl::Duration timeout) const;
  Client WithStop(std::stop_token stop) const;

  // In what these return, anything nested deeper than kMaxNesting is null.
  absl::StatusOr<Document> Get(const ApiKind& kind, const ObjectKey& key) const;
  absl::Status List(const ApiKind& kind, const ListOptions& options,
                    ListPager::Visitor visit) const;
  // `key` has a name only for a subresource.
  absl::StatusOr<Document> Create(const ApiKind& kind, const ObjectKey& key, std::string json,
                                  const WriteOptions& options = {}) const;
  absl::StatusOr<Document> Update(const ApiKind& kind, const ObjectKey& key,
                                  std::string json) const;
  absl::StatusOr<Document> Patch(const ApiKind& kind, const ObjectKey& key, PatchType type,
                                 std::string json, const WriteOptions& options = {}) const;
  // `json` is a DeleteOptions, or empty.
  absl::StatusOr<Document> Delete(const ApiKind& kind, const ObjectKey& key, std::string json = "",
                                  const WriteOptions& options = {}) const;

  template <typename T>
  absl::StatusOr<std::shared_ptr<const T>> Get(const ObjectKey& key) const {
    BERTH_ASSIGN_OR_RETURN(const Document reply, Get(ApiKindOf(T::kKind), key));
    const std::shared_ptr<Object> object = DecodeFromServer(ApiKindOf(T::kKind), reply.root());
    if (object->key.name.empty()) return Invalid("{}", object->unreadable);
    return std::static_pointer_cast<const T>(object);
  }

  // The same in Kubernetes' protobuf encoding, but for the reply to the update.
  absl::StatusOr<std::string> GetProtobuf(const ApiKind& kind, const ObjectKey& key) const;
  absl::StatusOr<Document> UpdateProtobuf(const ApiKind& kind, const ObjectKey& key,
                                          std::string bytes) const;
  // For a subresource that is answered with a Status.
  absl::Status CreateProtobuf(const ApiKind& kind, const ObjectKey& key, std::string bytes,
                              const WriteOptions& options) const;

  // Any other path, such as /readyz.
  absl::StatusOr<std::string> GetText(std::string path) const;
  absl::StatusOr<Document> GetJson(std::string path) const;

  // "v1.34.3"
  absl::StatusOr<std::string> ServerVersion() const;
  // The UID of the kube-system namespace, which outlasts a change of address.
  absl::StatusOr<std::string> ClusterId() const;
  // The resources and subresources that it serves in the kind's group and version.
  absl::StatusOr<std::set<std::string>> Discover(const ApiKind& kind) const;

  Transport& transport() const { return *transport_; }

 private:
  Client(std::shared_ptr<Transport> transport, std::string name)
      : transport_(std::move(transport)), name_(std::move(name)) {}

  absl::StatusOr<std::string> Call(ApiRequest request) const;
  absl::StatusOr<Document> CallForJson(ApiRequest request) const;
  absl::Status Named(const absl::Status& status) const;

  std::shared_ptr<Transport> transport_;
  std::string name_;
  absl::Duration timeout_ = ApiRequest().timeout;
  std::stop_token stop_;
};

}  // namespace berth
