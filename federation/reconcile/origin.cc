#include "federation/reconcile/origin.h"

#include "base/text.h"
#include "federation/policy/json.h"

namespace berth::federation {

std::optional<Origin> Origin::Of(const Stored& copy) {
  const Symbol& text = copy.Annotation(kOriginKey);
  if (text.empty()) return std::nullopt;
  thread_local Document document;
  const absl::StatusOr<Field> root = document.Parse(text.view());
  if (!root.ok()) return std::nullopt;
  const auto number = [](const Field& field) { return ParseInt(field.Text()).value_or(0); };
  const auto version = [&](const Field& field) {
    return Version{field["uid"].Name(), number(field["generation"])};
  };
  const Origin origin{version(root->Require("workload")), version(root->Require("policy")),
                      (*root)["total"].Int(), (*root)["copies"].Int(), number((*root)["kept"])};
  return document.status().ok() ? std::optional(origin) : std::nullopt;
}

std::string Origin::ToString() const {
  const auto version = [](const Version& of) {
    return Json{{"uid", of.uid.view()}, {"generation", of.generation}};
  };
  Json json = {{"workload", version(workload)}, {"policy", version(policy)}, {"total", total}};
  if (copies > 0) json["copies"] = copies;
  if (kept > 0) json["kept"] = kept;
  return Dump(json);
}

bool Origin::IsOn(const Stored& copy) const {
  const std::optional<Origin> told = Of(copy);
  const auto covers = [](const Version& now, const Version& then) {
    return now.uid == then.uid && now.generation >= then.generation;
  };
  return told && covers(workload, told->workload) && covers(policy, told->policy) &&
         std::tie(total, copies, kept) == std::tie(told->total, told->copies, told->kept);
}

}  // namespace berth::federation
