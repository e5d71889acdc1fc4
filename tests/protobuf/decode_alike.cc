// decode_alike JSON PROTOBUF: prints the second file as JSON, and fails unless the pod or node
// decodes alike from both.
#include <iostream>
#include <tuple>

#include "base/file.h"
#include "kube/client/protobuf.h"
#include "kube/decode/kinds.h"

namespace berth {
namespace {

auto Fields(const Object& o) {
  return std::tie(o.stored, o.deleting, o.key, o.uid, o.version, o.created, o.labels, o.annotations,
                  o.owner.kind, o.owner.name, o.owner.uid, o.unreadable);
}

auto Fields(const Pod& p) {
  return std::tie(p.spec(), p.node_name, p.finished, p.started, p.unready, p.gated_by_berth,
                  p.requests_unreadable, p.move_state, p.move_message, p.appended_tolerations,
                  p.start_error, p.nominated_node, p.generated_claims, p.unschedulable_message,
                  p.scheduled_at, p.started_at);
}

auto Fields(const Node& n) {
  return std::tie(n.allocatable, n.capacity, n.addresses, n.taints, n.images, n.declared_features,
                  n.kubelet_minor, n.unschedulable, n.not_ready);
}

auto Fields(const Claim& c) {
  return std::tie(c.key, c.storage_class, c.bytes, c.access_modes, c.block, c.selector, c.volume);
}

// Specs compare their ephemeral claims by address.
bool AreAlike(Pod a, const Pod& b) {
  for (size_t i = 0; i < std::min(a.claims.size(), b.claims.size()); ++i) {
    ClaimPtr& own = a.claims[i].ephemeral;
    const ClaimPtr& other = b.claims[i].ephemeral;
    if (own && other && Fields(*own) == Fields(*other)) own = other;
  }
  return Fields(a) == Fields(b);
}

bool DecodeAlike(std::string_view json, std::string_view from_protobuf) {
  Document first;
  Document second;
  const Field whole = first.Parse(json).value();
  const ApiKind& kind = *FindApiKind("", whole["kind"].String());
  const ObjectPtr a = DecodeFromServer(kind, whole);
  const ObjectPtr b = DecodeFromServer(kind, second.Parse(from_protobuf).value());
  return a->unreadable.empty() && Fields(*a) == Fields(*b) &&
         (kind.kind == Kind::kPod ? AreAlike(*a->As<Pod>(), *b->As<Pod>())
                                  : Fields(*a->As<Node>()) == Fields(*b->As<Node>()));
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string json = berth::protobuf::ObjectAsJson(berth::ReadFile(argv[2]).value()).value();
  std::cout << json;
  return berth::DecodeAlike(berth::ReadFile(argv[1]).value(), json) ? 0 : 1;
}
