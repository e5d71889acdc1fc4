#include "plugins/stock/stock_fixture.h"

namespace berth {
namespace {

// a and b share a zone, and d has none.
std::string ZonedNodes() {
  return NodeDoc("a", "zone: z1") + NodeDoc("b", "zone: z1") +
         NodeDoc("c", "zone: z2", "spec: {taints: [{key: k, effect: NoSchedule}]}") + NodeDoc("d");
}

std::string ZoneTerm(std::string_view app, std::string_view more = "") {
  return fmt::format("{{topologyKey: zone, labelSelector: {{matchLabels: {{app: {}}}}}, {}}}", app,
                     more);
}

std::string Requires(std::string_view kind, std::string_view terms) {
  return fmt::format("affinity: {{{}: {{requiredDuringSchedulingIgnoredDuringExecution: [{}]}}}}",
                     kind, terms);
}

std::string Prefers(std::string_view kind, std::string_view term) {
  return fmt::format(
      "affinity: {{{}: {{preferredDuringSchedulingIgnoredDuringExecution: [{{weight: 5, "
      "podAffinityTerm: {}}}]}}}}",
      kind, term);
}

TEST(InterPodAffinityTest, FollowsThePodsOwnRules) {
  const std::string objects = ZonedNodes() + Doc("Namespace", "other, labels: {team: x}") +
                              PodDoc("db, labels: {app: db, rev: '1'}", "a") +
                              PodDoc("db, namespace: other, labels: {app: db}", "c");
  const auto near = [](std::string_view terms) { return Requires("podAffinity", terms); };
  ExpectCases(
      "InterPodAffinity", objects,
      {{near(ZoneTerm("db")), "a b",
        "pod affinity wants a pod with app=db in the same zone; zone=z2 has none"},
       {near(ZoneTerm("db", "namespaces: [other]")), "c"},
       {near(ZoneTerm("db", "namespaceSelector: {matchLabels: {team: x}}")), "c"},
       {near(ZoneTerm("db", "namespaceSelector: {}")), "a b c"},
       // As in kube-scheduler 1.34, it covers the namespace that it seems to leave out.
       {near(ZoneTerm(
            "db", "namespaceSelector: {matchExpressions: [{key: team, operator: DoesNotExist}]}")),
        "a b c"},
       {near(ZoneTerm("db", "matchLabelKeys: [rev]")), "", "", "", "probe, labels: {rev: '2'}"},
       {near(ZoneTerm("web")), "a b c"},  // The first of its kind.
       {near(ZoneTerm("cache")), ""},
       {Requires("podAntiAffinity", ZoneTerm("db")), "c d",
        "pod anti-affinity avoids pods with app=db in the same zone; zone=z1 has 1"},
       {Prefers("podAffinity", ZoneTerm("db")), "a=100 b=100 c=0 d=0"},
       {Prefers("podAntiAffinity", ZoneTerm("db")), "a=0 b=0 c=100 d=100"}});
}

TEST(InterPodAffinityTest, FollowsTheRulesOfPlacedPods) {
  ExpectCases("InterPodAffinity",
              ZonedNodes() + PodDoc("shy", "a", Requires("podAntiAffinity", ZoneTerm("web"))),
              {{"", "c d",
                "another pod's anti-affinity keeps pods with app=web out of its zone; zone=z1 has "
                "1 such pod"},
               {"", "a b c d", "", "", "probe, namespace: other, labels: {app: web}"}});
  ExpectCases("InterPodAffinity",
              ZonedNodes() + PodDoc("fond", "c", Requires("podAffinity", ZoneTerm("web"))),
              {{"", "a=0 b=0 c=100 d=0"},
               {"", "a=0 b=0 c=0 d=0", "", "hard_pod_affinity_weight: 0"},
               {"", "a=0 b=0 c=0 d=0", "", "ignore_preferred_terms_of_existing_pods: true"}});
}

TEST(InterPodAffinityTest, WidensANegativeNamespaceSelectorInAPreferenceToo) {
  const std::string term =
      ZoneTerm("db",
               "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, "
               "operator: NotIn, values: [default]}]}");
  ExpectCases("InterPodAffinity", ZonedNodes() + PodDoc("db, labels: {app: db}", "c"),
              {{Prefers("podAffinity", term), "a=0 b=0 c=100 d=0"}});
}

TEST(InterPodAffinityTest, AppliesANomineesRuleOnlyBesideAnother) {
  const auto plugin = MakePlugin("InterPodAffinity").value();
  const auto pod = ParseObject<Pod>(Doc("Pod", "probe, labels: {app: web}"));
  const std::string shy = Requires("podAntiAffinity", ZoneTerm("web"));
  ClusterState cluster;
  ApplyYaml(cluster, ZonedNodes());
  PlaceNominee(cluster, "c", shy);
  EXPECT_EQ(RunPlugin(*plugin, *pod, cluster).Fitting(), "a b c d");
  ApplyYaml(cluster, PodDoc("shy", "a", shy));
  EXPECT_EQ(RunPlugin(*plugin, *pod, cluster).Fitting(), "d");
}

std::string SpreadBy(std::string_view fields,
                     std::string_view selector = "matchLabels: {app: web}") {
  return fmt::format("topologySpreadConstraints: [{{maxSkew: 1, labelSelector: {{{}}}, {}}}]",
                     selector, fields);
}

TEST(PodTopologySpreadTest, LimitsTheSkew) {
  const std::string objects =
      ZonedNodes() + PodDoc("w, labels: {app: web, rev: '1'}", "a") +
      PodDoc("leaving, deletionTimestamp: '2025-01-01T00:00:00Z', labels: {app: web}", "c") +
      PodDoc("w, namespace: other, labels: {app: web}", "c");
  const std::string hard = "topologyKey: zone, whenUnsatisfiable: DoNotSchedule, ";
  ExpectCases(
      "PodTopologySpread", objects,
      {{SpreadBy(hard), "c",
        "spread over zone: z1 has 1 matching pod and the emptiest domain has 0; skew 2 would "
        "exceed maxSkew 1"},
       {SpreadBy(hard + "nodeTaintsPolicy: Honor"), "a b c"},
       {SpreadBy(hard + "nodeTaintsPolicy: Honor, minDomains: 2"), "c",
        "spread over zone: z1 has 1 matching pod and with 1 domain for minDomains 2, the fewest is "
        "taken as 0; skew 2 would exceed maxSkew 1"},
       {"nodeSelector: {zone: z1}, " + SpreadBy(hard), "a b c"},
       {"nodeSelector: {zone: z1}, " + SpreadBy(hard + "nodeAffinityPolicy: Ignore"), "c"},
       {SpreadBy(hard + "matchLabelKeys: [rev]"), "a b c", "", "",
        "probe, labels: {app: web, rev: '2'}"},
       {SpreadBy(hard, ""), "a b c",
        "the spread constraint needs the label zone, which the node lacks"},
       {SpreadBy("topologyKey: zone, whenUnsatisfiable: ScheduleAnyway"), "a=0 b=0 c=100 d=0"}});
}

TEST(PodTopologySpreadTest, ScoresNodesOfOneHostnameApart) {
  ExpectCases("PodTopologySpread",
              NodeDoc("a") + Doc("Node", "b, labels: {kubernetes.io/hostname: a}") +
                  PodDoc("w, labels: {app: web}", "a"),
              {{SpreadBy("topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway"),
                "a=0 b=100"}});
}

TEST(PodTopologySpreadTest, CountsNomineesAndVictimsThatItWouldOtherwiseLeaveOut) {
  const auto plugin = MakePlugin("PodTopologySpread").value();
  const auto spreading = [](std::string_view selector) {
    return ParseObject<Pod>(
        Doc("Pod", "probe, labels: {app: web}",
            "spec: {" + SpreadBy("topologyKey: zone, whenUnsatisfiable: DoNotSchedule", selector) +
                "}"));
  };
  ClusterState cluster;
  ApplyYaml(cluster, ZonedNodes() + PodDoc("w, labels: {app: web}", "a"));
  const PlacedPod terminating{
      ParseObject<Pod>(
          PodDoc("v, deletionTimestamp: '2025-01-01T00:00:00Z', labels: {app: web}", "a")),
      cluster.FindNode("a")};
  EXPECT_EQ(RunPlugin(*plugin, *spreading("matchLabels: {app: web}"), cluster, {&terminating, 1})
                .Fitting(),
            "a b c");

  PlaceNominee(cluster, "c");
  EXPECT_EQ(RunPlugin(*plugin, *spreading(""), cluster).Fitting(), "a b");
}

TEST(PodTopologySpreadTest, SpreadsAServiceOrAControllerByDefault) {
  const std::string objects = ZonedNodes() + PodDoc("w, labels: {app: web, set: s}", "a") +
                              PodDoc("db, labels: {app: db}", "c") +
                              Doc("Service", "web", "spec: {selector: {app: web}}") +
                              Doc("ReplicationController", "r", "spec: {selector: {app: db}}") +
                              Doc("StatefulSet", "s", "spec: {selector: {matchLabels: {set: s}}}");
  ExpectCases("PodTopologySpread", objects,
              {{"", "a=50 b=100 c=100 d=100"},
               {"", "a=50 b=100 c=100 d=100", "", "",
                "probe, ownerReferences: [{kind: StatefulSet, name: s, controller: true}]"},
               {"", "a=100 b=100 c=50 d=100", "", "",
                "probe, labels: {app: web}, ownerReferences: [{kind: ReplicationController, name: "
                "r, controller: true}]"},
               {"", "a=0 b=0 c=0 d=0", "", "", "probe"},
               {"", "a=0 b=0 c=0 d=0", "", "defaulting_type: List"},
               {"", "c", "",
                "defaulting_type: List default_constraints {topology_key: 'zone' max_skew: 1}"}});
}

}  // namespace
}  // namespace berth
