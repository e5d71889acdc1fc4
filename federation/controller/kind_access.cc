#include "federation/controller/kind_access.h"

#include "federation/controller/further_kinds.h"

namespace berth::federation {

absl::StatusOr<KindAccess> ReadKindAccess(const Client& hub, const ResourceSelector& selector,
                                          const Field& user) {
  constexpr ApiKind kAccessReview{
      .group = "authorization.k8s.io", .version = "v1", .resource = "subjectaccessreviews"};
  const Client client = hub.WithTimeout(absl::Seconds(3));
  const absl::StatusOr<ServedKindPtr> kind =
      DiscoverInHub(client, selector.kind, selector.api_version);
  if (!absl::IsNotFound(kind.status())) BERTH_RETURN_IF_ERROR(kind.status());
  Json spec = {{"user", user["username"].Text()},
               {"resourceAttributes",
                {{"verb", "create"},
                 {"group", GroupOfKind(selector.kind)},
                 {"resource", kind.ok() ? (*kind)->resource : "*"},
                 {"namespace", selector.ns.view()}}}};
  for (const char* key : {"uid", "groups", "extra"}) {
    if (user[key].present()) spec[key] = Json::parse(user[key].ToJson());
  }
  BERTH_ASSIGN_OR_RETURN(const Document review,
                         client.Create(kAccessReview, {}, Dump({{"spec", spec}})));
  return KindAccess{kind.ok(), !kind.ok() || (*kind)->namespaced,
                    review["status"]["allowed"].Bool()};
}

}  // namespace berth::federation
