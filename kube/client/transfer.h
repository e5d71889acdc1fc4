#pragma once

#include <curl/curl.h>

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "kube/client/credential_source.h"
#include "kube/client/transport.h"

// The parts of a Transport that its single requests and its multiplexed ones share.
namespace berth {

template <auto Free>
struct CurlDeleter {
  void operator()(auto* handle) const { Free(handle); }
};
// It owns the connections of the transfers that are added to it.
using CurlMulti = std::unique_ptr<CURLM, CurlDeleter<curl_multi_cleanup>>;

// A Connection in curl's terms.
struct CurlTarget {
  Connection connection;
  // curl checks the certificate against the URL's host, so another TLS name goes into `url`, and
  // `connect_to` leads to the real host.
  std::string url;
  std::string connect_to;
  std::optional<std::string> proxy;  // Empty for none; unset for that of the environment.

  static absl::StatusOr<CurlTarget> Of(Connection connection);
};

// One request at a time, on a curl handle that is reused.
class Transfer {
 public:
  enum class Sharing : uint8_t { kOwnConnection, kMultiplexed };

  Transfer(const CurlTarget& target, CredentialSource& credentials, Sharing sharing)
      : target_(target), credential_source_(credentials), sharing_(sharing) {}

  // Waits for credentials if it must. `request` has to last until Finish.
  absl::Status Prepare(const ApiRequest& request, absl::Time deadline);
  CURL* handle() const { return easy_.get(); }
  // After a 401 the credentials are renewed, so the request is worth one more try.
  absl::StatusOr<ApiReply> Finish(CURLcode result);
  // When bytes of a reply last came.
  absl::Time heard_at() const { return heard_at_; }

 private:
  using CurlList = std::unique_ptr<curl_slist, CurlDeleter<curl_slist_free_all>>;

  template <typename Value>
  void Set(CURLoption option, Value value) {
    curl_easy_setopt(easy_.get(), option, value);
  }
  void SetPem(CURLoption option, const std::string& pem);
  void SetConnection();
  absl::Status SetHeaders();
  int Code() const;
  static size_t Receive(char* data, size_t one, size_t size, void* self);
  bool IsProtobuf() const;
  void DeliverLines(size_t searched);
  void DeliverFrames();

  const CurlTarget& target_;
  CredentialSource& credential_source_;
  const Sharing sharing_;
  CurlList headers_;
  CurlList connect_to_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURL, CurlDeleter<curl_easy_cleanup>> easy_{curl_easy_init()};
  const ApiRequest* request_ = nullptr;
  std::shared_ptr<const Credentials> credentials_;
  std::string body_;
  bool ended_by_reader_ = false;
  absl::Status malformed_;  // A frame was.
  absl::Time heard_at_ = absl::InfinitePast();
};

// Transport::Run.
void Multiplex(const CurlTarget& target, CredentialSource& credentials,
               std::span<RequestLoop* const> loops, const std::stop_token& stop);

}  // namespace berth
