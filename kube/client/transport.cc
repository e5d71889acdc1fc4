#include "kube/client/transport.h"

#include <absl/cleanup/cleanup.h>
#include <curl/curl.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "base/clock.h"
#include "base/text.h"
#include "kube/client/credential_source.h"

namespace berth {
namespace {

constexpr size_t kMostIdleChannels = 256;
// A handshake costs both sides more than several requests do. So once this many are under way, the
// next waits a little for one of their connections before it opens its own.
constexpr int kRequestsWithoutWaiting = 8;
constexpr auto kWaitForAChannel = std::chrono::milliseconds(500);

template <auto Free>
struct Freer {
  void operator()(auto* handle) const { Free(handle); }
};

class StringList {
 public:
  void Add(const std::string& line) {
    list_.reset(curl_slist_append(list_.release(), line.c_str()));
  }
  curl_slist* get() const { return list_.get(); }

 private:
  std::unique_ptr<curl_slist, Freer<curl_slist_free_all>> list_;
};

std::string UrlPart(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return "";
  const std::unique_ptr<char, Freer<curl_free>> owned(text);
  return text;
}

// curl checks the certificate against the URL's host, so another TLS name goes into the URL and
// the connection is redirected to the real host.
struct Address {
  std::string url;
  std::string redirect;

  static absl::StatusOr<Address> Of(const Connection& connection) {
    const std::unique_ptr<CURLU, Freer<curl_url_cleanup>> url(curl_url());
    if (curl_url_set(url.get(), CURLUPART_URL, connection.server.c_str(), 0) != CURLUE_OK ||
        !UrlPart(url.get(), CURLUPART_SCHEME).starts_with("http")) {
      return Invalid("server: {} is not an http or https URL", Quoted(connection.server));
    }
    if (connection.tls_server_name.empty()) return Address{connection.server};
    Address address{.redirect = fmt::format("::{}:", UrlPart(url.get(), CURLUPART_HOST))};
    curl_url_set(url.get(), CURLUPART_HOST, connection.tls_server_name.c_str(), 0);
    address.url = UrlPart(url.get(), CURLUPART_URL);
    if (address.url.ends_with('/')) address.url.pop_back();
    return address;
  }
};

// One kept-alive connection, driven by the thread that borrows it. Requests do not share one over
// HTTP/2, so that a stalled socket holds up a single request and is dropped with it.
class Channel {
 public:
  void Configure(const Connection& connection, const Credentials& credentials) {
    curl_easy_reset(easy_.get());
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_PATH_AS_IS, 1L);
    Set(CURLOPT_USERAGENT, "berth");
    Set(CURLOPT_CONNECTTIMEOUT, 10L);
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_BUFFERSIZE, 1L << 17);
    if (!connection.proxy.empty()) {
      Set(CURLOPT_PROXY, connection.proxy.c_str());
      Set(CURLOPT_NOPROXY, "");
    }
    if (connection.skip_verification) {
      Set(CURLOPT_SSL_VERIFYPEER, 0L);
      Set(CURLOPT_SSL_VERIFYHOST, 0L);
    }
    if (!connection.certificate_authority.empty()) Set(CURLOPT_CAPATH, nullptr);
    SetPem(CURLOPT_CAINFO_BLOB, connection.certificate_authority);
    SetPem(CURLOPT_SSLCERT_BLOB, credentials.certificate);
    SetPem(CURLOPT_SSLKEY_BLOB, credentials.key);
  }

  absl::StatusOr<ApiReply> Exchange(const Address& address, const ApiRequest& request,
                                    const StringList& headers, absl::Time deadline) {
    const absl::Duration left = deadline - SteadyNow();
    if (left <= absl::ZeroDuration())
      return absl::DeadlineExceededError("timed out before it was sent");
    StringList redirect;
    if (!address.redirect.empty()) redirect.Add(address.redirect);
    std::array<char, CURL_ERROR_SIZE> error{};
    Receiver receiver{.easy = easy_.get(), .request = &request};
    Set(CURLOPT_URL, (address.url + request.path).c_str());
    Set(CURLOPT_CONNECT_TO, redirect.get());
    Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    Set(CURLOPT_HTTPHEADER, headers.get());
    Set(CURLOPT_TIMEOUT_MS, std::max<long>(1, absl::ToInt64Milliseconds(left)));
    Set(CURLOPT_ERRORBUFFER, error.data());
    Set(CURLOPT_WRITEFUNCTION, &Receiver::Receive);
    Set(CURLOPT_WRITEDATA, &receiver);
    if (!request.on_line) Set(CURLOPT_ACCEPT_ENCODING, "gzip");
    if (!request.body.empty()) Set(CURLOPT_POSTFIELDS, request.body.c_str());

    const CURLcode result = Run(request.stop);
    Set(CURLOPT_ERRORBUFFER, nullptr);
    if (request.stop.stop_requested()) return absl::CancelledError("stopped");
    if (result != CURLE_OK && !receiver.satisfied) {
      return absl::UnavailableError(error[0] != '\0' ? error.data() : curl_easy_strerror(result));
    }
    curl_off_t retry_after = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &retry_after);
    return ApiReply{receiver.Code(), std::move(receiver.body), absl::Seconds(retry_after)};
  }

 private:
  struct Receiver {
    CURL* easy = nullptr;
    const ApiRequest* request = nullptr;
    std::string body;
    bool satisfied = false;

    int Code() const {
      long code = 0;
      curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &code);
      return static_cast<int>(code);
    }

    static size_t Receive(char* data, size_t /*one*/, size_t size, void* self) {
      auto& receiver = *static_cast<Receiver*>(self);
      const size_t searched = receiver.body.size();
      receiver.body.append(data, size);
      if (receiver.request->on_line && receiver.Code() == 200) receiver.DeliverLines(searched);
      return receiver.satisfied ? 0 : size;
    }

    void DeliverLines(size_t searched) {
      size_t start = 0;
      for (size_t end = body.find('\n', searched); end != std::string::npos && !satisfied;
           end = body.find('\n', start)) {
        satisfied = !request->on_line(std::string_view(body).substr(start, end - start));
        start = end + 1;
      }
      body.erase(0, start);
    }
  };

  template <typename Value>
  void Set(CURLoption option, Value value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  void SetPem(CURLoption option, const std::string& pem) {
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) Set(option, &blob);
  }

  // The multi interface is what lets another thread interrupt the wait.
  CURLcode Run(const std::stop_token& stop) {
    CURLM* multi = multi_.get();
    const std::stop_callback wake(stop, [multi] { curl_multi_wakeup(multi); });
    curl_multi_add_handle(multi, easy_.get());
    const absl::Cleanup remove = [&] { curl_multi_remove_handle(multi, easy_.get()); };
    int running = 0;
    // Each step may send, so `stop` is read before it.
    while (!stop.stop_requested() && curl_multi_perform(multi, &running) == CURLM_OK &&
           running > 0) {
      curl_multi_poll(multi, nullptr, 0, 1000, nullptr);
    }
    const CURLMsg* done = curl_multi_info_read(multi, &running);
    return done != nullptr ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
  }

  std::unique_ptr<CURLM, Freer<curl_multi_cleanup>> multi_{curl_multi_init()};
  std::unique_ptr<CURL, Freer<curl_easy_cleanup>> easy_{curl_easy_init()};
};

class CurlTransport final : public Transport {
 public:
  CurlTransport(Connection connection, Address address)
      : connection_(std::move(connection)), address_(std::move(address)) {}

  absl::Status CheckCredentials() { return credentials_.Get().status(); }

  absl::StatusOr<ApiReply> Send(const ApiRequest& request) override {
    const absl::Time deadline = SteadyNow() + request.timeout;
    absl::StatusOr<ApiReply> reply = SendOnce(request, deadline);
    const bool rotated_away = reply.ok() && reply->code == 401;
    return Within(connection_.server,
                  rotated_away ? SendOnce(request, deadline) : std::move(reply));
  }

 private:
  absl::StatusOr<ApiReply> SendOnce(const ApiRequest& request, absl::Time deadline) {
    ASSIGN_OR_RETURN(const auto credentials,
                     credentials_.Get(deadline - SteadyNow(), request.stop));
    StringList headers;
    auto fields = connection_.impersonation;
    fields.emplace_back("Accept", "application/json");
    fields.emplace_back("Content-Type", request.content_type);
    if (!credentials->token.empty())
      fields.emplace_back("Authorization", "Bearer " + credentials->token);
    for (const auto& [name, value] : fields) {
      if (value != Printable(value)) return Invalid("the {} header has a control character", name);
      headers.Add(fmt::format("{}: {}", name, value));
    }

    std::unique_ptr<Channel> channel = Borrow(request);
    channel->Configure(connection_, *credentials);
    absl::StatusOr<ApiReply> reply = channel->Exchange(address_, request, headers, deadline);
    if (reply.ok() && reply->code == 401) credentials_.Reject(*credentials);

    const std::lock_guard lock(mutex_);
    busy_ -= request.on_line ? 0 : 1;
    returned_.notify_one();
    // What broke one connection has probably broken those that sit idle.
    if (absl::IsUnavailable(reply.status())) idle_.clear();
    if (reply.ok() && idle_.size() < kMostIdleChannels) idle_.push_back(std::move(channel));
    return reply;
  }

  std::unique_ptr<Channel> Borrow(const ApiRequest& request) {
    std::unique_lock lock(mutex_);
    if (!request.on_line) {
      const auto patience =
          std::min(kWaitForAChannel, absl::ToChronoMilliseconds(request.timeout / 10));
      returned_.wait_for(lock, patience,
                         [&] { return !idle_.empty() || busy_ < kRequestsWithoutWaiting; });
      ++busy_;
    }
    if (idle_.empty()) return std::make_unique<Channel>();
    std::unique_ptr<Channel> channel = std::move(idle_.back());
    idle_.pop_back();
    return channel;
  }

  const Connection connection_;
  const Address address_;
  CredentialSource credentials_{connection_};
  std::mutex mutex_;
  std::condition_variable returned_;
  int busy_ = 0;  // Requests, but not watches.
  std::vector<std::unique_ptr<Channel>> idle_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> Connect(Connection connection) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  ASSIGN_OR_RETURN(Address address, Address::Of(connection));
  auto transport = std::make_unique<CurlTransport>(std::move(connection), std::move(address));
  RETURN_IF_ERROR(transport->CheckCredentials());
  return transport;
}

}  // namespace berth
