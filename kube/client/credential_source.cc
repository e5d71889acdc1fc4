#include "kube/client/credential_source.h"

#include <absl/strings/escaping.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "kube/client/kubeconfig.h"
#include "kube/decode/document.h"

namespace berth {
namespace {

constexpr absl::Duration kFileLifetime = absl::Minutes(1);
// A person may have to log in with a device code, which lasts about so long.
constexpr absl::Duration kExecTimeout = absl::Minutes(15);

std::string ExecInfo(const ExecPlugin& plugin, const Connection& connection) {
  std::string cluster;
  if (plugin.wants_cluster_info) {
    cluster = fmt::format(
        R"(,"cluster":{{"server":{},"certificate-authority-data":"{}","tls-server-name":{},)"
        R"("insecure-skip-tls-verify":{},"proxy-url":{},"config":{}}})",
        JsonString(connection.server), absl::Base64Escape(connection.certificate_authority),
        JsonString(connection.tls_server_name), connection.skip_verification,
        JsonString(connection.proxy), plugin.cluster_config);
  }
  return fmt::format(
      R"({{"apiVersion":{},"kind":"ExecCredential","spec":{{"interactive":false{}}}}})",
      JsonString(plugin.api_version), cluster);
}

// Returns when the answer expires.
absl::StatusOr<absl::Time> RunExecPlugin(const ExecPlugin& plugin, const Connection& connection,
                                         Credentials& credentials, const std::stop_token& stop) {
  std::vector<std::string> environment = plugin.environment;
  environment.push_back("KUBERNETES_EXEC_INFO=" + ExecInfo(plugin, connection));
  const absl::StatusOr<std::string> output =
      RunProgram(plugin.argv, environment, kExecTimeout, stop);
  if (absl::IsNotFound(output.status()) && !plugin.install_hint.empty()) {
    return Invalid("{}. {}", Message(output.status()), Printable(plugin.install_hint));
  }
  BERTH_RETURN_IF_ERROR(output.status());

  Document document;
  BERTH_ASSIGN_OR_RETURN(const Field root, Within(plugin.argv[0], document.Parse(*output)));
  const Field status = root.Require("status");
  credentials.token = status["token"].String();
  if (status["clientCertificateData"].present()) {
    credentials.certificate = status["clientCertificateData"].String();
    credentials.key = status.Require("clientKeyData").String();
  } else {
    status.Require("token");
  }
  const absl::Time expires = status["expirationTimestamp"].Time(absl::InfiniteFuture());
  BERTH_RETURN_IF_ERROR(Within(plugin.argv[0], document.status()));
  return expires;
}

// InfinitePast for what is not a JSON Web Token.
absl::Time ExpiryOfJwt(std::string_view token) {
  const std::vector<std::string_view> parts = Split(token, ".");
  std::string claims;
  Document document;
  if (parts.size() != 3 || !absl::WebSafeBase64Unescape(std::string(parts[1]), &claims) ||
      !document.Parse(claims).ok())
    return absl::InfinitePast();
  return absl::FromUnixSeconds(ParseInt(document["exp"].Text()).value_or(0));
}

// A refresh may use up the refresh token, so it is left to kubectl, which stores the next one.
absl::StatusOr<absl::Time> LoadIdToken(const OidcLogin& login, absl::Time now,
                                       Credentials& credentials, const std::stop_token& stop) {
  BERTH_ASSIGN_OR_RETURN(Connection stored, LoadKubeconfig(login.kubeconfigs, login.context));
  if (ExpiryOfJwt(stored.credentials.token) <= now) {
    const std::string argv[] = {"kubectl", "--context=" + login.context, "get", "--raw=/version"};
    const std::string environment[] = {"KUBECONFIG=" + Join(login.kubeconfigs, ":")};
    BERTH_RETURN_IF_ERROR(Within("the ID token has expired, and kubectl could not refresh it",
                                 RunProgram(argv, environment, kExecTimeout, stop).status()));
    BERTH_ASSIGN_OR_RETURN(stored, LoadKubeconfig(login.kubeconfigs, login.context));
  }
  credentials.token = stored.credentials.token;
  return ExpiryOfJwt(credentials.token);
}

// Returns when they expire.
absl::StatusOr<absl::Time> LoadCredentials(const Connection& connection, absl::Time now,
                                           Credentials& credentials, const std::stop_token& stop) {
  if (!connection.token_file.empty()) {
    BERTH_ASSIGN_OR_RETURN(const std::string token, ReadFile(connection.token_file));
    credentials.token = Trim(token);
  }
  if (!connection.certificate_file.empty()) {
    BERTH_ASSIGN_OR_RETURN(credentials.certificate, ReadFile(connection.certificate_file));
  }
  if (!connection.key_file.empty()) {
    BERTH_ASSIGN_OR_RETURN(credentials.key, ReadFile(connection.key_file));
  }
  if (connection.oidc) return LoadIdToken(*connection.oidc, now, credentials, stop);
  if (!connection.exec || !credentials.token.empty()) return now + kFileLifetime;
  return Within("exec plugin", RunExecPlugin(*connection.exec, connection, credentials, stop));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Credentials>> CredentialSource::Get(
    absl::Duration timeout, const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  if (clock_() < expires_) return current_;
  if (!std::exchange(renewing_, true))
    renewer_ = std::jthread([this](const std::stop_token& ending) { Renew(ending); });
  const auto ended = [this, before = renewals_]()
                         ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return renewals_ != before; };
  const bool in_time =
      timeout == absl::InfiniteDuration()
          ? renewed_.wait(mutex_, stop, ended)
          : renewed_.wait_for(mutex_, stop, absl::ToChronoMicroseconds(timeout), ended);
  if (stop.stop_requested()) return absl::CancelledError("stopped");
  if (!in_time) {
    return absl::DeadlineExceededError(
        fmt::format("timed out waiting for credentials from {}",
                    connection_.exec ? "the exec plugin " + connection_.exec->argv[0] : "files"));
  }
  // A file may be missing for a moment as it is replaced, and what it held is still good.
  const bool still_good =
      !connection_.exec && !connection_.oidc && expires_ != absl::InfinitePast();
  if (!last_renewal_.ok() && !still_good) return last_renewal_;
  return current_;
}

void CredentialSource::Reject(const Credentials& credentials) {
  const MutexLock lock(mutex_);
  if (&credentials == current_.get()) expires_ = absl::InfinitePast();
}

void CredentialSource::Renew(const std::stop_token& stop) {
  Credentials renewed = connection_.credentials;
  const absl::StatusOr<absl::Time> expires = LoadCredentials(connection_, clock_(), renewed, stop);
  const MutexLock lock(mutex_);
  last_renewal_ = expires.status();
  if (expires.ok()) {
    current_ = std::make_shared<const Credentials>(std::move(renewed));
    expires_ = *expires;
  }
  renewing_ = false;
  ++renewals_;
  renewed_.notify_all();
}

}  // namespace berth
