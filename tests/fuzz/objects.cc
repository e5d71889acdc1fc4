#include <algorithm>
#include <sstream>

#include "base/text.h"
#include "federation/policy/to_yaml.h"
#include "kube/decode/manifests.h"
#include "kube/decode/snapshot.h"
#include "kube/decode/yaml.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace berth::fuzz {
namespace {

// A number may be spelt in several ways, so only its place is compared.
bool Alike(const Field& a, const Field& b) {
  if (a.IsList() && b.IsList()) return std::ranges::equal(a.Items(), b.Items(), Alike);
  if (a.IsObject() && b.IsObject()) {
    return std::ranges::equal(a.Members(), b.Members(), [](const auto& x, const auto& y) {
      return x.first == y.first && Alike(x.second, y.second);
    });
  }
  if (!a.IsScalar() || !b.IsScalar()) return !a.present() && !b.present();
  return a.IsString() == b.IsString() && (!a.IsString() || a.String() == b.String());
}

void CheckYaml(const std::string& json) {
  Document document;
  const Field object = ParseOwn(document, json);
  object.RefuseRepeatedKeys();
  if (!document.status().ok()) return;
  const std::string yaml = federation::ToYaml(json);
  const absl::StatusOr<Document> again = ParseYamlFile("written", yaml);
  Check(again.ok() && Alike(object, again->root()), "YAML reads back", yaml);
}

void CheckSnapshot(const ApiKind& kind, const std::string& json) {
  Document document;
  const Field object = ParseOwn(document, json);
  object.RefuseRepeatedKeys();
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
    contents += fmt::format("{}: {}\n", manifest.Copy().root().line(), manifest.object.ToJson());
    visit(manifest);
  });
  return {contents, status};
}

}  // namespace

void FuzzObjects(std::string_view text) {
  const auto [contents, status] = Contents(text, [](const Manifest& manifest) {
    Check(Alike(manifest.object, manifest.Copy().root()), "explain and plan see one object");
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
