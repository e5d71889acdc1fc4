#include "extender/grpc_rpcs.h"

#include <google/protobuf/util/json_util.h>

#include "kube/decode/kinds.h"
#include "net/limits.h"

namespace berth {
namespace {

template <typename T>
absl::StatusOr<std::shared_ptr<const T>> DecodeStruct(const google::protobuf::Struct& object) {
  std::string text;
  if (object.fields().empty()) return Invalid("must be set");
  if (!google::protobuf::util::MessageToJsonString(object, &text).ok()) {
    return Invalid("cannot be written as JSON");
  }
  Document document;
  BERTH_ASSIGN_OR_RETURN(const Field root, document.Parse(text));
  std::shared_ptr<const T> decoded = DecodeFromRequest<T>(root);
  BERTH_RETURN_IF_ERROR(document.status());
  return decoded;
}

template <typename Request>
absl::StatusOr<ExtenderArgs> ArgsOf(const Request& request) {
  ExtenderArgs args{.node_names = {request.node_names().begin(), request.node_names().end()},
                    .every_node = request.node_names().empty() && request.nodes().empty()};
  BERTH_ASSIGN_OR_RETURN(args.pod, Within("pod", DecodeStruct<Pod>(request.pod())));
  for (const google::protobuf::Struct& object : request.nodes()) {
    const std::string place = fmt::format("nodes[{}]", args.nodes.size());
    BERTH_ASSIGN_OR_RETURN(NodePtr node, Within(place, DecodeStruct<Node>(object)));
    args.nodes.push_back(std::move(node));
  }
  return args;
}

}  // namespace

void ExtenderRpcs::Drain() {
  draining_ = true;
  for (int count = in_flight_; count > 0; count = in_flight_) in_flight_.wait(count);
}

grpc::Status ExtenderRpcs::Filter(grpc::ServerContext* /*context*/,
                                  const v1::FilterRequest* request, v1::FilterResponse* response) {
  return Answer("filter", [&] {
    BERTH_ASSIGN_OR_RETURN(const ExtenderArgs args, ArgsOf(*request));
    BERTH_ASSIGN_OR_RETURN(const FilterResult answer,
                           service_.Filter(args, {.dry_run = request->dry_run()}));
    for (const Symbol& node : answer.passed) response->add_node_names(node.str());
    for (const auto& [node, reason, resolvable] : answer.failures) {
      auto& failed = resolvable ? *response->mutable_failed_nodes()
                                : *response->mutable_failed_and_unresolvable_nodes();
      failed[node.str()] = answer.reasons[reason];
    }
    return absl::OkStatus();
  });
}

grpc::Status ExtenderRpcs::Prioritize(grpc::ServerContext* /*context*/,
                                      const v1::PrioritizeRequest* request,
                                      v1::PrioritizeResponse* response) {
  return Answer("prioritize", [&] {
    BERTH_ASSIGN_OR_RETURN(const ExtenderArgs args, ArgsOf(*request));
    BERTH_ASSIGN_OR_RETURN(const PrioritizeResult answer, service_.Prioritize(args));
    for (const auto& [node, score] : answer.scores) {
      v1::PrioritizeResponse::HostScore& entry = *response->add_scores();
      entry.set_host(node.str());
      entry.set_score(static_cast<int32_t>(score));
    }
    return absl::OkStatus();
  });
}

grpc::Status ExtenderRpcs::Bind(grpc::ServerContext* /*context*/, const v1::BindRequest* request,
                                v1::BindResponse* /*response*/) {
  return Answer("bind", [&] {
    if (request->pod_name().empty()) return Invalid("pod_name: must be set");
    if (request->pod_namespace().empty()) return Invalid("pod_namespace: must be set");
    if (request->node().empty()) return Invalid("node: must be set");
    return service_.Bind({.pod = {Symbol(request->pod_namespace()), Symbol(request->pod_name())},
                          .uid = Symbol(request->pod_uid()),
                          .node = Symbol(request->node()),
                          .dry_run = request->dry_run()},
                         limits::kWaitingGrpcBinds);
  });
}

grpc::Status ExtenderRpcs::Preempt(grpc::ServerContext* /*context*/,
                                   const v1::PreemptRequest* request,
                                   v1::PreemptResponse* response) {
  return Answer("preempt", [&] {
    PreemptionArgs call;
    BERTH_ASSIGN_OR_RETURN(call.pod, Within("pod", DecodeStruct<Pod>(request->pod())));
    for (const auto& [node, victims] : request->victims_by_node()) {
      call.candidates.push_back({Symbol(node), std::vector<Symbol>(victims.pod_uids().begin(),
                                                                   victims.pod_uids().end())});
    }
    BERTH_ASSIGN_OR_RETURN(const std::vector<PreemptionCandidate> kept, service_.Preempt(call));
    for (const PreemptionCandidate& candidate : kept) {
      const std::string node = candidate.node.str();
      (*response->mutable_victims_by_node())[node] = request->victims_by_node().at(node);
    }
    return absl::OkStatus();
  });
}

grpc::Status ExtenderRpcs::Answer(std::string_view verb, absl::FunctionRef<absl::Status()> call) {
  ++in_flight_;
  const absl::Status status = draining_ ? absl::UnavailableError("Berth is stopping")
                                        : service_.Measure(verb, "grpc", call);
  --in_flight_;
  in_flight_.notify_all();
  // absl and gRPC number their status codes alike.
  return {static_cast<grpc::StatusCode>(status.code()), Message(status)};
}

}  // namespace berth
