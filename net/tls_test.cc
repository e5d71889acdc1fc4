#include "net/tls.h"

#include "base/file.h"
#include "base/process.h"
#include "kube/client/transport.h"
#include "net/http_server.h"
#include "plugins/testing/matchers.h"
#include "tests/support/temp_dir.h"

namespace berth {
namespace {

struct TlsTest : testing::Test {
  // NAME.crt, which signs itself, and NAME.key.
  TlsFiles Issue(const std::string& name) const {
    TlsFiles files{dir.Path(name + ".crt"), dir.Path(name + ".key")};
    const std::vector<std::string> command = {"openssl", "req",
                                              "-x509",   "-newkey",
                                              "ed25519", "-nodes",
                                              "-subj",   "/CN=" + name,
                                              "-addext", "subjectAltName=IP:127.0.0.1",
                                              "-out",    files.certificate,
                                              "-keyout", files.key};
    EXPECT_THAT(RunProgram(command, {}, absl::Minutes(1)), IsOk());
    return files;
  }

  absl::Status Serve(const TlsFiles& files) {
    const auto echo = [](std::string_view body) { return TextReply(200, std::string(body)); };
    BERTH_ASSIGN_OR_RETURN(server,
                           HttpServer::Start({"127.0.0.1", 0}, {{"POST", "/echo", echo}}, files));
    return absl::OkStatus();
  }

  std::unique_ptr<Transport> Client(const TlsFiles& trusted, const TlsFiles& own = {}) const {
    Connection connection;
    connection.server = "https://" + server->address().ToString();
    connection.certificate_authority = ReadFile(trusted.certificate).value();
    connection.credentials.certificate = ReadFile(own.certificate).value_or("");
    connection.credentials.key = ReadFile(own.key).value_or("");
    return Connect(std::move(connection)).value();
  }

  // The reply's body, or else its code.
  static absl::StatusOr<std::string> Post(const std::unique_ptr<Transport>& client,
                                          std::string body = "hello", std::string path = "/echo") {
    BERTH_ASSIGN_OR_RETURN(
        const ApiReply reply,
        client->Send({.method = "POST", .path = std::move(path), .body = std::move(body)}));
    return reply.code == 200 ? reply.body : std::to_string(reply.code);
  }

  TempDir dir;
  std::unique_ptr<HttpServer> server;
};

TEST_F(TlsTest, CarriesLargeBodiesAndErrorsAndStopsWithAClientIdle) {
  const TlsFiles files = Issue("server");
  ASSERT_THAT(Serve(files), IsOk());
  const auto client = Client(files);
  const std::string large(size_t{5} << 20, 'x');
  EXPECT_TRUE(Post(client, large).value_or("") == large);
  EXPECT_THAT(Post(client, "", "/other"), IsOkAndHolds("404"));
  EXPECT_THAT(Post(client), IsOkAndHolds("hello"));
  server.reset();
  EXPECT_FALSE(Post(client).ok());
}

TEST_F(TlsTest, NamesTheFileThatIsWrongAtTheStart) {
  const TlsFiles good = Issue("good");
  const std::string junk = dir.Write("junk", "not PEM");
  EXPECT_THAT(Serve({dir.Path("absent"), good.key}), FailsWith("absent"));
  EXPECT_THAT(Serve({junk, good.key}), FailsWith("junk: not a usable PEM certificate"));
  EXPECT_THAT(Serve({good.certificate, Issue("other").key}), FailsWith("other.key: not the"));
  EXPECT_THAT(Serve({good.certificate, good.key, junk}), FailsWith("junk: not a usable"));
}

TEST_F(TlsTest, KeepsTheOldPairUntilTheNewOneIsWhole) {
  const TlsFiles old_pair = Issue("old");
  const TlsFiles new_pair = Issue("new");
  const auto install = [&](std::string_view name, const std::string& from) {
    return dir.Write(name, ReadFile(from).value());
  };
  ASSERT_THAT(Serve({install("crt", old_pair.certificate), install("key", old_pair.key)}), IsOk());
  install("crt", new_pair.certificate);
  EXPECT_THAT(Post(Client(old_pair)), IsOkAndHolds("hello"));
  install("key", new_pair.key);
  EXPECT_THAT(Post(Client(new_pair)), IsOkAndHolds("hello"));
  EXPECT_FALSE(Post(Client(old_pair)).ok());
}

TEST_F(TlsTest, AClientAuthorityKeepsOutThoseItDidNotSign) {
  TlsFiles files = Issue("server");
  const TlsFiles known = Issue("known");
  files.client_authority = known.certificate;
  ASSERT_THAT(Serve(files), IsOk());
  EXPECT_FALSE(Post(Client(files)).ok());
  EXPECT_FALSE(Post(Client(files, Issue("stranger"))).ok());
  EXPECT_THAT(Post(Client(files, known)), IsOkAndHolds("hello"));
}

}  // namespace
}  // namespace berth
