#include "engine/node_finder.h"

#include <gtest/gtest.h>

#include "plugins/testing/builders.h"
#include "tests/support/property.h"

namespace berth {
namespace {

TEST(NodeFinderTest, AgreesWithTheClusterAsNodesComeAndGo) {
  CheckProperty([] {
    ClusterState cluster;
    const auto any_name = [] { return std::string(Draw(1, 6), 'n'); };
    for (int event = 0; event < 30; ++event) {
      const NodePtr node = NodeBuilder(any_name()).Shared();
      if (Draw(0, 2) == 0) cluster.Remove(Kind::kNode, node->key);
      if (Draw(0, 2) == 0) cluster.Apply(node);
      if (Draw(0, 4) == 0) PodBuilder("p").On(any_name()).AddTo(cluster);
      for (int i = 0; i < 5; ++i) {
        const std::string name = any_name();
        Require(cluster.Track<NodeFinder>().Find(name) == cluster.FindNode(name), "the same node");
      }
    }
  });
}

}  // namespace
}  // namespace berth
