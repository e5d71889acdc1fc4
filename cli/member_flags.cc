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

absl::StatusOr<Symbol> HubAccessFlags::NamespaceOr(const std::string& given) const {
  BERTH_ASSIGN_OR_RETURN(const Connection connection, Find());
  return Symbol(given.empty() ? connection.default_namespace : given);
}

void MemberQueryFlags::AddTo(CLI::App& app, bool with_all_namespaces) {
  CLI::Option* one =
      app.add_option("-n,--namespace", ns, "Default: the hub's context's")->type_name("NAME");
  if (with_all_namespaces)
    app.add_flag("-A,--all-namespaces", all_namespaces, "Of every namespace")->excludes(one);
  app.add_option("-l,--selector", query.selector, "Only those with these labels")
      ->type_name("SELECTOR");
  app.add_option("--cluster", query.cluster, "Only this member's")
      ->type_name("NAME")
      ->check(NotEmpty);
  AddDurationFlag(app, "--timeout", query.timeout, "How long to wait for a member's answer");
  hub.AddTo(app);
}

absl::StatusOr<federation::MemberQuery> MemberQueryFlags::Resolve() const {
  federation::MemberQuery resolved = query;
  if (all_namespaces) return resolved;
  BERTH_ASSIGN_OR_RETURN(resolved.ns, hub.NamespaceOr(ns));
  return resolved;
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
