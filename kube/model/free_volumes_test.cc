#include "kube/model/free_volumes.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <list>

#include "tests/support/property.h"

namespace berth {
namespace {

Symbol AnyValue() { return Symbol(std::to_string(Draw(0, 2))); }

Volume AnyFreeVolume(int number) {
  Volume volume;
  volume.key.name = Symbol(fmt::format("pv{}", number));
  volume.storage_class = Symbol(Draw(0, 4) == 0 ? "slow" : "fast");
  volume.bytes = Draw(1, 3);
  if (Draw(0, 5) == 0) return volume;
  volume.node_affinity.emplace().terms.resize(Draw(1, 2));
  for (NodeSelectorTerm& term : volume.node_affinity->terms) {
    for (const Symbol& key : {names::kZone, names::kHostname}) {
      if (Draw(0, 2) > 0)
        term.labels.requirements.push_back(
            {key, Draw(0, 4) == 0 ? Operator::kNotIn : Operator::kIn, {AnyValue(), AnyValue()}});
    }
  }
  return volume;
}

TEST(FreeVolumesTest, ItFindsWhatGoingThroughEveryVolumeFinds) {
  CheckProperty([] {
    const Symbol fast("fast");
    std::list<Volume> volumes;
    FreeVolumes index;
    for (int i = 0; i < 30; ++i) {
      index.Add(volumes.emplace_back(AnyFreeVolume(i)));
      if (Draw(0, 2) == 0) {
        index.Remove(volumes.front());
        volumes.pop_front();
      }
      Node node;
      node.labels.Set(names::kHostname, AnyValue());
      if (Draw(0, 3) > 0) node.labels.Set(names::kZone, AnyValue());
      Claim claim;
      claim.bytes = Draw(1, 3);
      const Volume* best = nullptr;
      for (const Volume& each : volumes) {
        if (each.storage_class == fast && each.bytes >= claim.bytes && each.AffinityAllows(node) &&
            (best == nullptr || std::tie(each.bytes, each.key) < std::tie(best->bytes, best->key)))
          best = &each;
      }
      Require(index.On(node, claim, fast, [](const Volume&) { return true; }) == best,
              "it is the same volume");
    }
  });
}

}  // namespace
}  // namespace berth
