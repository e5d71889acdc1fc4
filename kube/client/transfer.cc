#include "kube/client/transfer.h"

#include <arpa/inet.h>

#include <cstring>

#include "base/clock.h"
#include "base/text.h"
#include "kube/client/protobuf.h"

namespace berth {
namespace {

std::string UrlPart(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return "";
  const std::unique_ptr<char, CurlDeleter<curl_free>> owned(text);
  return text;
}

bool IsLoopbackHost(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && host.starts_with("127."));
}

// As kubectl has it: the environment's proxy is not for loopback, and a SOCKS proxy resolves names.
std::optional<std::string> ProxyOf(std::string proxy, const std::string& host) {
  if (proxy.empty() && !IsLoopbackHost(host)) return std::nullopt;
  if (proxy.starts_with("socks5://")) proxy.insert(proxy.find(':'), "h");
  return proxy;
}

}  // namespace

absl::StatusOr<CurlTarget> CurlTarget::Of(Connection connection) {
  const std::unique_ptr<CURLU, CurlDeleter<curl_url_cleanup>> url(curl_url());
  if (curl_url_set(url.get(), CURLUPART_URL, connection.server.c_str(), 0) != CURLUE_OK ||
      !UrlPart(url.get(), CURLUPART_SCHEME).starts_with("http")) {
    return Invalid("server: {} is not an http or https URL", Quoted(connection.server));
  }
  const std::string host = UrlPart(url.get(), CURLUPART_HOST);
  CurlTarget target{.url = connection.server, .proxy = ProxyOf(connection.proxy, host)};
  if (!connection.tls_server_name.empty()) {
    target.connect_to = fmt::format("::{}:", host);
    curl_url_set(url.get(), CURLUPART_HOST, connection.tls_server_name.c_str(), 0);
    target.url = UrlPart(url.get(), CURLUPART_URL);
    if (target.url.ends_with('/')) target.url.pop_back();
  }
  target.connection = std::move(connection);
  return target;
}

void Transfer::SetPem(CURLoption option, const std::string& pem) {
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
  if (!pem.empty()) Set(option, &blob);
}

void Transfer::SetConnection() {
  const Connection& connection = target_.connection;
  const bool http2 = sharing_ == Sharing::kMultiplexed && target_.url.starts_with("https:");
  Set(CURLOPT_NOSIGNAL, 1L);
  Set(CURLOPT_HTTP_VERSION, long{http2 ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_1_1});
  // Or each would open a connection before the first has shown that it can be shared.
  Set(CURLOPT_PIPEWAIT, http2 ? 1L : 0L);
  Set(CURLOPT_CONNECTTIMEOUT, 10L);
  Set(CURLOPT_TCP_KEEPALIVE, 1L);
  if (sharing_ == Sharing::kOwnConnection) Set(CURLOPT_BUFFERSIZE, 1L << 17);
  if (!target_.connect_to.empty()) {
    connect_to_.reset(curl_slist_append(nullptr, target_.connect_to.c_str()));
    Set(CURLOPT_CONNECT_TO, connect_to_.get());
  }
  if (target_.proxy) {
    Set(CURLOPT_PROXY, target_.proxy->c_str());
    Set(CURLOPT_NOPROXY, "");
  }
  if (connection.skip_verification) {
    Set(CURLOPT_SSL_VERIFYPEER, 0L);
    Set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
  if (!connection.certificate_authority.empty()) Set(CURLOPT_CAPATH, nullptr);
  SetPem(CURLOPT_CAINFO_BLOB, connection.certificate_authority);
  SetPem(CURLOPT_SSLCERT_BLOB, credentials_->certificate);
  SetPem(CURLOPT_SSLKEY_BLOB, credentials_->key);
}

absl::Status Transfer::SetHeaders() {
  auto fields = target_.connection.impersonation;
  fields.emplace_back("Accept",
                      request_->prefers_protobuf
                          ? fmt::format("{}, {}", protobuf::kContentType, request_->accept)
                          : request_->accept);
  fields.emplace_back("Content-Type", request_->content_type);
  if (!credentials_->token.empty())
    fields.emplace_back("Authorization", "Bearer " + credentials_->token);
  headers_.reset();
  for (const auto& [name, value] : fields) {
    if (value != Printable(value)) return Invalid("the {} header has a control character", name);
    const std::string line = fmt::format("{}: {}", name, value);
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  }
  Set(CURLOPT_HTTPHEADER, headers_.get());
  Set(CURLOPT_USERAGENT, "berth");
  if (!request_->on_line) Set(CURLOPT_ACCEPT_ENCODING, "gzip");
  return absl::OkStatus();
}

absl::Status Transfer::Prepare(const ApiRequest& request, absl::Time deadline) {
  BERTH_ASSIGN_OR_RETURN(credentials_,
                         credential_source_.Get(deadline - SteadyNow(), request.stop));
  const absl::Duration left = deadline - SteadyNow();
  if (left <= absl::ZeroDuration())
    return absl::DeadlineExceededError("timed out before it was sent");
  request_ = &request;
  body_.clear();
  ended_by_reader_ = false;
  malformed_ = absl::OkStatus();
  error_[0] = '\0';
  curl_easy_reset(easy_.get());
  SetConnection();
  Set(CURLOPT_URL, (target_.url + request.path).c_str());
  Set(CURLOPT_PATH_AS_IS, 1L);
  Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  Set(CURLOPT_TIMEOUT_MS, std::max<long>(1, absl::ToInt64Milliseconds(left)));
  Set(CURLOPT_ERRORBUFFER, error_.data());
  Set(CURLOPT_WRITEFUNCTION, &Receive);
  Set(CURLOPT_WRITEDATA, this);
  if (!request.body.empty()) {
    Set(CURLOPT_POSTFIELDS, request.body.data());
    Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  }
  return SetHeaders();
}

int Transfer::Code() const {
  long code = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &code);
  return static_cast<int>(code);
}

size_t Transfer::Receive(char* data, size_t /*one*/, size_t size, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  const size_t searched = transfer.body_.size();
  transfer.body_.append(data, size);
  if (transfer.request_->on_line && transfer.Code() == 200)
    transfer.IsProtobuf() ? transfer.DeliverFrames() : transfer.DeliverLines(searched);
  transfer.heard_at_ = SteadyNow();
  return transfer.ended_by_reader_ ? 0 : size;
}

bool Transfer::IsProtobuf() const {
  char* type = nullptr;
  curl_easy_getinfo(easy_.get(), CURLINFO_CONTENT_TYPE, &type);
  return request_->prefers_protobuf && type != nullptr &&
         std::string_view(type).starts_with(protobuf::kContentType);
}

// Each has its length in the four bytes before it.
void Transfer::DeliverFrames() {
  std::string_view left = body_;
  for (uint32_t length = 0; left.size() >= sizeof length && !ended_by_reader_;) {
    std::memcpy(&length, left.data(), sizeof length);
    length = ntohl(length);
    if (left.size() - sizeof length < length) break;
    const absl::StatusOr<std::string> event =
        protobuf::EventAsJson(left.substr(sizeof length, length));
    malformed_ = event.status();
    ended_by_reader_ = !event.ok() || !request_->on_line(*event);
    left.remove_prefix(sizeof length + length);
  }
  body_.erase(0, body_.size() - left.size());
}

void Transfer::DeliverLines(size_t searched) {
  size_t start = 0;
  for (size_t end = body_.find('\n', searched); end != std::string::npos && !ended_by_reader_;
       end = body_.find('\n', start)) {
    ended_by_reader_ = !request_->on_line(std::string_view(body_).substr(start, end - start));
    start = end + 1;
  }
  body_.erase(0, start);
}

absl::StatusOr<ApiReply> Transfer::Finish(CURLcode result) {
  if (request_->stop.stop_requested()) return absl::CancelledError("stopped");
  if (result != CURLE_OK && !ended_by_reader_) {
    // The details of these two count milliseconds, which would make each retry's message a new one.
    const bool varies = result == CURLE_COULDNT_CONNECT || result == CURLE_OPERATION_TIMEDOUT;
    return absl::UnavailableError(varies || error_[0] == '\0' ? curl_easy_strerror(result)
                                                              : error_.data());
  }
  heard_at_ = SteadyNow();
  if (Code() == 401) credential_source_.Reject(*credentials_);
  BERTH_RETURN_IF_ERROR(malformed_);
  if (IsProtobuf() && (!request_->on_line || Code() != 200)) {
    BERTH_ASSIGN_OR_RETURN(body_, protobuf::ObjectAsJson(body_));
  }
  curl_off_t retry_after = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &retry_after);
  return ApiReply{Code(), std::exchange(body_, {}), absl::Seconds(retry_after)};
}

}  // namespace berth
