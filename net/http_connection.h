#pragma once

#include <absl/time/time.h>
#include <httplib.h>

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "net/connection_limiter.h"
#include "net/tls.h"

namespace berth {

// One accepted socket, with the limits that httplib lacks: byte budgets that hold for chunked
// bodies too, a deadline for the whole request, and an end to waiting when the server stops.
// A reply is gathered and sent in one piece.
class HttpConnection final : public httplib::Stream {
 public:
  // Owns `socket`. `stopping` is a descriptor that turns readable when the server stops. `tls` is
  // null for plain HTTP.
  HttpConnection(int socket, int stopping, std::unique_ptr<TlsSession> tls,
                 ConnectionLimiter& limiter);
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection() override;

  // Waits for a first byte. False if there will be none.
  bool BeginRequest();
  void BeginBody();
  // The request is whole. False if it has been rejected instead.
  bool BeginWork(size_t body_bytes);
  // Answers with this error, whatever httplib goes on to write, and reads no more.
  void Reject(int code, std::string_view error);
  // Sends the reply. False if the connection cannot be used again.
  bool EndRequest();

  bool is_readable() const override { return !rejected_; }
  bool is_writable() const override { return true; }
  ssize_t read(char* data, size_t size) override;
  ssize_t write(const char* data, size_t size) override;
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return socket_; }

 private:
  // False once the deadline has passed. When the server stops, that is at most `grace` away.
  bool WaitForPeer(int16_t event, absl::Duration grace);
  // These two move the bytes on the wire, and the next two those of HTTP.
  std::string_view Receive(absl::Duration grace);
  bool Send(std::string_view bytes);
  bool Fill(absl::Duration grace);
  bool Flush();
  void Linger();
  void CheckHead(char next);

  const int socket_;
  const int stopping_;
  const std::unique_ptr<TlsSession> tls_;
  std::unique_ptr<ConnectionLimiter::Slot> slot_;
  bool stopped_ = false;
  absl::Time deadline_;
  size_t budget_ = 0;
  size_t fields_ = 0;
  std::string line_start_;
  bool in_body_ = false;
  bool rejected_ = false;
  std::array<char, 32768> buffer_;
  std::string_view unread_;
  std::string reply_;
};

std::string BodyTooLarge();

}  // namespace berth
