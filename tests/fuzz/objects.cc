#include <algorithm>
#include <sstream>

#include "base/text.h"
#include "federation/policy/to_yaml.h"
#include "kube/decode/json_tree.h"
#include "kube/decode/manifests.h"
#include "kube/decode/snapshot.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace berth::fuzz {
namespace {

// A number may be spelt in several ways, so only its place is compared.
bool Alike(const Field& value, const YamlNode& node) {
  if (!value.present()) return node.type == YamlNode::Type::kNull;
  if (!value.IsObject() && !value.IsList())
    return node.IsScalar() && (!value.IsString() || value.String() == node.text);
  bool alike = node.type == (value.IsList() ? YamlNode::Type::kList : YamlNode::Type::kMap);
  size_t at = 0;
  if (value.IsList()) {
    value.ForEach([&](Field item) {
      alike = alike && at < node.items.size() && Alike(item, *node.items[at]);
      ++at;
    });
  } else {
    value.ForEachMember([&](std::string_view key, Field inner) {
      alike = alike && at < node.members.size() && node.members[at].key == key &&
              Alike(inner, *node.members[at].value);
      ++at;
    });
  }
  return alike && at == node.items.size() + node.members.size();
}

// U+FDD0 to U+FDEF, and the last two of each plane, or a near miss. yaml-cpp writes them as U+FFFD.
bool MayHoldNoncharacter(std::string_view text) {
  return std::ranges::any_of(
      std::array{"\xEF\xB7", "\xBF\xBE", "\xBF\xBF"},
      [&](const char* bytes) { return text.find(bytes) != std::string_view::npos; });
}

void CheckYaml(const std::string& json) {
  if (MayHoldNoncharacter(json)) return;
  JsonDocument document;
  const Field object = ParseOwn(document, json);
  RefuseRepeatedKeys(object);
  // The reader streams a document's items, and does not keep them.
  if (!document.status().ok() || object["items"].present()) return;
  const std::string yaml = federation::ToYaml(json);
  const absl::StatusOr<YamlNode> again = ParseYamlFile("written", yaml);
  Check(again.ok() && Alike(object, *again), "YAML reads back", yaml);
}

void CheckSnapshot(const ApiKind& kind, const std::string& json) {
  JsonDocument document;
  const Field object = ParseOwn(document, json);
  RefuseRepeatedKeys(object);
  DecodeObject(kind, object);
  const std::string snapshot = SnapshotOf(kind, object);
  if (Refused(document.status())) return;
  const Field kept = ParseOwn(document, snapshot);
  DecodeObject(kind, kept);
  CheckEqual(SnapshotOf(kind, kept), snapshot, "a snapshot of a snapshot is the same");
  CheckOk(document.status(), "a snapshot is read");
}

// Every object with its line, and then the error if there is one.
std::pair<std::string, absl::Status> Contents(std::string_view text, ManifestVisitor visit) {
  std::istringstream bytes{std::string(text)};
  std::string contents;
  const absl::Status status = ReadManifests("file", bytes, [&](const Manifest& manifest) {
    const auto [yaml, lines_before] = manifest.locate();
    contents += fmt::format("{}: {}\n", lines_before + yaml.line, manifest.object.ToJson());
    visit(manifest);
  });
  return {contents, status};
}

}  // namespace

void FuzzObjects(std::string_view text) {
  const auto [contents, status] = Contents(text, [](const Manifest& manifest) {
    Check(Alike(manifest.object, manifest.locate().yaml), "explain and plan see one object");
    CheckYaml(manifest.object.ToJson());
    if (const ApiKind* kind = KindOf(manifest)) CheckSnapshot(*kind, manifest.object.ToJson());
  });
  if (Refused(status)) {
    Check(Message(status).starts_with("file:"), "an error names the file", Message(status));
    return;
  }
  for (const std::string& saved : SavedOtherwise(text)) {
    const auto [other, other_status] = Contents(saved, [](const Manifest&) {});
    if (other_status.ok()) CheckEqual(other, contents, "saving a file otherwise changes no object");
  }
}

}  // namespace berth::fuzz
