#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/file.h"
#include "base/log.h"

namespace berth {
namespace {

// Also empties this thread's queue of errors, as OpenSSL needs before its next call.
std::string TakeTlsError() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown error";
}

// Contents are compared, not times: a mounted Secret changes by a link, perhaps twice in one tick.
absl::StatusOr<TlsPem> ReadTlsFiles(const TlsFiles& files) {
  TlsPem pem;
  BERTH_ASSIGN_OR_RETURN(pem.certificate, ReadFile(files.certificate));
  BERTH_ASSIGN_OR_RETURN(pem.key, ReadFile(files.key));
  if (files.client_authority.empty()) return pem;
  BERTH_ASSIGN_OR_RETURN(pem.client_authority, ReadFile(files.client_authority));
  return pem;
}

absl::StatusOr<std::shared_ptr<SSL_CTX>> LoadTlsFiles(const TlsFiles& files) {
  std::shared_ptr<SSL_CTX> owned(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = owned.get();
  if (context == nullptr) return absl::InternalError("cannot set up TLS: " + TakeTlsError());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // A resumed session would skip the check of the client's certificate.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  // The default would ask at the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });

  if (SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) != 1)
    return Invalid("{}: not a usable PEM certificate ({})", files.certificate, TakeTlsError());
  if (SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return Invalid("{}: not the unencrypted PEM key of {} ({})", files.key, files.certificate,
                   TakeTlsError());
  }
  if (files.client_authority.empty()) return owned;
  if (SSL_CTX_load_verify_file(context, files.client_authority.c_str()) != 1)
    return Invalid("{}: not a usable PEM certificate ({})", files.client_authority, TakeTlsError());
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  return owned;
}

}  // namespace

TlsSession::TlsSession(SSL_CTX& context) : ssl_(SSL_new(&context), SSL_free) {
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(ssl_.get());
}

void TlsSession::Feed(std::string_view bytes) {
  BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
}

std::optional<std::string_view> TlsSession::Decrypt(std::span<char> buffer) {
  if (over_) return std::nullopt;
  size_t size = 0;
  ERR_clear_error();
  const int result = SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &size);
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ)
    return std::string_view(buffer.data(), size);
  if (error != SSL_ERROR_ZERO_RETURN) {
    over_ = true;
    Log(LogLevel::kDebug, "a TLS connection failed", {{"error", TakeTlsError()}});
  }
  return std::nullopt;
}

bool TlsSession::Encrypt(std::string_view plain) {
  size_t written = 0;
  return plain.empty() ||
         (!over_ && SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &written) == 1);
}

std::string TlsSession::TakeOutput() {
  BIO* output = SSL_get_wbio(ssl_.get());
  std::string bytes(BIO_ctrl_pending(output), '\0');
  size_t size = 0;
  BIO_read_ex(output, bytes.data(), bytes.size(), &size);
  return bytes;
}

std::string TlsSession::Close() {
  if (!std::exchange(over_, true) && SSL_is_init_finished(ssl_.get()) == 1)
    SSL_shutdown(ssl_.get());
  return TakeOutput();
}

absl::StatusOr<std::unique_ptr<TlsContext>> TlsContext::Open(TlsFiles files) {
  std::unique_ptr<TlsContext> tls(new TlsContext(std::move(files)));
  const MutexLock lock(tls->mutex_);
  BERTH_ASSIGN_OR_RETURN(tls->last_read_, ReadTlsFiles(tls->files_));
  BERTH_ASSIGN_OR_RETURN(tls->context_, LoadTlsFiles(tls->files_));
  tls->in_use_ = tls->last_read_;
  return tls;
}

std::unique_ptr<TlsSession> TlsContext::NewSession() {
  const MutexLock lock(mutex_);
  FollowFiles();
  return std::make_unique<TlsSession>(*context_);
}

TlsPem TlsContext::Pem() {
  const MutexLock lock(mutex_);
  FollowFiles();
  return in_use_;
}

void TlsContext::FollowFiles() {
  const absl::StatusOr<TlsPem> read = ReadTlsFiles(files_);
  if (const TlsPem now = read.value_or(TlsPem{}); std::exchange(last_read_, now) == now) return;
  const auto loaded = read.ok() ? LoadTlsFiles(files_) : read.status();
  if (!loaded.ok()) {
    Log(LogLevel::kWarning, "keeping the old certificate", {{"error", Message(loaded.status())}});
    return;
  }
  context_ = *loaded;
  in_use_ = last_read_;
  Log(LogLevel::kInfo, "reloaded the certificate", {{"file", files_.certificate}});
}

}  // namespace berth
