#include "plugins/stock/term_matches.h"

#include <gtest/gtest.h>

#include "plugins/testing/builders.h"
#include "tests/support/property.h"

namespace berth {
namespace {

TEST(TermMatchesTest, AKeptAnswerAgreesWithACountFromScratch) {
  ClusterState cluster;
  const auto add = [&](int id, int node, bool matches) {
    PodBuilder(std::to_string(id))
        .Label("id", std::to_string(id))
        .Label("tier", matches ? "back" : "front")
        .On(std::to_string(node))
        .AddTo(cluster);
  };
  for (int id = 0; id < 600; ++id) add(id, id % 7, true);
  const std::vector<PodAffinityTerm> terms = {
      {.selector = *LabelSelector::Parse("tier=back"), .namespaces = {Symbol("default")}}};
  const auto kept = cluster.Track<TermMatches>().Of(terms);
  CheckProperty([&] {
    add(Draw(0, 700), Draw(0, 9), Draw(0, 1) == 0);
    cluster.Remove(Kind::kPod, {Symbol("default"), Symbol(std::to_string(Draw(0, 700)))});
    Require(cluster.Track<TermMatches>().Of(terms) == kept, "it is kept");
    Require(*kept == *TermMatches(cluster).Of(terms), "and is current");
  });
}

}  // namespace
}  // namespace berth
