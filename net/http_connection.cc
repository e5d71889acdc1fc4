#include "net/http_connection.h"

#include <absl/strings/ascii.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/clock.h"
#include "net/http_server.h"
#include "net/limits.h"

namespace berth {
namespace {

constexpr absl::Duration kGraceMidRequest = absl::Seconds(2);
// Room for the framing of a chunked body.
constexpr size_t kChunkOverhead = size_t{1} << 20;

bool WouldBlock() { return errno == EAGAIN || errno == EINTR; }

// Wakes the connection's thread. A polite close would leave a peer that is still sending to hang.
void Abort(int socket) {
  const linger reset{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  ::shutdown(socket, SHUT_RDWR);
}

}  // namespace

std::string BodyTooLarge() {
  return fmt::format("the body is over the limit of {} MiB", limits::kBodyBytes >> 20);
}

HttpConnection::HttpConnection(int socket, int stopping, std::unique_ptr<TlsSession> tls,
                               ConnectionLimiter& limiter)
    : socket_(socket),
      stopping_(stopping),
      tls_(std::move(tls)),
      slot_(std::make_unique<ConnectionLimiter::Slot>(limiter, [socket] { Abort(socket); })) {}

HttpConnection::~HttpConnection() {
  slot_.reset();                     // Before the socket's number can be another's.
  deadline_ = absl::InfinitePast();  // Do not wait to send TLS's close_notify.
  if (tls_) Send(tls_->Close());
  ::close(socket_);
}

bool HttpConnection::WaitForPeer(int16_t event, absl::Duration grace) {
  while (true) {
    const absl::Duration left = deadline_ - SteadyNow();
    if (left <= absl::ZeroDuration()) return false;
    std::array<pollfd, 2> watched{{{socket_, event, 0}, {stopping_, POLLIN, 0}}};
    ::poll(watched.data(), stopped_ ? 1 : 2, static_cast<int>(absl::ToInt64Milliseconds(left) + 1));
    if (watched[1].revents != 0) {
      stopped_ = true;
      deadline_ = std::min(deadline_, SteadyNow() + grace);
    }
    if (watched[0].revents != 0) return true;
  }
}

std::string_view HttpConnection::Receive(absl::Duration grace) {
  while (WaitForPeer(POLLIN, grace)) {
    const ssize_t received = ::recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    if (received < 0 && WouldBlock()) continue;
    return {buffer_.data(), static_cast<size_t>(std::max<ssize_t>(received, 0))};
  }
  return {};
}

bool HttpConnection::Send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (!WouldBlock() || !WaitForPeer(POLLOUT, kGraceMidRequest)) {
      return false;
    }
  }
  return true;
}

bool HttpConnection::Fill(absl::Duration grace) {
  if (!tls_) {
    unread_ = Receive(grace);
    return !unread_.empty();
  }
  while (true) {
    const std::optional<std::string_view> plain = tls_->Decrypt(buffer_);
    // The handshake's messages, or the alert that ends it.
    if (!Send(tls_->TakeOutput()) || !plain) return false;
    unread_ = *plain;
    if (!unread_.empty()) return true;
    const std::string_view received = Receive(grace);
    if (received.empty()) return false;
    tls_->Feed(received);
  }
}

bool HttpConnection::BeginRequest() {
  deadline_ = SteadyNow() + limits::kIdle;
  slot_->WaitForPeer();
  if (stopped_ || (unread_.empty() && !Fill(absl::ZeroDuration()))) return false;
  slot_->WaitForPeer();  // Its time at rest is not held against a request.
  if (!slot_->AddBuffered(unread_.size())) return false;
  deadline_ = SteadyNow() + (stopped_ ? kGraceMidRequest : limits::kTransfer);
  budget_ = limits::kHeaderBytes;
  fields_ = 0;
  in_body_ = false;
  return true;
}

void HttpConnection::BeginBody() {
  budget_ = limits::kBodyBytes + kChunkOverhead;
  in_body_ = true;
}

bool HttpConnection::BeginWork(size_t body_bytes) {
  if (body_bytes > limits::kBodyBytes) Reject(413, BodyTooLarge());
  if (!rejected_ && !slot_->StartWork(body_bytes)) Reject(503, "too much is in work; try again");
  return !rejected_;
}

void HttpConnection::Reject(int code, std::string_view error) {
  if (std::exchange(rejected_, true)) return;
  const std::string body = ErrorBody(error);
  reply_ = fmt::format(
      "HTTP/1.1 {} Refused\r\nConnection: close\r\nContent-Length: {}\r\n"
      "Content-Type: application/json; charset=utf-8\r\n\r\n{}",
      code, body.size(), body);
}

ssize_t HttpConnection::read(char* data, size_t size) {
  if (budget_ == 0 && in_body_) Reject(413, BodyTooLarge());
  if (budget_ == 0) {
    Reject(431,
           fmt::format("the headers are over the limit of {} KiB", limits::kHeaderBytes >> 10));
  }
  // What is waiting to be sent here is "100 Continue".
  if (!rejected_ && unread_.empty() &&
      !(Flush() && Fill(kGraceMidRequest) && slot_->AddBuffered(unread_.size()))) {
    Reject(SteadyNow() < deadline_ ? 400 : 408, "the request did not arrive whole");
  }
  if (rejected_) return -1;
  const size_t count = unread_.copy(data, std::min(size, budget_));
  unread_.remove_prefix(count);
  budget_ -= count;
  if (!in_body_) std::for_each_n(data, count, [this](char next) { CheckHead(next); });
  return static_cast<ssize_t>(count);
}

// httplib takes twenty times a short field's size to keep it, and reads Range with a regular
// expression that takes megabytes of stack. Both happen before it asks us anything.
void HttpConnection::CheckHead(char next) {
  constexpr std::string_view kRange = "range:";
  if ((next == '\n' || next == '&') && ++fields_ > limits::kHeaderFields)
    Reject(431, fmt::format("the headers are over the limit of {} fields", limits::kHeaderFields));
  if (next == '\n') line_start_.clear();
  if (next == '\n' || line_start_.size() == kRange.size()) return;
  line_start_ += absl::ascii_tolower(next);
  if (line_start_ == kRange) Reject(416, "parts of a reply are not served");
}

ssize_t HttpConnection::write(const char* data, size_t size) {
  if (!rejected_) reply_.append(data, size);
  return static_cast<ssize_t>(size);
}

bool HttpConnection::Flush() {
  const std::string reply = std::exchange(reply_, {});
  return tls_ ? tls_->Encrypt(reply) && Send(tls_->TakeOutput()) : Send(reply);
}

bool HttpConnection::EndRequest() {
  // After an error there is no telling where the next request starts.
  const bool failed =
      reply_.empty() || reply_.starts_with("HTTP/1.1 4") || reply_.starts_with("HTTP/1.1 5");
  deadline_ = SteadyNow() + (stopped_ ? kGraceMidRequest : limits::kTransfer);
  slot_->WaitForPeer();
  if (!slot_->AddBuffered(reply_.size()) || !Flush()) return false;
  if (failed) Linger();
  return !failed;
}

// Closing with bytes unread resets the connection, and a client that is still sending would see
// that in place of the reply.
void HttpConnection::Linger() {
  deadline_ = SteadyNow() + kGraceMidRequest;
  if (tls_) Send(tls_->Close());
  ::shutdown(socket_, SHUT_WR);
  while (!Receive(absl::ZeroDuration()).empty()) {
  }
}

}  // namespace berth
