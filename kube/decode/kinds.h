#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "kube/decode/document.h"
#include "kube/model/object.h"

namespace berth {

// How the API spells a kind that Berth reads.
struct ApiKind {
  Kind kind;
  std::string_view name;
  std::string_view group;
  std::string_view version;
  std::string_view resource;
  bool namespaced = false;
  bool scheduling = false;  // Read when a pod is scheduled, and so watched by the extender.
  bool optional = false;    // A cluster may not have it, as with a custom resource.
  std::shared_ptr<Object> (*decode)(const Field& object, Object metadata) = nullptr;
  std::string_view selector;  // If set, only objects with these labels are listed and watched.
  std::string_view older_versions;  // To list in, one after another, where `version` is not served.

  std::string ApiVersion() const;
  // The same kind in the first of `older_versions`.
  std::optional<ApiKind> Older() const;
  // "/api/v1/pods": all namespaces.
  std::string ListPath() const;
  // As kubectl has it: "replicas.longhorn.io".
  std::string FullResource() const;
};

std::span<const ApiKind> ApiKinds();
// Those from which a federation counts a member's room, and that its account there may list.
std::span<const ApiKind> MemberKinds();
const ApiKind& ApiKindOf(Kind kind);
// Null for a kind that Berth does not read. An empty `api_version` matches any group.
const ApiKind* FindApiKind(std::string_view api_version, std::string_view name);

// Errors are left in the field's document. An object without a UID, as in a manifest, gets its
// "namespace/name" for one.
std::shared_ptr<Object> DecodeObject(Kind kind, const Field& object,
                                     std::string_view default_namespace = "default");

// The same with the kind's own decoder, for one that is not among ApiKinds().
std::shared_ptr<Object> DecodeObject(const ApiKind& kind, const Field& object,
                                     std::string_view default_namespace = "default");

// Whether an API server wrote the object, and not a person.
bool HasUid(const Field& object);

// For an object that an API server holds, which the user may be unable to change. It leaves no
// error: an object that cannot be read whole comes with `unreadable` set.
std::shared_ptr<Object> DecodeFromServer(const ApiKind& kind, const Field& object,
                                         std::string_view default_namespace = "default");
// DecodeFromServer for an object of a dump, and DecodeObject for a manifest.
std::shared_ptr<Object> DecodeFromFile(const ApiKind& kind, const Field& object,
                                       std::string_view default_namespace = "default");
// For an object in a caller's request. One with a UID and a value that Berth does not know, as a
// newer Kubernetes may send, is unreadable. Any other fault is the caller's, and an error.
std::shared_ptr<Object> DecodeFromRequest(Kind kind, const Field& object);

template <typename T>
std::shared_ptr<T> DecodeFromRequest(const Field& object) {
  return std::static_pointer_cast<T>(DecodeFromRequest(T::kKind, object));
}

template <typename T>
std::shared_ptr<T> Decode(const Field& object) {
  return std::static_pointer_cast<T>(DecodeObject(T::kKind, object));
}

}  // namespace berth
