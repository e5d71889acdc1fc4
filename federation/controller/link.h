#pragma once

#include <memory>
#include <thread>

#include "federation/controller/feeds.h"
#include "federation/controller/writers.h"

namespace berth::federation {

// One connection to one member: its probe, its watches and its writes. They end with it.
class Link {
 public:
  struct Options {
    Symbol name;
    Symbol hub_id;
    absl::Duration probe_interval;
    Feeds::Post post;
    Writers::Done done;
  };

  Link(std::unique_ptr<Transport> transport, Options options);

  Writers& writers() { return writers_; }

 private:
  void ProbeUntil(const std::stop_token& stop);
  absl::Status Knock(const std::stop_token& stop);
  Probe Look(const absl::Status& answer);

  const std::unique_ptr<Transport> transport_;
  const Options options_;
  const std::unique_ptr<Feeds> feeds_;
  Writers writers_;

  // The prober's own.
  std::unique_ptr<Informers> informers_;
  std::string version_;
  int failures_ = 0;
  absl::Time behind_since_ = absl::InfiniteFuture();

  std::jthread prober_;
};

}  // namespace berth::federation
