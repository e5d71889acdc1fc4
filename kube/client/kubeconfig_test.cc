#include "kube/client/kubeconfig.h"

#include "base/file.h"
#include "kube/client/credential_source.h"
#include "plugins/testing/matchers.h"
#include "tests/support/temp_dir.h"

namespace berth {
namespace {

struct KubeconfigTest : testing::Test {
  absl::StatusOr<Connection> Load(std::string_view cluster, std::string_view user,
                                  const std::string& context = "") const {
    const std::string text = fmt::format(R"(current-context: dev
contexts: [{{name: dev, context: {{cluster: c, user: u, namespace: team}}}}]
clusters: [{{name: c, cluster: {{server: "api.invalid:6443/", {}}}}}]
users: [{{name: u, user: {{{}}}}}])",
                                         cluster, user);
    return FindConnection(dir.Write("config", text), context);
  }

  // An exec plugin that keeps its input in the file "info", and prints `status`.
  Connection WithPlugin(std::string_view status, std::string_view cluster = "") const {
    const std::string script = dir.Write("plugin.sh", fmt::format(R"(
echo "$KUBERNETES_EXEC_INFO" > "$DIR/info"
echo >> "$DIR/runs"
run=$(grep -c '' "$DIR/runs")
cat <<END
{{"status": {{{}}}}}
END
)",
                                                                  status));
    return Load(cluster,
                fmt::format("exec: {{apiVersion: v1, command: sh, args: ['{}'], "
                            "provideClusterInfo: true, env: [{{name: DIR, value: '{}'}}]}}",
                            script, dir.path()))
        .value();
  }

  TempDir dir;
  absl::Time now = absl::UnixEpoch();
  Clock clock = [this] { return now; };
};

TEST_F(KubeconfigTest, ReadsTheCurrentContext) {
  const Connection connection =
      Load(
          "certificate-authority-data: Q0E=, proxy-url: 'socks5://proxy.invalid', tls-server-name: "
          "k",
          "token: secret, client-certificate-data: Y2VydA==, client-key-data: a2V5, as: eve")
          .value();
  EXPECT_EQ(connection.server, "https://api.invalid:6443");
  EXPECT_EQ(connection.certificate_authority, "CA");
  EXPECT_EQ(connection.proxy, "socks5://proxy.invalid");
  EXPECT_EQ(connection.tls_server_name, "k");
  EXPECT_EQ(connection.default_namespace, "team");
  const auto& [token, certificate, key] = connection.credentials;
  EXPECT_EQ(token + " " + certificate + " " + key, "secret cert key");
  EXPECT_EQ(connection.impersonation.at(0).second, "eve");
}

TEST_F(KubeconfigTest, PathsAreRelativeToTheFile) {
  for (const char* name : {"ca", "cert", "key"}) dir.Write(name, name);
  const Connection connection =
      Load("certificate-authority: ca", "client-certificate: cert, client-key: ./key").value();
  const auto credentials = CredentialSource(connection).Get().value();
  EXPECT_EQ(connection.certificate_authority + credentials->certificate + credentials->key,
            "cacertkey");
}

TEST_F(KubeconfigTest, TheFirstFileToDefineANameWins) {
  const std::vector<std::string> paths = {
      dir.Write("empty", ""),
      dir.Write("a", "clusters: [{name: c, cluster: {server: first.invalid}}]"),
      dir.Write("b",
                "clusters: [{name: c, cluster: {server: second.invalid}}]\n"
                "contexts: [{name: prod, context: {cluster: c}}]")};
  EXPECT_EQ(LoadKubeconfig(paths, "prod").value().server, "https://first.invalid");
  EXPECT_THAT(LoadKubeconfig(paths, ""), FailsWith("no current-context"));
}

TEST_F(KubeconfigTest, ErrorsNameTheLineAndField) {
  EXPECT_THAT(Load("", "", "dve"), FailsWith(R"(unknown context "dve"; did you mean "dev"?)"));
  EXPECT_THAT(Load("certificate-authority-data: '!'", ""),
              FailsWith("config:3: clusters[0].cluster.certificate-authority-data: is not base64"));
  EXPECT_THAT(Load("certificate-authority: gone", ""), FailsWith("gone: No such file"));
  EXPECT_THAT(Load("", "auth-provider: {name: gcp}"),
              FailsWith("config:4: users[0].user.auth-provider: is not supported"));
  EXPECT_THAT(Load("", "client-certificate: c.pem"), FailsWith("needs client-key"));
  EXPECT_THAT(Load("", "token: t, username: admin"), IsOk());
}

TEST_F(KubeconfigTest, AnExecPluginRunsAgainWhenItsAnswerExpiresOrIsRejected) {
  const Connection connection =
      WithPlugin(R"("token": "t$run", "expirationTimestamp": "1970-01-01T0$run:00:00Z")");
  CredentialSource source(connection, clock);
  EXPECT_EQ(source.Get().value()->token, "t1");
  EXPECT_THAT(ReadFile(dir.Path("info")), IsOkAndHolds(testing::HasSubstr("api.invalid:6443")));
  now += absl::Minutes(59);
  EXPECT_EQ(source.Get().value()->token, "t1");
  now += absl::Minutes(1);
  const auto second = source.Get().value();
  EXPECT_EQ(second->token, "t2");
  for (int callers = 0; callers < 2; ++callers) {
    source.Reject(*second);
    EXPECT_EQ(source.Get().value()->token, "t3");
  }
}

TEST_F(KubeconfigTest, AnExecPluginIsGivenTheClustersExtension) {
  const Connection connection = WithPlugin(
      R"("token": "t")",
      "extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: a}}]");
  EXPECT_THAT(CredentialSource(connection).Get(), IsOk());
  EXPECT_THAT(ReadFile(dir.Path("info")),
              IsOkAndHolds(testing::HasSubstr(R"("config":{"audience":"a"})")));
}

TEST_F(KubeconfigTest, SaysWhyAnExecPluginGaveNothing) {
  EXPECT_THAT(CredentialSource(WithPlugin("")).Get(), FailsWith("status: token is missing"));
  const auto missing = Load("", "exec: {apiVersion: v1, command: ./gone, installHint: Get it.}");
  EXPECT_THAT(CredentialSource(missing.value()).Get(),
              FailsWith("No such file or directory. Get it."));
}

TEST_F(KubeconfigTest, AServiceAccountsTokenRotates) {
  dir.Write("ca.crt", "CA");
  dir.Write("namespace", "berth\n");
  dir.Write("token", "old\n");
  const Connection connection = LoadInCluster("::1", "443", dir.path()).value();
  EXPECT_EQ(connection.server, "https://[::1]:443");
  EXPECT_EQ(connection.default_namespace, "berth");
  CredentialSource source(connection, clock);
  EXPECT_EQ(source.Get().value()->token, "old");
  const std::string file = dir.Write("token", "new");
  now += absl::Minutes(1);
  EXPECT_EQ(source.Get().value()->token, "new");

  std::filesystem::remove(file);
  now += absl::Minutes(1);
  const auto kept = source.Get().value();
  EXPECT_EQ(kept->token, "new");
  source.Reject(*kept);
  EXPECT_THAT(source.Get(), FailsWith("token: No such file"));
}

}  // namespace
}  // namespace berth
