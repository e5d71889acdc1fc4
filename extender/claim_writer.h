#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <array>
#include <stop_token>

#include "base/mutex.h"
#include "engine/engine.h"
#include "kube/client/client.h"

namespace berth {

// Writes the devices that the engine has booked for a pod into its ResourceClaims, and takes them
// back from a pod that was not bound. Thread-safe.
class ClaimWriter {
 public:
  ClaimWriter(Client client, Engine& engine) : client_(std::move(client)), engine_(engine) {}

  // Reserves the claims, waits until the watch shows that no other claim has their devices, and
  // then calls `bind`. After a FailedPrecondition the claims have been released, if that could be
  // done. Monitor mends the rest.
  absl::Status WithClaims(const Pod& pod, absl::FunctionRef<absl::Status()> bind);
  // Fails if the claim for the pod's extended resources could not be created, as under a quota.
  absl::Status DryRun(const Pod& pod);
  // Releases the claims that the engine finds abandoned, and reports duplicates.
  void Monitor(const std::stop_token& stop);

 private:
  class Attempt;

  // False if another thread is writing the pod's claims.
  bool Begin(const Symbol& uid);
  void End(const Symbol& uid);
  // Does nothing if the pod is bound; nor, with `if_version`, if the claim has changed.
  absl::Status Release(const Client& client, const ObjectKey& claim, const Pod& pod,
                       std::string_view if_version = "");
  Mutex& MutexOf(const ObjectKey& claim);

  const Client client_;
  Engine& engine_;
  Mutex mutex_;
  absl::flat_hash_set<Symbol> pods_under_way_ ABSL_GUARDED_BY(mutex_);
  // The pods of one shared claim take turns, or most of their writes would conflict.
  std::array<Mutex, 64> claim_mutexes_;
};

}  // namespace berth
