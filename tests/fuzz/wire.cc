#include "extender/wire.h"

#include <set>

#include "base/text.h"
#include "engine/config_file.h"
#include "federation/admission/review.h"
#include "kube/model/cluster_state.h"
#include "net/http_server.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace berth::fuzz {
namespace {

// Whether decoding failed. If so, the scheduler must be able to read why.
bool RefusedOnWire(Document& request) {
  const absl::Status status = request.status();
  request.ClearError();
  if (!Refused(status)) return false;
  Document reply;
  CheckEqual(ParseOwn(reply, ErrorBody(Message(status)))["Error"].String(), Message(status),
             "an error reaches the scheduler");
  return true;
}

// What the decoders let through must be safe to compute with.
void CheckCycles(const ExtenderArgs& offer) {
  static const Config kConfig = DefaultConfig().value();
  ClusterState cluster;
  for (const NodePtr& node : offer.nodes) cluster.Apply(node);
  for (const Profile& profile : kConfig.profiles) {
    Cycle cycle = Cycle::Prepare(profile, {*offer.pod, cluster});
    const Cycle::Filtered filtered = cycle.Filter(cluster.nodes());
    Check(filtered.passed.size() + filtered.refused.size() == cluster.nodes().size(),
          "a node passes or is refused");
    if (filtered.passed.empty()) continue;
    CheckOk(cycle.Score(filtered.passed).status(), "every plugin scores within its range");
  }
}

void CheckFilter(Document& request, const Field& args) {
  const ExtenderArgs offer = wire::DecodeExtenderArgs(args);
  if (RefusedOnWire(request)) return;
  std::set<Symbol> offered;
  for (const std::string_view name : offer.node_names) offered.emplace(name);
  for (const NodePtr& node : offer.nodes) offered.insert(node->key.name);
  FilterResult answer{.reasons = {offer.pod->key.ToString()}};
  for (const Symbol& name : offered) {
    if (answer.passed.size() == answer.failures.size()) {
      answer.passed.push_back(name);
    } else {
      answer.failures.push_back({name, 0, true});
    }
  }
  Document document;
  const Field reply = ParseOwn(document, wire::EncodeFilter(answer, args));
  const Field passed = wire::HasWholeNodes(args) ? reply["Nodes"]["items"] : reply["NodeNames"];
  Check(passed.ListSize() == answer.passed.size(), "the nodes that pass are in the reply");
  for (const FilterResult::Failure& failure : answer.failures) {
    CheckEqual(reply["FailedNodes"][failure.node.view()].String(), answer.reasons[0],
               "a refusal has its reason");
  }
  if (!offer.nodes.empty()) CheckCycles(offer);
}

void CheckBind(Document& request, const Field& args) {
  const BindingArgs call = wire::DecodeBind(args);
  if (RefusedOnWire(request)) return;
  Check(!call.pod.ns.empty() && !call.pod.name.empty() && !call.node.empty(),
        "a Bind names a pod and a node");
}

void CheckPreempt(Document& request, const Field& args) {
  const PreemptionArgs call = wire::DecodePreempt(args);
  if (RefusedOnWire(request)) return;
  const std::string reply = wire::EncodePreempt(call.candidates);
  Document document;
  const PreemptionArgs again = wire::DecodePreempt(
      ParseOwn(document, R"({"Pod":{"metadata":{"name":"p"}},)" + reply.substr(1)));
  CheckOk(document.status(), "victims are read");
  CheckEqual(wire::EncodePreempt(again.candidates), reply, "victims read back");
}

void CheckReview(std::string_view text, const Field& args) {
  const auto empty_hub = [](const Symbol&) { return federation::InputObjects(); };
  const absl::StatusOr<std::string> reply = federation::Review(text, empty_hub, {});
  if (Refused(reply.status())) return;
  Document document;
  const Field response = ParseOwn(document, *reply)["response"];
  CheckEqual(response["uid"].String(), args["request"]["uid"].String(), "a review keeps its UID");
  Check(response["allowed"].Bool() == response["status"]["message"].String().empty(),
        "a denial says why");
}

}  // namespace

// The text is the body of each call in turn.
void FuzzWire(std::string_view text) {
  Document request;
  const absl::StatusOr<Field> args = request.Parse(text);
  if (Refused(args.status())) return;
  CheckFilter(request, *args);
  CheckBind(request, *args);
  CheckPreempt(request, *args);
  CheckReview(text, *args);
}

}  // namespace berth::fuzz
