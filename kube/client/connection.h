#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace berth {

// A program that prints an ExecCredential.
struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> argv;
  std::vector<std::string> environment;  // NAME=value, added to ours.
  std::string install_hint;
  bool wants_cluster_info = false;
  std::string cluster_config = "null";  // The cluster's exec extension, as JSON.
};

// kubectl's `auth-provider: oidc`. It keeps its ID token in the kubeconfig.
struct OidcLogin {
  std::vector<std::string> kubeconfigs;
  std::string context;
};

// What is shown to the API server. Certificates and keys are PEM.
struct Credentials {
  std::string token;
  std::string certificate;
  std::string key;
};

// Where an API server is and how to prove who we are.
struct Connection {
  std::string server;
  std::string certificate_authority;  // Empty trusts the system's.
  bool skip_verification = false;
  std::string tls_server_name;
  std::string proxy;  // Empty follows HTTPS_PROXY and NO_PROXY.

  Credentials credentials;
  // Files are read again from time to time, because their contents rotate.
  std::string token_file;
  std::string certificate_file;
  std::string key_file;
  std::optional<ExecPlugin> exec;
  std::optional<OidcLogin> oidc;
  std::vector<std::pair<std::string, std::string>> impersonation;  // Headers.

  std::string default_namespace = "default";
};

}  // namespace berth
