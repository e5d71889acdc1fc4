#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "base/status.h"

namespace berth {

// Paths of PEM files.
struct TlsFiles {
  std::string certificate;  // With its chain.
  std::string key;
  std::string client_authority;  // If set, a client needs a certificate that it signed.
};

// What they hold.
struct TlsPem {
  std::string certificate;
  std::string key;
  std::string client_authority;

  bool operator==(const TlsPem&) const = default;
};

// The server's side of one connection. It touches no socket, so whoever moves its bytes keeps
// control of deadlines and signals.
class TlsSession {
 public:
  explicit TlsSession(SSL_CTX& context);

  // Takes bytes from the peer.
  void Feed(std::string_view bytes);
  // Plain text, put in `buffer`; the handshake is done on the way. Empty if more must be fed, and
  // unset once the session is over.
  std::optional<std::string_view> Decrypt(std::span<char> buffer);
  bool Encrypt(std::string_view plain);
  // What must be sent to the peer after either.
  std::string TakeOutput();
  // Ends the session, and returns the last bytes to send.
  std::string Close();

 private:
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  bool over_ = false;
};

// Makes sessions from what the files hold now, or else from the last that was usable. Thread-safe.
class TlsContext {
 public:
  static absl::StatusOr<std::unique_ptr<TlsContext>> Open(TlsFiles files);

  std::unique_ptr<TlsSession> NewSession();
  // For gRPC, which makes its own sessions.
  TlsPem Pem();

 private:
  explicit TlsContext(TlsFiles files) : files_(std::move(files)) {}
  void FollowFiles() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const TlsFiles files_;
  Mutex mutex_;
  TlsPem last_read_ ABSL_GUARDED_BY(mutex_);
  TlsPem in_use_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<SSL_CTX> context_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
