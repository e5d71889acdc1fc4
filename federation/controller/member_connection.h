#pragma once

#include <memory>
#include <thread>

#include "federation/controller/watch_set.h"
#include "federation/controller/write_queue.h"

namespace berth::federation {

// One connection to one member: its probe, its watches and its writes. They end with it.
class MemberConnection {
 public:
  struct Options {
    Symbol name;
    Symbol hub_id;
    absl::Duration probe_interval;
    WatchSet::Post post;
    WriteQueue::Done done;
    std::stop_token term;
  };

  MemberConnection(Client client, Options options);

  WriteQueue& write_queue() { return write_queue_; }
  // Watches those of the kinds that it does not yet. Each call's list begins with the last one's.
  void WatchFurther(std::span<const ServedKindPtr> kinds);

 private:
  void ProbeUntil(const std::stop_token& stop);
  absl::Status ProbeReadyz(const std::stop_token& stop);
  Probe Observe(const absl::Status& answer);

  const Client client_;
  const Options options_;
  const std::unique_ptr<WatchSet> watches_;
  WriteQueue write_queue_;

  size_t further_kinds_ = 0;
  std::vector<std::unique_ptr<WatchSet>> further_watches_;
  std::deque<Informers> further_informers_;

  // The prober's own.
  std::unique_ptr<Informers> informers_;
  std::string version_;
  int failures_ = 0;
  absl::Time behind_since_ = absl::InfiniteFuture();

  std::jthread prober_;
};

}  // namespace berth::federation
