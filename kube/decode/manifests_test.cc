#include "kube/decode/manifests.h"

#include <sstream>

#include "base/text.h"
#include "plugins/testing/matchers.h"
#include "tests/support/objects.h"
#include "tests/support/temp_dir.h"

namespace berth {
namespace {

// The objects' names run together, or the error.
std::string NamesIn(std::string_view text) {
  const auto objects = ParseObjects(text);
  if (!objects.ok()) return Message(objects.status());
  std::string names;
  for (const ObjectPtr& object : *objects) names += object->key.name.view();
  return names;
}

std::string Utf16(std::string_view ascii, bool big_endian) {
  std::string wide;
  for (const char c : ascii) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

TEST(ManifestsTest, ReadsEveryShapeOfFile) {
  const std::string a = R"({"kind":"Pod","metadata":{"name":"a"}})";
  const std::string b = R"({"kind":"Node","metadata":{"name":"b","labels":{"x":"]}\"\\"}}})";
  const std::string yaml =
      "kind: Pod\r\nmetadata:\r\n  name: a\r\n---\r\nkind: Node\r\nmetadata:\r\n  name: b\r\n";
  const std::pair<const char*, std::string> cases[] = {
      {"documents with CRLF", yaml},
      {"empty documents and comments", "---\n# note\n---\n" + a + "\n---\n---\n" + b},
      {"a YAML List", "items:\n- " + a + "\n- " + b + "\nkind: List\n"},
      {"a JSON List", R"({"items": [)" + a + ",\n" + b + R"(], "kind": "List"})"},
      {"JSON documents", a + "\n" + b},
      {"JSON between dashes", a + "\n---\n" + b},
      {"a typed list", R"({"kind":"PodList","items":[{"metadata":{"name":"a"}}]})" + b},
      {"a List in a List", "kind: List\nitems:\n- {kind: List, items: [" + a + "]}\n- " + b},
      {"items behind an alias", "kind: List\nx: &all [" + a + "," + b + "]\nitems: *all"},
      {"other kinds", yaml + "---\n{kind: ConfigMap, metadata: {name: c}}"},
      {"lines that end with CR", "kind: Pod\rmetadata: {name: a}\r---\r" + b + "\r"},
      {"another group's Node",
       yaml + "---\n{apiVersion: x.io/v1, kind: Node, metadata: {name: c}}"},
      {"a byte order mark", "\xEF\xBB\xBF" + a + b},
      {"two files with marks, joined", "\xEF\xBB\xBF" + a + "\n---\n\xEF\xBB\xBF" + b},
      {"UTF-16LE", "\xFF\xFE" + Utf16(yaml, false)},
      {"UTF-16BE", "\xFE\xFF" + Utf16(a + b, true)},
      {"UTF-16 with no mark", Utf16(yaml, false)},
  };
  for (const auto& [name, text] : cases) EXPECT_EQ(NamesIn(text), "ab") << name;
  EXPECT_EQ(NamesIn(""), "");
}

TEST(ManifestsTest, NamesWhatAnEditorOrAWebPagePutIn) {
  const std::pair<const char*, const char*> cases[] = {
      {"kind: Pod\nmetadata:\n\tname: a", "line 3 starts with a tab"},
      {"```yaml\nkind: Pod\n```", "line 1 is a Markdown fence"},
      {"{\n// A pod\n\"kind\": \"Pod\", \"a\": 1: 2}", "line 2 starts with //"},
      {"kind:\u00a0Pod\nmetadata: {}", "line 1 has a no-break space"},
      {"kind: Pod\nspec:\n\u00a0\u00a0nodeName: a",
       "test.yaml:3: the line is indented with no-break"},
      {"kind: Pod\n# caf\xE9\nx: caf\xE9", "test.yaml:3: not UTF-8"},
      {"{\"kind\": \"Pod\",\n\"x\": \"caf\xE9\"}",
       "test.yaml:2: not JSON: invalid string: ill-formed UTF-8"},
      {"{\"items\": [\n{},\n{}],\n\"kind\": \"List\",\n}", "test.yaml:5: not JSON: unexpected '}'"},
      {R"({"kind": "Pod", "spec": {"priority": 1, "priority": 2}})",
       R"(spec: the key "priority" is given twice)"},
      {"items: [{metadata: {name: p}}]\nkind: PodList", "put the list's kind before its items"},
      {"{kind: Pod, metadata: {name: p}, spec: {priority: '3'}}", R"("3"; remove the quotes)"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(ParseObjects(text), FailsWith(error)) << text;
}

TEST(ManifestsTest, ReadsYamlEscapesForSpaceAndNextLine) {
  const auto node = ParseObject<Node>(R"({kind: Node, metadata: {name: "\_à\N"}})");
  EXPECT_EQ(node->key.name, "\u00a0\u00e0\u0085");
}

TEST(ManifestsTest, AGeneratedNameFollowsTheContentAndNotItsSpelling) {
  const std::string name = NamesIn("{kind: Pod, metadata: {generateName: p-, labels: {a: 1}}}");
  EXPECT_EQ(NamesIn("{metadata: {labels: {a: '1'}, generateName: p-}, kind: Pod}"), name);
  EXPECT_NE(NamesIn("{kind: Pod, metadata: {generateName: p-, labels: {a: 2}}}"), name);
}

TEST(ManifestsTest, LocatesJsonThatYamlParsersRefuse) {
  std::istringstream text(R"({"kind": "A", "note": "\ud83d\ude80 \"[", "none": [null, {}],
      "spec"
      : [1,
         true]})");
  Document copy;
  EXPECT_THAT(ReadManifests("f", text, [&](const Manifest& m) { copy = m.Copy(); }), IsOk());
  EXPECT_EQ(copy.root().ToJson(),
            R"({"kind":"A","note":"🚀 \"[","none":[null,{}],"spec":[1,true]})");
  EXPECT_EQ(copy.root().LineOf(std::vector<std::string>{"spec"}), 2);
  EXPECT_EQ(copy.root().LineOf(std::vector<std::string>{"spec", "[1]"}), 4);
}

TEST(ManifestsTest, ItemsMayStraddleTheBlocksThatAreRead) {
  const std::string item = R"({"kind":"Pod","metadata":{"name":"a","labels":{"k":"\\\"}"}}})";
  const std::vector<std::string> items(3000, item);
  for (size_t shift = 0; shift < 8; ++shift) {
    const std::string list = R"({"items":[)" + std::string(shift, ' ') + Join(items, ",") + "]}";
    EXPECT_EQ(NamesIn(list), std::string(3000, 'a'));
  }
}

TEST(ManifestsTest, OwnKeysOutrankMergedOnesAndEarlierMergesLaterOnes) {
  const auto node = ParseObject<Node>(R"(
kind: Node
x: [&first {a: 1, b: 1}, &second {b: 2, c: 1.10}]
metadata: {name: n, labels: {<<: [*first, *second], a: 0}})");
  std::string labels;
  for (const auto& [key, value] : node->labels) labels += fmt::format("{}={} ", key, value);
  EXPECT_EQ(labels, "a=0 b=1 c=1.10 ");
}

TEST(ManifestsTest, ErrorsNameTheFileLineObjectAndField) {
  const std::pair<const char*, const char*> cases[] = {
      {"---\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - resources:\n"
       "      requests:\n        cpu: 2x\n",
       R"(test.yaml:8: Pod p: spec.containers[0].resources.requests.cpu: "2x" is not a quantity)"},
      {"{\"items\": [\n{\"kind\": \"Pod\",\n\t\"metadata\": {\"name\": \"p\"},\n"
       "\t\"spec\": {\"priority\": \"high\"}}]}",
       "test.yaml:4: Pod p: spec.priority: must be a whole number, not a string"},
      {"kind: Pod\nmetadata: {}", "test.yaml:2: Pod: metadata: name is missing"},
      {"metadata: {name: p}", "test.yaml:1: p: kind is missing"},
      {"{kind: Pod, metadata: {name: p}, spec: {overhead: {cpu: -1}}}", "must not be negative"},
      {"{kind: Node, metadata: {name: n}, spec: {taints: [{key: k, effect: NoShedule}]}}",
       R"(did you mean "NoSchedule"?)"},
      {"kind: Pod\nkind: Node", R"(test.yaml:2: the key "kind" is given twice)"},
      {"kind: Pod\nx: [", "not YAML"},
      {", a", "test.yaml:1: not YAML"},
      {"kind: Pod\nx: {{ .Values.x }}", "test.yaml:2: a key must be text"},
      {"just words", "test.yaml:1: not a Kubernetes object"},
      {"{\"items\": [\n{\"kind\":", "test.yaml:2: the file ends inside"},
      {"\xFF\xFE!", "test.yaml: broken UTF-16LE"},
      {"a: &a [*a]", "an alias is inside its own anchor"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(ParseObjects(text), FailsWith(error)) << text;
}

TEST(ManifestsTest, RefusesAliasBombsAndDeepNesting) {
  std::string bomb = "a0: &a0 {x: y}\n";
  std::string chain = bomb;
  for (int i = 1; i < 200; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", i, i - 1);
    chain += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(ParseObjects(bomb), FailsWith("aliases expand"));
  const std::string deep(20'000, '[');
  for (const std::string& text :
       {chain, "a: " + deep, R"({"a":)" + deep, R"({"items":[{"a":)" + deep}) {
    EXPECT_THAT(ParseObjects(text), FailsWith("nested more than 100 deep"));
  }
}

TEST(ManifestsTest, ReadsAFolderInNameOrderAndSkipsHiddenFiles) {
  const TempDir dir;
  dir.Write("b/deep.JSON", R"({"kind": "B"})");
  dir.Write("a.yml", "kind: A");
  dir.Write("c.yaml", "{kind: List, items: []}");
  dir.Write(".git/x.yaml", "[");
  dir.Write("notes.txt", "[");
  std::string kinds;
  const auto read = [&](const std::string& path) {
    return ReadManifestPaths({&path, 1}, [&](const Manifest& m) { kinds += m.kind; });
  };
  EXPECT_THAT(read(dir.path()), IsOk());
  EXPECT_EQ(kinds, "AB");
  EXPECT_THAT(read(dir.Path("gone.yaml")), FailsWith("gone.yaml: No such file"));
}

TEST(ManifestsTest, KeepsLinesAndAnchorsInAListTooLongToParseAtOnce) {
  std::string items;
  for (int i = 0; i < 3000; ++i)
    items += fmt::format("- metadata:\n    name: pod-with-a-long-name-{}\n", i);
  const std::string head = "kind: PodList\nitems:\n";
  EXPECT_THAT(ParseObjects(head + items), IsOkAndHolds(testing::SizeIs(3000)));
  EXPECT_THAT(ParseObjects(head + items + "- metadata:\n    name: [x]\n"),
              FailsWith("test.yaml:6004:"));
  EXPECT_THAT(ParseObjects(head + "- metadata: &m {name: a}\n" + items + "- metadata: *m\n"),
              IsOkAndHolds(testing::SizeIs(3002)));
}

}  // namespace
}  // namespace berth
