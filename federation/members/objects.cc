#include "federation/members/objects.h"

#include <atomic>

#include "base/text.h"
#include "federation/policy/json.h"
#include "kube/client/discovery.h"

namespace berth::federation {
namespace {

std::string ReadinessOf(const Field& object) {
  const Field status = object.Find("status");
  const auto of = [&](const char* ready, const Field& wanted) {
    return fmt::format("{}/{}", ParseInt(status.Find(ready).Text()).value_or(0), wanted.Text());
  };
  if (const Field wanted = object.Find("spec").Find("replicas"); wanted.IsScalar())
    return of("readyReplicas", wanted);
  if (const Field wanted = status.Find("desiredNumberScheduled"); wanted.IsScalar())
    return of("numberReady", wanted);
  const Field conditions = status.Find("conditions");
  for (const Field& condition : conditions.IsList() ? conditions.Items() : std::vector<Field>()) {
    const std::string type = condition.Find("type").Text();
    if (type == "Ready" || type == "Complete" || type == "Established")
      return condition["status"].Text();
  }
  return "";
}

MemberObject DecodeMemberObject(const Symbol& cluster, const ApiKind& kind, const Field& object) {
  const Field metadata = object["metadata"];
  Json whole = {{"apiVersion", kind.ApiVersion()}, {"kind", kind.name}};
  whole.update(Json::parse(object.ToJson()));
  whole["metadata"].erase("managedFields");
  return {cluster,
          {metadata["namespace"].Name(), metadata["name"].Name()},
          ReadinessOf(object),
          metadata["creationTimestamp"].Time(),
          Dump(whole)};
}

MemberEvent DecodeMemberEvent(const Symbol& cluster, const Field& event) {
  const Field about = event["involvedObject"];
  return {cluster,
          event["metadata"]["namespace"].Name(),
          fmt::format("{}/{}", about["kind"].String(), about["name"].String()),
          event["type"].Text(),
          event["reason"].Text(),
          event["message"].Text(),
          std::max({event["metadata"]["creationTimestamp"].Time(), event["lastTimestamp"].Time(),
                    event["series"]["lastObservedTime"].Time()})};
}

}  // namespace

absl::StatusOr<FromMembers<MemberObject>> ListMemberObjects(const Client& hub,
                                                            std::string_view kind,
                                                            const MemberQuery& query) {
  std::atomic<bool> any_has_it = false;
  BERTH_ASSIGN_OR_RETURN(
      FromMembers<MemberObject> found,
      AskMembers<MemberObject>(
          hub, query,
          [&](const Symbol& name,
              const Client& member) -> absl::StatusOr<std::vector<MemberObject>> {
            std::vector<MemberObject> objects;
            const absl::StatusOr<ServedKindPtr> served = DiscoverSpelling(member, kind);
            if (absl::IsNotFound(served.status())) return objects;
            any_has_it = true;
            BERTH_RETURN_IF_ERROR(served.status());
            const ApiKind api = (*served)->api();
            ListOptions options = query.AsListOptions();
            if (!api.namespaced) options.ns = {};
            BERTH_RETURN_IF_ERROR(member.List(api, options, [&](const Field& object) {
              objects.push_back(DecodeMemberObject(name, api, object));
            }));
            return objects;
          }));
  if (!any_has_it && found.missing.empty())
    return Invalid("{} is not clusters, orphans or a kind that a member has", Quoted(kind));
  return found;
}

absl::StatusOr<FromMembers<MemberEvent>> ListMemberEvents(const Client& hub,
                                                          const MemberQuery& query) {
  const ListOptions options{query.ns, query.selector,
                            query.name.empty() ? "" : "involvedObject.name=" + query.name};
  BERTH_ASSIGN_OR_RETURN(
      FromMembers<MemberEvent> found,
      AskMembers<MemberEvent>(
          hub, query,
          [&](const Symbol& name,
              const Client& member) -> absl::StatusOr<std::vector<MemberEvent>> {
            std::vector<MemberEvent> events;
            ApiKind kind = kEventKind;
            kind.namespaced = true;
            BERTH_RETURN_IF_ERROR(member.List(kind, options, [&](const Field& event) {
              events.push_back(DecodeMemberEvent(name, event));
            }));
            return events;
          }));
  std::ranges::sort(found.items, {}, [](const MemberEvent& event) {
    return std::tie(event.last_seen, event.cluster, event.object, event.reason);
  });
  return found;
}

}  // namespace berth::federation
