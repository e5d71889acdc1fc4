#include "kube/client/discovery.h"

#include <algorithm>

#include "base/text.h"

namespace berth {
namespace {

using ResourceMatcher = absl::FunctionRef<bool(const Field& resource)>;

// Each group's preferred version is first. Without `only`, of all groups.
absl::StatusOr<std::vector<std::string>> ApiVersions(const Client& client,
                                                     std::optional<std::string_view> only) {
  std::vector<std::string> versions;
  if (!only || only->empty()) versions.emplace_back("v1");
  if (only && only->empty()) return versions;
  BERTH_ASSIGN_OR_RETURN(const Document groups, client.GetJson("/apis"));
  groups["groups"].ForEach([&](Field group) {
    if (only && group["name"].String() != *only) return;
    group["versions"].ForEach([&](Field each) { versions.push_back(each["groupVersion"].Text()); });
  });
  return versions;
}

absl::StatusOr<ServedKindPtr> FindIn(const Client& client, std::span<const std::string> versions,
                                     ResourceMatcher matches, std::string_view written) {
  absl::Status first_error;
  for (const std::string& version : versions) {
    const std::string_view group = GroupOfVersion(version);
    const absl::StatusOr<Document> list =
        client.GetJson((group.empty() ? "/api/" : "/apis/") + version);
    if (!list.ok()) {
      if (!absl::IsNotFound(list.status())) first_error.Update(list.status());
      continue;
    }
    for (const Field& resource : (*list)["resources"].Items()) {
      if (resource["name"].String().find('/') != std::string_view::npos || !matches(resource))
        continue;
      return std::make_shared<const ServedKind>(ServedKind{
          resource["kind"].Text(), std::string(group), version.substr(version.find('/') + 1),
          resource["name"].Text(), resource["namespaced"].Bool()});
    }
  }
  BERTH_RETURN_IF_ERROR(first_error);
  return absl::NotFoundError(fmt::format("the API server has no kind {}", Quoted(written)));
}

}  // namespace

absl::StatusOr<ServedKindPtr> DiscoverKind(const Client& client, std::string_view group,
                                           std::string_view version, std::string_view name) {
  BERTH_ASSIGN_OR_RETURN(std::vector<std::string> versions, ApiVersions(client, group));
  const auto asked = std::ranges::find_if(versions, [&](const std::string& each) {
    return each.substr(each.find('/') + 1) == version;
  });
  if (asked != versions.end()) std::ranges::rotate(versions.begin(), asked, asked + 1);
  return FindIn(
      client, versions, [&](const Field& resource) { return resource["kind"].String() == name; },
      group.empty() ? std::string(name) : fmt::format("{}.{}", name, group));
}

absl::StatusOr<ServedKindPtr> DiscoverSpelling(const Client& client, std::string_view written) {
  const size_t dot = written.find('.');
  const std::string_view name = written.substr(0, dot);
  BERTH_ASSIGN_OR_RETURN(
      const std::vector<std::string> versions,
      ApiVersions(client, dot == std::string_view::npos ? std::nullopt
                                                        : std::optional(written.substr(dot + 1))));
  const auto is_it = [&](const Field& text) { return EqualsIgnoringCase(text.String(), name); };
  return FindIn(
      client, versions,
      [&](const Field& resource) {
        return is_it(resource["name"]) || is_it(resource["kind"]) ||
               std::ranges::any_of(resource["shortNames"].Items(), is_it);
      },
      written);
}

}  // namespace berth
