#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "federation/reconcile/dry_run.h"
#include "kube/client/client.h"

namespace berth::federation {

// A federation as one list of the hub and its members shows it, for commands that ask what the
// controller would make of it. It holds no Lease, and needs no controller to run.
class Preview {
 public:
  // `manifests` are taken as applied to the hub, in `default_namespace` if they name none.
  static absl::StatusOr<std::unique_ptr<Preview>> Load(const Client& hub, Settings settings,
                                                       const InputObjects& manifests = {},
                                                       const Symbol& default_namespace = {});

  // The members that are not ready, and why. Nothing is said of what they hold.
  std::vector<std::pair<Symbol, std::string>> Missing() const;

  absl::Status FailOver(const Symbol& member);

  // Call one of these three, once.
  const Reconciler& Plan();
  std::vector<PlannedWrite> DryRun();
  std::vector<Orphan> FindOrphans();

  // The only call that writes. It is refused if the object has changed since the list.
  absl::Status Prune(const Orphan& orphan);

 private:
  Preview(Settings settings, const Symbol& hub_id);

  void Apply(const InputObjects& manifests, const Symbol& default_namespace);
  void ListMembers();
  void ListFurtherKinds(const Client& hub);

  const Settings settings_;
  const Symbol hub_id_;
  const absl::Time now_;
  Reconciler reconciler_;
  std::map<Symbol, std::optional<Client>> members_;
};

}  // namespace berth::federation
