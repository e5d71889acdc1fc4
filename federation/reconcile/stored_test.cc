// What a release's controller stored in the hub and in members still opens.
#include <gtest/gtest.h>

#include "base/file.h"
#include "federation/policy/hub_kinds.h"
#include "federation/reconcile/origin.h"
#include "federation/reconcile/revision.h"

namespace berth::federation {
namespace {

// The last object of each kind.
std::map<std::string, UnstructuredPtr> ReadStored(const std::string& name, Store& store) {
  std::map<std::string, UnstructuredPtr> by_kind;
  Document document;
  document.Parse(ReadFile("tests/stored/" + name).value())
      .value()["items"]
      .ForEach([&](Field item) {
        const std::string kind(item["kind"].String());
        const auto object = std::static_pointer_cast<const Unstructured>(
            DecodeObject(AsUnstructured(*FindHubKind(kind)), item));
        store.Set({object->key, Symbol(kind)}, by_kind[kind] = object);
      });
  return by_kind;
}

TEST(StoredTest, ARevisionOpensWithAllThatItSends) {
  Store hub;
  const auto stored = ReadStored("0.2.0/hub-state.json", hub);
  const std::string name = stored.at("Secret")->key.name.str();
  const auto revision =
      Revision::Load(*stored.at("PropagationPolicy"), name.substr(name.rfind('-') + 1), hub, {});
  ASSERT_NE(revision, nullptr);
  std::set<std::string> kinds;
  for (const Resource& resource : revision->resources) kinds.insert(resource.kind.str());
  EXPECT_EQ(kinds, (std::set<std::string>{"ConfigMap", "Deployment"}));
}

TEST(StoredTest, ACopyStillNamesItsOrigin) {
  Store hub;
  Store member;
  const auto in_hub = ReadStored("0.2.0/hub-state.json", hub);
  const OriginAnnotation origin =
      OriginAnnotation::Of(*ReadStored("0.2.0/copies.json", member).at("Deployment"))
          .value_or(OriginAnnotation());
  EXPECT_EQ(origin.total, 6);
  EXPECT_TRUE(origin.workload.IsReachedBy(*in_hub.at("Deployment")));
  EXPECT_TRUE(origin.policy.IsReachedBy(*in_hub.at("PropagationPolicy")));
}

}  // namespace
}  // namespace berth::federation
