#include "kube/client/transport.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <future>

#include "base/clock.h"
#include "kube/client/client.h"
#include "kube/client/transfer.h"
#include "plugins/testing/matchers.h"
#include "tests/support/temp_dir.h"

namespace berth {
namespace {

// Gives each reply to one connection on loopback, and collects the requests' heads.
class CannedServer {
 public:
  explicit CannedServer(std::vector<std::string> replies) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    EXPECT_TRUE(bind(listener_, generic, size) == 0 && listen(listener_, 4) == 0 &&
                getsockname(listener_, generic, &size) == 0);
    url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    heads_ = std::async(std::launch::async, [this, replies = std::move(replies)] {
      std::string heads;
      for (const std::string& reply : replies) heads += Serve(reply);
      return heads;
    });
  }
  ~CannedServer() { close(listener_); }

  const std::string& url() const { return url_; }
  std::string Finish() {
    shutdown(listener_, SHUT_RDWR);
    return heads_.get();
  }

 private:
  std::string Serve(const std::string& reply) const {
    const int client = accept(listener_, nullptr, nullptr);
    std::string head;
    for (char c = 0; !head.ends_with("\r\n\r\n") && read(client, &c, 1) == 1;) head += c;
    const std::string whole = "HTTP/1.0 " + reply;
    send(client, whole.data(), whole.size(), MSG_NOSIGNAL);
    close(client);
    return head;
  }

  const int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string url_;
  std::future<std::string> heads_;
};

// The server is its own proxy, so that no proxy of the environment is used.
Connection Through(const CannedServer& server) {
  return {.server = server.url(), .proxy = server.url()};
}

TEST(TransportTest, ReadsTheTokenAgainAfterA401) {
  CannedServer server({"401 No\r\n\r\n", "200 OK\r\n\r\nbody"});
  const TempDir dir;
  Connection connection = Through(server);
  connection.token_file = dir.Write("token", "old");
  const auto transport = Connect(connection).value();
  dir.Write("token", "new");
  EXPECT_THAT(Client(*transport).GetText("/api"), IsOkAndHolds("body"));
  const std::string heads = server.Finish();
  EXPECT_TRUE(heads.starts_with("GET " + server.url() + "/api ")) << "as a proxy is asked";
  EXPECT_NE(heads.find("Bearer new", heads.find("Bearer old")), std::string::npos) << heads;
}

TEST(TransportTest, StreamsLinesUntilToldToStopAndReadsRetryAfter) {
  CannedServer server({"200 OK\r\n\r\na\nb\nc\n", "429 Busy\r\nRetry-After: 7\r\n\r\n"});
  const auto transport = Connect(Through(server)).value();
  std::string lines;
  const auto take = [&](std::string_view line) { return (lines += line) != "ab"; };
  EXPECT_THAT(transport->Send({.path = "/", .on_line = take}), IsOk());
  EXPECT_EQ(lines, "ab");
  EXPECT_EQ(transport->Send({.path = "/"}).value_or(ApiReply()).retry_after, absl::Seconds(7));
  server.Finish();
}

// Its first answer has expired already. A later one waits for the file "go".
ExecPlugin SlowPlugin(const TempDir& dir) {
  const std::string script = R"(cd "$0"; expiry=2000
    if [ -e ran ]; then touch waiting; until [ -e go ]; do sleep 0.01; done; expiry=2999; fi
    touch ran
    printf '{"status":{"token":"t%s","expirationTimestamp":"%s-01-01T00:00:00Z"}}' $expiry $expiry)";
  return {.argv = {"sh", "-c", script, dir.path()}};
}

TEST(TransportTest, TheTimeoutAndTheStopTokenCoverTheWaitForCredentials) {
  CannedServer server({"200 OK\r\n\r\nbody"});
  const TempDir dir;
  Connection connection = Through(server);
  connection.exec = SlowPlugin(dir);
  const auto transport = Connect(connection).value();

  std::stop_source stop;
  auto stopped = std::async(std::launch::async, [&] {
    return transport->Send({.path = "/stopped", .stop = stop.get_token()});
  });
  while (!std::filesystem::exists(dir.Path("waiting"))) SleepFor(absl::Milliseconds(5), {});
  EXPECT_THAT(transport->Send({.path = "/late", .timeout = absl::Milliseconds(20)}),
              FailsWith("timed out waiting for credentials from the exec plugin sh"));
  stop.request_stop();
  EXPECT_TRUE(absl::IsCancelled(stopped.get().status()));

  dir.Write("go", "");
  EXPECT_THAT(Client(*transport).GetText("/wanted"), IsOkAndHolds("body"));
  EXPECT_THAT(server.Finish(),
              testing::AllOf(testing::HasSubstr("/wanted "), testing::HasSubstr("Bearer t2999")));
}

TEST(TransportTest, ARequestThatIsStoppedAlreadyIsNotSent) {
  CannedServer server({"200 OK\r\n\r\nbody"});
  const auto transport = Connect(Through(server)).value();
  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(
      absl::IsCancelled(transport->Send({.path = "/a", .stop = stop.get_token()}).status()));
  EXPECT_THAT(Client(*transport).GetText("/b"), IsOkAndHolds("body"));
  EXPECT_THAT(server.Finish(), testing::HasSubstr("/b "));
}

// Records the codes of its replies, and asks to stop after the second.
struct TwoRequests final : RequestLoop {
  ApiRequest NextRequest() override { return {.path = "/api"}; }
  absl::Duration OnReply(absl::StatusOr<ApiReply> reply) override {
    codes.push_back(reply.value_or(ApiReply()).code);
    if (codes.size() == 2) stop.request_stop();
    return absl::ZeroDuration();
  }

  std::vector<int> codes;
  std::stop_source stop;
};

TEST(TransportTest, ALoopHearsOfA401OnlyIfNewCredentialsGetOneToo) {
  CannedServer server({"401 No\r\n\r\n", "200 OK\r\n\r\n", "401 No\r\n\r\n", "401 No\r\n\r\n"});
  TwoRequests loop;
  const std::vector<RequestLoop*> loops = {&loop};
  Connect(Through(server)).value()->Run(loops, loop.stop.get_token());
  EXPECT_THAT(loop.codes, testing::ElementsAre(200, 401));
  server.Finish();
}

TEST(TransportTest, ChoosesAProxyAsKubectlDoes) {
  const auto proxy = [](const char* server, const char* given) {
    return CurlTarget::Of({.server = server, .proxy = given})->proxy.value_or("the environment's");
  };
  EXPECT_EQ(proxy("https://api.invalid", "socks5://p.invalid"), "socks5h://p.invalid");
  EXPECT_EQ(proxy("https://127.api.invalid", ""), "the environment's");
  for (const char* server : {"https://127.0.0.2:6443", "https://[::1]", "https://localhost"})
    EXPECT_EQ(proxy(server, ""), "") << server;
}

TEST(ClientTest, AnErrorKeepsTheServersStatus) {
  const auto error_of = [](const std::string& reply) {
    CannedServer server({reply});
    const Client client = Client::Open(Through(server), "the hub").value();
    return ApiError::Of(client.GetText("/").status()).value();
  };
  const ApiError missing = error_of(
      "404 No\r\n\r\n"
      R"({"reason":"NotFound","details":{"kind":"namespaces"}})");
  EXPECT_EQ(fmt::format("{} {} {}", missing.code, missing.reason, missing.resource),
            "404 NotFound namespaces");
  EXPECT_EQ(error_of("502 No\r\n\r\n<html>").code, 502);
  const std::string forbidden = "403 No\r\n\r\n{\"message\":\"services 'quota' is forbidden: ";
  EXPECT_TRUE(error_of(forbidden + "exceeded quota: q\"}").exceeds_quota);
  EXPECT_FALSE(error_of(forbidden + "User cannot patch\"}").exceeds_quota);
  EXPECT_FALSE(ApiError::Of(absl::UnavailableError("the API server answered 500")));
}

TEST(TransportTest, NamesCannotLeaveTheirPathSegment) {
  EXPECT_EQ(ObjectPath(ApiKindOf(Kind::kPod), {Symbol(".."), Symbol("a.b/c?")}),
            "/api/v1/namespaces/%2E%2E/pods/a.b%2Fc%3F");
}

}  // namespace
}  // namespace berth
