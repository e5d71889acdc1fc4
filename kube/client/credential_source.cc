#include "kube/client/credential_source.h"

#include <absl/strings/escaping.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "kube/decode/json.h"

namespace berth {
namespace {

constexpr absl::Duration kFileLifetime = absl::Minutes(1);
constexpr absl::Duration kExecTimeout = absl::Minutes(1);

std::string ExecInfo(const ExecPlugin& plugin, const Connection& connection) {
  std::string cluster;
  if (plugin.wants_cluster_info) {
    cluster = fmt::format(
        R"(,"cluster":{{"server":{},"certificate-authority-data":"{}","tls-server-name":{},)"
        R"("insecure-skip-tls-verify":{},"proxy-url":{}}})",
        JsonString(connection.server), absl::Base64Escape(connection.certificate_authority),
        JsonString(connection.tls_server_name), connection.skip_verification,
        JsonString(connection.proxy));
  }
  return fmt::format(
      R"({{"apiVersion":{},"kind":"ExecCredential","spec":{{"interactive":false{}}}}})",
      JsonString(plugin.api_version), cluster);
}

// Returns when the answer expires.
absl::StatusOr<absl::Time> RunExecPlugin(const ExecPlugin& plugin, const Connection& connection,
                                         Credentials& credentials) {
  std::vector<std::string> environment = plugin.environment;
  environment.push_back("KUBERNETES_EXEC_INFO=" + ExecInfo(plugin, connection));
  const absl::StatusOr<std::string> output = RunProgram(plugin.argv, environment, kExecTimeout);
  if (absl::IsNotFound(output.status()) && !plugin.install_hint.empty()) {
    return Invalid("{}. {}", Message(output.status()), Printable(plugin.install_hint));
  }
  RETURN_IF_ERROR(output.status());

  JsonDocument document;
  ASSIGN_OR_RETURN(const Field root, Within(plugin.argv[0], document.Parse(*output)));
  const Field status = root.Require("status");
  credentials.token = status["token"].String();
  if (status["clientCertificateData"].present()) {
    credentials.certificate = status["clientCertificateData"].String();
    credentials.key = status.Require("clientKeyData").String();
  } else {
    status.Require("token");
  }
  const absl::Time expires = status["expirationTimestamp"].Time(absl::InfiniteFuture());
  RETURN_IF_ERROR(Within(plugin.argv[0], document.status()));
  return expires;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Credentials>> CredentialSource::Get() {
  const std::lock_guard lock(mutex_);
  if (clock_() < expires_) return current_;
  absl::Status renewal = Renew();
  // A file may be missing for a moment as it is replaced, and what it held is still good.
  const bool still_good = !connection_.exec && expires_ != absl::InfinitePast();
  if (!renewal.ok() && !still_good) return renewal;
  return current_;
}

void CredentialSource::Reject(const Credentials& credentials) {
  const std::lock_guard lock(mutex_);
  if (&credentials == current_.get()) expires_ = absl::InfinitePast();
}

absl::Status CredentialSource::Renew() {
  Credentials renewed = connection_.credentials;
  absl::Time expires = clock_() + kFileLifetime;
  if (!connection_.token_file.empty()) {
    ASSIGN_OR_RETURN(const std::string token, ReadFile(connection_.token_file));
    renewed.token = Trim(token);
  }
  if (!connection_.certificate_file.empty()) {
    ASSIGN_OR_RETURN(renewed.certificate, ReadFile(connection_.certificate_file));
  }
  if (!connection_.key_file.empty()) {
    ASSIGN_OR_RETURN(renewed.key, ReadFile(connection_.key_file));
  }
  if (connection_.exec && renewed.token.empty()) {
    ASSIGN_OR_RETURN(expires,
                     Within("exec plugin", RunExecPlugin(*connection_.exec, connection_, renewed)));
  }
  current_ = std::make_shared<const Credentials>(std::move(renewed));
  expires_ = expires;
  return absl::OkStatus();
}

}  // namespace berth
