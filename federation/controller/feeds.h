#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "federation/controller/inbox.h"
#include "kube/client/informers.h"

namespace berth::federation {

// A watch that has been silent for so long is stale.
inline constexpr absl::Duration kMaxDataAge = absl::Seconds(30);

// For a Probe: the resources of these kinds. Most members withhold Secrets on purpose.
std::vector<Symbol> UnlistedResources(std::span<const ApiKind* const> kinds);

// The kinds to watch on one API server, each with a sink that turns its events into news.
class Feeds {
 public:
  using Post = std::function<void(Inbox::News)>;

  static std::unique_ptr<Feeds> OfHub(Post post);
  // All that its room is counted from, and the objects that this hub made there.
  static std::unique_ptr<Feeds> OfMember(const Symbol& name, const Symbol& hub_id, Post post);

  std::span<const Informers::Feed> all() const { return feeds_; }

 private:
  Feeds(Symbol site, Post post) : site_(std::move(site)), post_(std::move(post)) {}
  void Add(const ApiKind& kind);

  const Symbol site_;
  const Post post_;
  std::string selector_;
  std::deque<ApiKind> kinds_;
  std::vector<std::unique_ptr<ObjectSink>> sinks_;
  std::vector<Informers::Feed> feeds_;
};

}  // namespace berth::federation
