#include "federation/admission/review.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "federation/admission/findings.h"
#include "federation/lint/kinds.h"
#include "federation/policy/hub_kinds.h"
#include "federation/policy/json.h"
#include "kube/decode/admission_review.h"

namespace berth::federation {
namespace {

// Where the scale subresource puts the count. Empty for a kind that has none.
std::string TotalPathOf(const ApiKind& kind) {
  if (kind.name == "ReplicaSchedulingPreference") return "/spec/totalReplicas";
  return kind.name == "PropagationPolicy" ? "/spec/placement/replicas" : "";
}

// Null for a request that Berth does not check.
const ApiKind* KindUnderReview(const Field& request) {
  const std::string_view operation = request["operation"].String();
  const std::string_view part = request["subResource"].String();
  if (operation != "CREATE" && operation != "UPDATE") return nullptr;
  const auto is_it = [&](const ApiKind& kind) {
    return kind.group == request["resource"]["group"].String() &&
           kind.resource == request["resource"]["resource"].String() &&
           (part.empty() || (part == "scale" && !TotalPathOf(kind).empty()));
  };
  for (const auto kinds : {OwnKinds(), ClusterPolicyKinds()}) {
    if (const auto found = std::ranges::find_if(kinds, is_it); found != kinds.end()) return &*found;
  }
  for (const ApiKind& kind : SentKinds()) {
    if (Resource::IsWorkloadKind(kind.name) && is_it(kind)) return &kind;
  }
  return nullptr;
}

// All that lint reads. The API server writes keys in a fixed order, so the text can be compared.
std::vector<std::string> LintedFieldsOf(const Field& object) {
  std::vector<std::string> parts;
  for (const Field& part :
       {object["spec"], object["metadata"]["labels"], object["metadata"]["annotations"]})
    parts.push_back(part.present() ? part.ToJson() : "{}");
  return parts;
}

// Changes of finalizers and Berth's own writes are always allowed, whatever is wrong in the hub.
bool IsExempt(const ApiKind& kind, const Field& object, const Field& old) {
  const Field metadata = object["metadata"];
  return metadata["deletionTimestamp"].present() ||
         (old.present() && LintedFieldsOf(old) == LintedFieldsOf(object)) ||
         (kind.name.starts_with("Federated") && metadata["labels"][kHubLabel].present()) ||
         (kind.name == "ReplicaSet" && metadata["ownerReferences"].present());
}

// A Scale holds only the count, so the rest comes from the hub.
absl::StatusOr<Problems> FindingsOfScale(const ApiKind& kind, const Field& request,
                                         InputObjects hub, const Gate& gate) {
  const ObjectKey key{request["namespace"].Name(), request["name"].Name()};
  const auto stored = std::ranges::find(hub, fmt::format("{} {}", kind.name, key.ToString()),
                                        [](const auto& document) { return document->file; });
  if (stored == hub.end()) return Problems();
  Json policy = Json::parse((*stored)->document.root().ToJson());
  if (policy.contains(Json::json_pointer("/metadata/deletionTimestamp"))) return Problems();
  policy[Json::json_pointer(TotalPathOf(kind))] = request["object"]["spec"]["replicas"].Int();
  Document document;
  BERTH_ASSIGN_OR_RETURN(const Field scaled, document.Parse(Dump(policy)));
  const Edit edit{key.ns, *stored, InputObject::FromServer(kind.name, kind.ApiVersion(), scaled)};
  return FindingsOf(edit, std::move(hub), gate);
}

absl::StatusOr<Problems> FindingsOfRequest(const ApiKind& kind, const Field& request,
                                           const HubReader& read_hub, const Gate& gate) {
  const Field object = request["object"];
  const Field old = request["oldObject"];
  if (!object.IsObject()) return Invalid("request.object: must be an object");
  if (IsExempt(kind, object, old)) return Problems();
  BERTH_RETURN_IF_ERROR(Within("request.object", object.CheckStoredNesting()));
  const Symbol ns = request["namespace"].Name();
  absl::StatusOr<InputObjects> hub = read_hub(ns);
  if (!hub.ok()) return absl::UnavailableError("cannot read the hub: " + Message(hub.status()));
  if (request["subResource"].String() == "scale")
    return FindingsOfScale(kind, request, *std::move(hub), gate);
  const auto read = [&](const Field& field) {
    // An old version that is too deep counts as none, so that it can be mended.
    const bool readable = field.present() && field.CheckStoredNesting().ok();
    return readable ? InputObject::FromServer(kind.name, kind.ApiVersion(), field) : nullptr;
  };
  return FindingsOf({ns, read(old), read(object)}, *std::move(hub), gate);
}

// A policy must not do in a member what its author could not do in the hub.
absl::Status CheckAccess(const ApiKind& kind, const Field& request, const AccessReader& read_access,
                         Problems& problems) {
  const Field object = request["object"];
  if (!read_access || !kind.name.ends_with("Policy") || !request["subResource"].String().empty() ||
      IsExempt(kind, object, request["oldObject"]) ||
      object["spec"].ToJson() == request["oldObject"]["spec"].ToJson())
    return absl::OkStatus();
  const InputObjects documents = {InputObject::FromServer(kind.name, kind.ApiVersion(), object)};
  const Hub hub = Hub::Read(documents, request["namespace"].Name());
  const PolicyHead& policy =
      hub.policies.empty() ? static_cast<const PolicyHead&>(hub.overrides.at(0)) : hub.policies[0];
  std::set<std::pair<Symbol, Symbol>> asked;
  for (const ResourceSelector& selector : policy.selectors) {
    if ((IsOpenKind(selector.kind) && kind.namespaced) ||
        !asked.emplace(selector.kind, selector.ns).second)
      continue;
    const absl::StatusOr<KindAccess> access = read_access(selector, request["userInfo"]);
    if (!access.ok())
      return absl::UnavailableError("cannot ask the hub: " + Message(access.status()));
    const auto add = [&](std::string_view rule, Severity severity, std::string message) {
      problems.push_back({selector.location, rule, severity, std::move(message)});
    };
    if (!access->namespaced && kind.namespaced) {
      if (FindHubKind(selector.kind.view()) == nullptr)
        add("unsent-kind", Severity::kError, OnlyByClusterPolicy(selector.kind));
    } else if (!access->may_create) {
      add("escalation", Severity::kError,
          fmt::format("only a user who may create a {} here may select that kind", selector.kind));
    } else if (!access->served) {
      add("unsent-kind", Severity::kWarning,
          fmt::format("the hub has no kind {}; none is sent until it has", selector.kind));
    }
  }
  return absl::OkStatus();
}

AdmissionResponse ResponseTo(const Problems& problems) {
  AdmissionResponse response;
  std::vector<std::string> errors;
  for (const auto& [location, rule, severity, message, misspelt] : problems) {
    (severity == Severity::kWarning ? response.warnings : errors)
        .push_back(Printable(fmt::format("{}: {} [{}]", location.file, message, rule)));
  }
  const std::string head = errors.size() > 1 ? fmt::format("{} errors:\n", errors.size()) : "";
  response.denial = head + Join(errors, "\n");
  return response;
}

}  // namespace

absl::StatusOr<std::string> Review(std::string_view admission_review, const HubReader& read_hub,
                                   const Gate& gate, const AccessReader& read_access) {
  return AnswerAdmissionReview(
      admission_review, [&](const Field& request) -> absl::StatusOr<AdmissionResponse> {
        const ApiKind* kind = KindUnderReview(request);
        if (kind == nullptr) return AdmissionResponse{};
        BERTH_ASSIGN_OR_RETURN(Problems problems,
                               FindingsOfRequest(*kind, request, read_hub, gate));
        BERTH_RETURN_IF_ERROR(CheckAccess(*kind, request, read_access, problems));
        return ResponseTo(problems);
      });
}

}  // namespace berth::federation
