#include "cli/member_flags.h"

#include "cli/flags.h"
#include "federation/members/join_objects.h"
#include "kube/client/kubeconfig.h"

namespace berth::cli {

void HubAccessFlags::AddTo(CLI::App& app) {
  app.add_option("--kubeconfig", kubeconfig, "The hub's. Default: $KUBECONFIG, then ~/.kube/config")
      ->type_name("FILE");
  app.add_option("--context", context, "The hub's context")->type_name("NAME");
}

absl::StatusOr<Connection> HubAccessFlags::Find() const {
  return FindConnection(kubeconfig, context);
}

absl::StatusOr<Client> HubAccessFlags::Open() const {
  BERTH_ASSIGN_OR_RETURN(Connection connection, Find());
  return federation::OpenCluster("the hub", std::move(connection));
}

void MemberAccessFlags::AddTo(CLI::App& app) {
  CLI::Option* file =
      app.add_option("--member-kubeconfig", kubeconfig, "That of an administrator of the member")
          ->type_name("FILE")
          ->check(NotEmpty);
  app.add_option("--member-context", context, "Default: that file's current context")
      ->type_name("NAME")
      ->needs(file);
}

absl::StatusOr<Connection> MemberAccessFlags::Load() const {
  return LoadKubeconfig({&kubeconfig, 1}, context);
}

}  // namespace berth::cli
