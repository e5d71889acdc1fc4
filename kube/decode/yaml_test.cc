#include "kube/decode/yaml.h"

#include "kube/model/pod.h"
#include "plugins/testing/matchers.h"
#include "tests/support/objects.h"

namespace berth {
namespace {

std::string JsonOfYaml(std::string_view yaml) {
  const absl::StatusOr<Document> document = ParseYamlFile("f", yaml);
  return document.ok() ? document->root().ToJson() : Message(document.status());
}

TEST(YamlTest, ScalarsMeanWhatTheyMeanToKubectl) {
  const std::pair<const char*, const char*> cases[] = {
      {"[yes, Y, ON, True, no, n, Off, FALSE]", "[true,true,true,true,false,false,false,false]"},
      {"[yEs, tRUE, 'yes', !!str no, ! on]", R"(["yEs","tRUE","yes","no","on"])"},
      {"[~, null, Null, '', !!null '']", R"([null,null,null,"",null])"},
      {"[0644, 0o17, 0x1F, 0b11, -0x10, 1_000, +5, 08, -0]", "[420,15,31,3,-16,1000,5,8,0]"},
      {"[3.0, 1.10, .5, 1e3, -2.5E-1, 1.]", "[3,1.1,0.5,1000,-0.25,1]"},
      {"[9007199254740993, 18446744073709551615]", "[9007199254740993,18446744073709551615]"},
      {"[1.2.3, 100m, 1e, 12:30, 2025-01-31, 0x, ., +, --1, 1e999, -inf]",
       R"(["1.2.3","100m","1e","12:30","2025-01-31","0x",".","+","--1","1e999","-inf"])"},
  };
  for (const auto& [yaml, json] : cases) EXPECT_EQ(JsonOfYaml(yaml), json);
}

TEST(YamlTest, AFieldIsReadByItsValueAndANameAsItWasWritten) {
  const auto pod = ParseObject<Pod>(R"(
kind: Pod
metadata: {name: no, labels: {version: 1.10}}
spec:
  hostNetwork: yes
  nodeName: n
  priority: 010
  containers: [{resources: {requests: {cpu: 010}}, ports: [{containerPort: 80}]}])");
  EXPECT_EQ(pod->key.name, "no");
  EXPECT_EQ(pod->node_name, "n");
  EXPECT_EQ(pod->labels[Symbol("version")], "1.10");
  EXPECT_EQ(pod->priority, 8);
  EXPECT_EQ(pod->request.total[names::kCpu], 8000);
}

TEST(YamlTest, ACommentMayBeInAnyEncoding) {
  EXPECT_EQ(JsonOfYaml("a: é\nb: c # caf\xE9\n"), R"({"a":"é","b":"c"})");
}

TEST(YamlTest, ErrorsHaveTheirLinesBeyondTheFirstBlock) {
  std::string head;
  for (int i = 0; i < 20'000; ++i) head += fmt::format("key{}: value\n", i);
  EXPECT_EQ(JsonOfYaml(head + "a: \x01\n"),
            "f:20001: not YAML: control characters are not allowed");
  EXPECT_THAT(JsonOfYaml(head + "a:\n\tb: c\n"),
              testing::HasSubstr("line 20002 starts with a tab"));
  EXPECT_THAT(JsonOfYaml(head + "a: 'b\nc: d\n"), testing::HasSubstr("starts on line 20001"));
  EXPECT_EQ(JsonOfYaml(head + "a: *b"), R"(f:20001: not YAML: no anchor is named "b")");
}

TEST(YamlTest, AFileThatIsNoListKeepsItsItems) {
  EXPECT_EQ(JsonOfYaml("items: [a]"), R"({"items":["a"]})");
}

}  // namespace
}  // namespace berth
