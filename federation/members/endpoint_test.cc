#include "federation/members/endpoint.h"

#include <absl/strings/escaping.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace berth::federation {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

absl::StatusOr<Connection> ConnectionOf(std::string_view spec, const std::string& token) {
  Document cluster;
  Document secret;
  return ConnectionTo(
      *cluster.Parse(fmt::format(R"({{"spec":{{{}}}}})", spec)),
      *secret.Parse(fmt::format(R"({{"data":{{"token":"{}"}}}})", absl::Base64Escape(token))));
}

TEST(EndpointTest, TakesTheAddressTheCaTheProxyAndTheToken) {
  const auto connection = ConnectionOf(
      R"("apiEndpoint":"https://a.invalid/k8s/","caBundle":"UEVN","proxyURL":"http://p.invalid:1/")",
      "hunter2\n");
  ASSERT_TRUE(connection.ok()) << connection.status();
  EXPECT_EQ(connection->server, "https://a.invalid/k8s");
  EXPECT_EQ(connection->certificate_authority, "PEM");
  EXPECT_EQ(connection->proxy, "http://p.invalid:1");
  EXPECT_EQ(connection->credentials.token, "hunter2");
  EXPECT_FALSE(connection->skip_verification);
}

TEST(EndpointTest, OnlyAStarTurnsVerificationOff) {
  for (const std::string_view check : {"*", "SubjectName"}) {
    const auto connection = ConnectionOf(
        fmt::format(R"("apiEndpoint":"https://a.invalid","disabledTLSValidations":["{}"])", check),
        "hunter2");
    ASSERT_TRUE(connection.ok()) << connection.status();
    EXPECT_EQ(connection->skip_verification, check == "*");
  }
}

TEST(EndpointTest, NamesWhatIsWrongAndNoCredential) {
  const struct {
    std::string_view spec;
    std::string token;
    std::string want;
  } cases[] = {
      {"", "hunter2", "spec.apiEndpoint: must be an https URL"},
      {R"("apiEndpoint":"http://a.invalid")", "hunter2", "must be an https URL"},
      {R"("apiEndpoint":"https://")", "hunter2", "must be an https URL"},
      {R"("apiEndpoint":"https://me:hunter2@a.invalid")", "t", "must have no user"},
      {R"("apiEndpoint":"https://a.invalid","caBundle":"/ca.crt")", "hunter2", "spec.caBundle"},
      {R"("apiEndpoint":"https://a.invalid","proxyURL":"socks5://me:hunter2@p.invalid/x")", "t",
       "spec.proxyURL"},
      {R"("apiEndpoint":"https://a.invalid")", "", "has no key token"},
      {R"("apiEndpoint":"https://a.invalid")", "hunter2\nhunter2", "not a bearer token"},
  };
  for (const auto& c : cases) {
    EXPECT_THAT(Message(ConnectionOf(c.spec, c.token).status()),
                AllOf(HasSubstr(c.want), Not(HasSubstr("hunter2"))))
        << c.spec;
  }
}

}  // namespace
}  // namespace berth::federation
