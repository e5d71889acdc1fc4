#include "extender/wire.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/text.h"
#include "kube/decode/kinds.h"
#include "net/limits.h"

namespace berth::wire {
namespace {

Field RequireAnyCase(const Field& object, std::string_view key) {
  const Field field = object.AnyCase(key);
  const bool set = field.present() && !(field.IsString() && field.String().empty());
  return set ? field : object.Require(key);
}

PodPtr DecodePodOf(const Field& args) {
  return DecodeFromRequest<Pod>(RequireAnyCase(args, "Pod"));
}

Field WholeNodesOf(const Field& args) { return args.AnyCase("Nodes")["items"]; }

bool IsWithinLimit(const Field& nodes) {
  const bool within = nodes.ListSize() <= limits::kNodes;
  if (!within) nodes.Fail(fmt::format("is over the limit of {} nodes", limits::kNodes));
  return within;
}

// Writes the commas between the members of an object or list.
class Commas {
 public:
  explicit Commas(std::string& out) : out_(out) {}

  std::string& Next() {
    if (std::exchange(started_, true)) out_ += ',';
    return out_;
  }

 private:
  std::string& out_;
  bool started_ = false;
};

void AppendFailures(std::string& out, const FilterResult& answer, bool resolvable) {
  std::vector<std::string> reasons;
  reasons.reserve(answer.reasons.size());
  for (const std::string& reason : answer.reasons) reasons.push_back(':' + JsonString(reason));
  Commas members(out);
  for (const FilterResult::Failure& failure : answer.failures) {
    if (failure.resolvable != resolvable) continue;
    AppendJsonString(members.Next(), failure.node.view());
    out += reasons[failure.reason];
  }
}

void AppendPassedNodes(std::string& out, const FilterResult& answer, const Field& offered) {
  absl::flat_hash_set<std::string_view> passed;
  for (const Symbol& name : answer.passed) passed.insert(name.view());
  Commas items(out);
  offered.ForEach([&](Field node) {
    if (passed.erase(node["metadata"]["name"].String()) > 0) items.Next() += node.ToJson();
  });
}

}  // namespace

bool HasWholeNodes(const Field& args) {
  return !args.AnyCase("NodeNames").present() && args.AnyCase("Nodes").present();
}

ExtenderArgs DecodeExtenderArgs(const Field& args) {
  ExtenderArgs decoded{.pod = DecodePodOf(args)};
  const Field nodes = HasWholeNodes(args) ? WholeNodesOf(args) : RequireAnyCase(args, "NodeNames");
  if (!IsWithinLimit(nodes)) return decoded;
  if (HasWholeNodes(args)) {
    nodes.ForEach([&](Field node) { decoded.nodes.push_back(DecodeFromRequest<Node>(node)); });
    return decoded;
  }
  decoded.node_names = nodes.Strings();
  if (std::ranges::any_of(decoded.node_names, std::ranges::empty)) nodes.Fail("a name is empty");
  return decoded;
}

BindingArgs DecodeBind(const Field& args) {
  return {
      .pod = {RequireAnyCase(args, "PodNamespace").Name(), RequireAnyCase(args, "PodName").Name()},
      .uid = args.AnyCase("PodUID").Name(),
      .node = RequireAnyCase(args, "Node").Name()};
}

PreemptionArgs DecodePreempt(const Field& args) {
  PreemptionArgs call{.pod = DecodePodOf(args)};
  const Field by_uid = args.AnyCase("NodeNameToMetaVictims");
  const Field nodes = by_uid.present() ? by_uid : args.AnyCase("NodeNameToVictims");
  nodes.ForEachMember([&](std::string_view node, Field victims) {
    PreemptionCandidate& candidate =
        call.candidates.emplace_back(PreemptionCandidate{Symbol(node)});
    candidate.budget_violations = victims.AnyCase("NumPDBViolations").Int();
    victims.AnyCase("Pods").ForEach([&](Field pod) {
      candidate.victims.push_back(by_uid.present() ? RequireAnyCase(pod, "UID").Name()
                                                   : pod.Require("metadata").Require("uid").Name());
    });
  });
  return call;
}

std::string EncodeFilter(const FilterResult& answer, const Field& args) {
  std::string out;
  if (HasWholeNodes(args)) {
    out = R"({"Nodes":{"metadata":{},"items":[)";
    AppendPassedNodes(out, answer, WholeNodesOf(args));
    out += R"(]},"NodeNames":null)";
  } else {
    out = R"({"Nodes":null,"NodeNames":[)";
    Commas items(out);
    for (const Symbol& name : answer.passed) AppendJsonString(items.Next(), name.view());
    out += ']';
  }
  out += R"(,"FailedNodes":{)";
  AppendFailures(out, answer, /*resolvable=*/true);
  out += R"(},"FailedAndUnresolvableNodes":{)";
  AppendFailures(out, answer, /*resolvable=*/false);
  out += R"(},"Error":""})";
  return out;
}

std::string EncodePrioritize(const PrioritizeResult& answer) {
  std::string out = "[";
  Commas items(out);
  for (const auto& [node, score] : answer.scores) {
    if (score == 0) continue;  // A missing host adds 0, and costs the scheduler no decoding.
    AppendJsonString(items.Next() += R"({"Host":)", node.view());
    fmt::format_to(std::back_inserter(out), R"(,"Score":{}}})", score);
  }
  return out + ']';
}

std::string EncodePreempt(std::span<const PreemptionCandidate> candidates) {
  std::string out = R"({"NodeNameToMetaVictims":{)";
  Commas members(out);
  for (const auto& [node, victims, budget_violations] : candidates) {
    members.Next() += JsonString(node.view()) + R"(:{"Pods":[)";
    Commas items(out);
    for (const Symbol& uid : victims) items.Next() += R"({"UID":)" + JsonString(uid.view()) + '}';
    out += fmt::format(R"(],"NumPDBViolations":{}}})", budget_violations);
  }
  return out + "}}";
}

}  // namespace berth::wire
