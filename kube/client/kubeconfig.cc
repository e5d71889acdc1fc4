#include "kube/client/kubeconfig.h"

#include <absl/strings/escaping.h>

#include <cstdlib>
#include <filesystem>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "kube/decode/document.h"
#include "kube/decode/yaml.h"

namespace berth {
namespace {

namespace fs = std::filesystem;

std::string Environment(const char* name) {
  const char* value = secure_getenv(name);  // A kubeconfig can name a program to run.
  return value != nullptr ? value : "";
}

bool Exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

struct ConfigFile {
  std::string path;
  Document yaml;
};

// A cluster, user or context, and the file that its paths are relative to.
struct Entry {
  Field body;
  const ConfigFile* file = nullptr;

  std::string Resolve(std::string_view path) const {
    return path.empty() ? "" : (fs::absolute(file->path).parent_path() / path).string();
  }
  std::string Path(std::string_view key) const { return Resolve(body[key].String()); }

  std::string Base64(std::string_view key) const {
    std::string decoded;
    if (!absl::Base64Unescape(std::string(body[key].String()), &decoded)) {
      body[key].Fail("is not base64");
    }
    return decoded;
  }
};

using Entries = std::map<std::string, Entry>;

void Collect(const Field& list, std::string_view key, const ConfigFile& file, Entries& entries) {
  list.ForEach(
      [&](Field item) { entries.try_emplace(item.Require("name").Text(), item[key], &file); });
}

absl::StatusOr<Entry> Pick(const Entries& entries, std::string_view what, const std::string& name) {
  if (const auto found = entries.find(name); found != entries.end()) return found->second;
  std::vector<std::string> valid;
  for (const auto& [known, entry] : entries) valid.push_back(known);
  return Invalid("{}", UnknownName(what, name, valid));
}

void ReadCluster(const Entry& cluster, Connection& connection) {
  connection.server = cluster.body.Require("server").String();
  if (connection.server.find("://") == std::string::npos) connection.server.insert(0, "https://");
  while (connection.server.ends_with('/')) connection.server.pop_back();
  connection.skip_verification = cluster.body["insecure-skip-tls-verify"].Bool();
  connection.tls_server_name = cluster.body["tls-server-name"].String();
  connection.proxy = cluster.body["proxy-url"].String();
  connection.certificate_authority = cluster.Base64("certificate-authority-data");
  const std::string path = cluster.Path("certificate-authority");
  if (path.empty() || !connection.certificate_authority.empty()) return;
  const absl::StatusOr<std::string> pem = ReadFile(path);
  if (!pem.ok()) cluster.body["certificate-authority"].Fail(Message(pem.status()));
  connection.certificate_authority = pem.value_or("");
}

ExecPlugin ReadExecPlugin(const Entry& user, const Field& exec) {
  ExecPlugin plugin{.api_version = exec.Require("apiVersion").Text(),
                    .install_hint = exec["installHint"].Text(),
                    .wants_cluster_info = exec["provideClusterInfo"].Bool()};
  const std::string command = exec.Require("command").Text();
  plugin.argv.push_back(command.find('/') == std::string::npos ? command : user.Resolve(command));
  exec["args"].ForEach([&](Field argument) { plugin.argv.push_back(argument.Text()); });
  exec["env"].ForEach([&](Field variable) {
    plugin.environment.push_back(variable.Require("name").Text() + "=" + variable["value"].Text());
  });
  if (exec["interactiveMode"].String() == "Always") {
    exec["interactiveMode"].Fail("Berth gives an exec plugin no terminal to ask on");
  }
  return plugin;
}

void ReadUser(const Entry& user, Connection& connection) {
  const Field& body = user.body;
  Credentials& credentials = connection.credentials;
  credentials = {body["token"].Text(), user.Base64("client-certificate-data"),
                 user.Base64("client-key-data")};
  connection.token_file = user.Path("tokenFile");
  if (credentials.certificate.empty())
    connection.certificate_file = user.Path("client-certificate");
  if (credentials.key.empty()) connection.key_file = user.Path("client-key");
  if (body["exec"].present()) connection.exec = ReadExecPlugin(user, body["exec"]);

  const auto impersonate = [&](const char* header, const Field& value) {
    if (!value.Text().empty()) connection.impersonation.emplace_back(header, value.Text());
  };
  impersonate("Impersonate-User", body["as"]);
  impersonate("Impersonate-Uid", body["as-uid"]);
  body["as-groups"].ForEach([&](Field group) { impersonate("Impersonate-Group", group); });

  const bool has_certificate =
      !credentials.certificate.empty() || !connection.certificate_file.empty();
  const bool has_key = !credentials.key.empty() || !connection.key_file.empty();
  if (has_certificate && !has_key)
    body.Fail("a client certificate needs client-key or client-key-data");
  // kubeconfigs of some installers carry a retired method beside one that works.
  if (has_certificate || !credentials.token.empty() || !connection.token_file.empty() ||
      connection.exec)
    return;
  if (const Field provider = body["auth-provider"]; provider["name"].String() == "oidc") {
    credentials.token = provider["config"]["id-token"].Text();
    connection.oidc.emplace();
    return;
  }
  for (const char* retired : {"auth-provider", "username"}) {
    if (!body[retired].present() || (body[retired].IsString() && body[retired].String().empty()))
      continue;
    body[retired].Fail("is not supported; use a token, a certificate or an exec plugin");
  }
}

struct Merged {
  std::string current_context;
  Entries clusters;
  Entries users;
  Entries contexts;

  absl::StatusOr<Connection> Connect() const {
    if (current_context.empty()) return Invalid("no current-context is set; pass --context");
    Connection connection;
    BERTH_ASSIGN_OR_RETURN(const Entry context, Pick(contexts, "context", current_context));
    BERTH_ASSIGN_OR_RETURN(const Entry cluster,
                           Pick(clusters, "cluster", context.body["cluster"].Text()));
    ReadCluster(cluster, connection);
    if (const std::string name = context.body["user"].Text(); !name.empty()) {
      BERTH_ASSIGN_OR_RETURN(const Entry user, Pick(users, "user", name));
      ReadUser(user, connection);
    }
    cluster.body["extensions"].ForEach([&](Field extension) {
      if (connection.exec && extension["name"].String() == "client.authentication.k8s.io/exec")
        connection.exec->cluster_config = extension["extension"].ToJson();
    });
    if (std::string ns = context.body["namespace"].Text(); !ns.empty()) {
      connection.default_namespace = std::move(ns);
    }
    return connection;
  }
};

}  // namespace

absl::StatusOr<Connection> LoadKubeconfig(std::span<const std::string> paths,
                                          const std::string& context) {
  std::vector<ConfigFile> files(paths.size());
  Merged merged{.current_context = context};
  for (size_t i = 0; i < paths.size(); ++i) {
    ConfigFile& file = files[i];
    file.path = paths[i];
    BERTH_ASSIGN_OR_RETURN(const std::string text, ReadFile(file.path));
    BERTH_ASSIGN_OR_RETURN(file.yaml, ParseYamlFile(file.path, text));
    const Field& root = file.yaml.root();
    if (merged.current_context.empty()) merged.current_context = root["current-context"].Text();
    Collect(root["clusters"], "cluster", file, merged.clusters);
    Collect(root["users"], "user", file, merged.users);
    Collect(root["contexts"], "context", file, merged.contexts);
  }
  absl::StatusOr<Connection> connection = merged.Connect();
  for (const ConfigFile& file : files) BERTH_RETURN_IF_ERROR(file.yaml.StatusIn(file.path));
  if (connection.ok() && connection->oidc)
    connection->oidc = {{paths.begin(), paths.end()}, merged.current_context};
  return Within(Join(paths, ":"), std::move(connection));
}

absl::StatusOr<Connection> LoadInCluster(const std::string& host, const std::string& port,
                                         const std::string& folder) {
  const bool ipv6 = host.find(':') != std::string::npos;
  Connection connection{
      .server = fmt::format("https://{}:{}", ipv6 ? "[" + host + "]" : host, port),
      .token_file = folder + "/token"};
  BERTH_ASSIGN_OR_RETURN(connection.certificate_authority, ReadFile(folder + "/ca.crt"));
  if (const auto ns = ReadFile(folder + "/namespace"); ns.ok()) {
    connection.default_namespace = Trim(*ns);
  }
  return connection;
}

absl::StatusOr<Connection> FindConnection(const std::string& kubeconfig,
                                          const std::string& context) {
  if (!kubeconfig.empty()) return LoadKubeconfig({&kubeconfig, 1}, context);

  const std::string listed = Environment("KUBECONFIG");
  const std::string places = listed.empty() ? Environment("HOME") + "/.kube/config" : listed;
  std::vector<std::string> paths;
  for (const std::string_view path : Split(places, ":")) {
    if (Exists(std::string(path))) paths.emplace_back(path);
  }
  if (!paths.empty()) return LoadKubeconfig(paths, context);

  const std::string host = Environment("KUBERNETES_SERVICE_HOST");
  if (host.empty() || !context.empty()) {
    return Invalid(
        "no cluster: there is no kubeconfig at {}; pass --kubeconfig, or -f to a command that "
        "reads files",
        places);
  }
  return LoadInCluster(host, Environment("KUBERNETES_SERVICE_PORT"),
                       "/var/run/secrets/kubernetes.io/serviceaccount");
}

}  // namespace berth
