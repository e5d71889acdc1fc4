#include "federation/planner/references.h"

namespace berth::federation {
namespace {

// By key, since volumes, projections and the environment all spell them alike.
void FindReferences(const Field& value, std::set<Reference>& found) {
  if (value.IsList()) value.ForEach([&](Field item) { FindReferences(item, found); });
  if (!value.IsObject()) return;
  const auto add = [&](std::string_view kind, const Field& name) {
    if (name.IsList() || name.IsObject()) return;
    if (const std::string text = name.Text(); !text.empty()) found.emplace(kind, text);
  };
  const auto add_member = [&](std::string_view kind, const Field& source, std::string_view key) {
    if (source.IsObject()) add(kind, source[key]);
  };
  value.ForEachMember([&](std::string_view key, Field inner) {
    if (key == "configMap" || key == "configMapRef" || key == "configMapKeyRef")
      add_member("ConfigMap", inner, "name");
    if (key == "persistentVolumeClaim") add_member("PersistentVolumeClaim", inner, "claimName");
    if (key == "serviceAccountName") add("ServiceAccount", inner);
    if (key == "secret" || key == "azureFile") add_member("Secret", inner, "secretName");
    if (key == "secret" || key == "secretRef" || key == "secretKeyRef" ||
        key == "nodePublishSecretRef")
      add_member("Secret", inner, "name");
    if (key == "imagePullSecrets" && inner.IsList())
      inner.ForEach([&](Field secret) { add_member("Secret", secret, "name"); });
    FindReferences(inner, found);
  });
}

}  // namespace

std::set<Reference> ReferencesIn(const Field& spec) {
  std::set<Reference> found;
  FindReferences(spec, found);
  return found;
}

std::set<Reference> ReferencesOf(std::string_view json) {
  Document document;
  const Field object = *document.Parse(json);
  return ReferencesIn(object.Has("imagePullSecrets") ? object : object["spec"]);
}

}  // namespace berth::federation
