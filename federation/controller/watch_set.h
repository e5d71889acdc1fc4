#pragma once

#include <deque>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "federation/controller/event_queue.h"
#include "kube/client/informers.h"

namespace berth::federation {

// A watch that has been silent for so long is stale.
inline constexpr absl::Duration kMaxDataAge = absl::Seconds(30);

// For a Probe: the resources of these kinds. Most members withhold Secrets on purpose.
std::vector<Symbol> UnlistedResources(std::span<const ApiKind* const> kinds);

// Those that the hub must have for ClusterPropagationPolicies and for a namespace's labels.
std::vector<ApiKind> NewerHubKinds();
// The names of those that it lacks or withholds, as under the CRDs and the role of 0.1.0.
absl::StatusOr<std::set<std::string_view>> FindAbsentKinds(const Client& hub);

// The kinds to watch on one API server, each with a sink that queues its events for the reconciler.
class WatchSet {
 public:
  using Post = std::function<void(EventQueue::Event)>;

  // Of the kinds that an older installation lacks, those in `absent` may fail to be listed.
  static std::unique_ptr<WatchSet> OfHub(const std::set<std::string_view>& absent, Post post);
  // Only the KubeFedClusters and the Secrets.
  static std::unique_ptr<WatchSet> OfRegistrations(Post post);
  // The member's scheduling objects, and the copies that this hub made there.
  static std::unique_ptr<WatchSet> OfMember(const Symbol& name, const Symbol& hub_id, Post post);

  // Further kinds: in the hub if `server_name` is empty, and otherwise this hub's copies there.
  static std::unique_ptr<WatchSet> OfKinds(const Symbol& server_name, const Symbol& hub_id,
                                           std::span<const ServedKindPtr> kinds, Post post);

  std::span<const Informers::Feed> all() const { return watches_; }

 private:
  WatchSet(Symbol server_name, Post post)
      : server_name_(std::move(server_name)), post_(std::move(post)) {}
  void Add(const ApiKind& kind);

  const Symbol server_name_;
  const Post post_;
  std::string selector_;
  std::vector<ServedKindPtr> served_;
  std::deque<ApiKind> kinds_;
  std::vector<std::unique_ptr<ObjectSink>> sinks_;
  std::vector<Informers::Feed> watches_;
};

}  // namespace berth::federation
