#include "doctor/examine.h"

#include <absl/time/clock.h>

#include "base/file.h"
#include "base/text.h"
#include "doctor/health.h"
#include "doctor/queries.h"
#include "federation/members/join_objects.h"
#include "federation/policy/hub_kinds.h"

namespace berth::doctor {
namespace {

constexpr absl::Duration kAnswerTimeout = absl::Seconds(30);

ObjectKey FederateLease() {
  return {Symbol(federation::kSystemNamespace), Symbol("berth-federate")};
}

absl::StatusOr<Observations> ReadGivenFiles(const Request& request) {
  Observations seen;
  if (const std::string& path = request.scheduler_config; !path.empty()) {
    BERTH_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
    BERTH_ASSIGN_OR_RETURN(seen.given_setup, ParseSchedulerSetup(path, text));
  }
  if (const std::string& path = request.berth_config; !path.empty()) {
    BERTH_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
    BERTH_ASSIGN_OR_RETURN(seen.given_berth, ParseBerthSide(path, text));
  }
  return seen;
}

absl::Status ProbeReadiness(std::string url, Report& report) {
  while (url.ends_with('/')) url.pop_back();
  BERTH_ASSIGN_OR_RETURN(const auto transport, Within("--metrics-url", Connect({.server = url})));
  const absl::StatusOr<ApiReply> reply =
      transport->Send({.path = "/readyz", .timeout = kAnswerTimeout});
  report.checked.push_back(url + "/readyz");
  if (!reply.ok()) {
    report.findings.push_back({"unreachable", Severity::kError, url, Message(reply.status()),
                               "start Berth, or give the address of its --metrics-listen"});
  } else if (reply->code != 200) {
    report.findings.push_back(
        {"not-ready", Severity::kError, url,
         fmt::format("/readyz answers {}: {}", reply->code, Prefix(Trim(reply->body), 300)),
         reply->code == 503 ? "read Berth's log" : "give the address of Berth's --metrics-listen"});
  }
  return absl::OkStatus();
}

void CheckConfigurations(const Installation& installation, Report& report) {
  report.Add(installation.findings);
  for (const Installation::Scheduler& scheduler : installation.schedulers) {
    report.checked.push_back(scheduler.setup.source);
    report.Add(CheckSchedulerSetup(scheduler.setup, scheduler.berth));
  }
}

// The checks of a cluster whose API server has answered.
class ClusterChecks {
 public:
  ClusterChecks(const Client& api, const Request& request, Report& report)
      : api_(api), request_(request), report_(report) {}

  void Run(std::string_view version, Observations seen, const BerthSide& defaults) {
    absl::StatusOr<std::vector<Deployed>> workloads = ReadWorkloads(api_);
    if (Has(workloads, "workloads")) seen.workloads = *workloads;
    if (auto files = ReadConfigMaps(api_, seen.workloads); Has(files, "ConfigMaps"))
      seen.config_maps = *std::move(files);
    installation_ = Assemble(seen, defaults);

    report_.Add(CheckVersions(version, installation_.workloads));
    for (const Deployed& each : installation_.workloads) report_.checked.push_back(each.subject);
    report_.Add(CheckWorkloads(installation_));
    if (workloads.ok() && installation_.workloads.empty() && request_.metrics_urls.empty()) {
      report_.findings.push_back({"not-installed", Severity::kWarning, "Berth",
                                  "no workload of the cluster runs it",
                                  "install the chart; for a Berth on a host, pass --metrics-url"});
    }
    CheckConfigurations(installation_, report_);
    for (const Installation::Scheduler& scheduler : installation_.schedulers) {
      if (scheduler.setup.lease) AskForLeader(*scheduler.setup.lease, Program::kKubeScheduler);
    }
    AskForAccountsRights();
    if (request_.caller_runs || installation_.workloads.empty())
      AskForRights(request_.caller_runs.value_or(Program::kServe), std::nullopt, std::nullopt);
    AskAboutFederation();
    AskAboutLabels();
    if (const absl::StatusOr<Queues> queues = ReadQueues(api_); Has(queues, "unbound pods")) {
      report_.checked.emplace_back("unbound pods");
      report_.Add(CheckQueues(*queues, installation_, absl::Now()));
    }
  }

 private:
  // A failed read becomes a finding, so that it is not mistaken for a passed check.
  template <typename T>
  bool Has(const absl::StatusOr<T>& answer, std::string_view what,
           Severity if_forbidden = Severity::kWarning) {
    if (answer.ok()) return true;
    const bool forbidden = absl::IsPermissionDenied(answer.status());
    report_.findings.push_back({"not-checked", forbidden ? if_forbidden : Severity::kError,
                                std::string(what), Message(answer.status()),
                                forbidden ? "run as a user who has that right" : "run it again"});
    return false;
  }

  void AskForLeader(const ObjectKey& key, Program program) {
    const std::string subject = "Lease " + key.ToString();
    const absl::StatusOr<Document> lease = ReadLease(api_, key);
    if (!Has(lease, subject)) return;
    report_.checked.push_back(subject);
    report_.Add(CheckLease(key, (*lease)["spec"], program, absl::Now()));
  }

  std::optional<ObjectKey> LeaseOfScheduler(const Deployed& workload) const {
    const auto& all = installation_.schedulers;
    const auto found = std::ranges::find(all, workload.subject, &Installation::Scheduler::workload);
    return found != all.end() ? found->setup.lease : std::nullopt;
  }

  void AskForAccountsRights() {
    for (const Deployed& workload : installation_.workloads) {
      for (const Container& container : workload.containers) {
        if (container.Flag("--kubeconfig")) {
          NoteOwnCredentials(workload, container.program);
          continue;
        }
        const bool leads = container.program == Program::kKubeScheduler;
        AskForRights(container.program, ObjectKey{Symbol(workload.ns), Symbol(workload.account)},
                     leads ? LeaseOfScheduler(workload) : std::nullopt);
      }
    }
  }

  void NoteOwnCredentials(const Deployed& workload, Program program) {
    if (program == Program::kKubeScheduler || request_.caller_runs == program) return;
    report_.findings.push_back(
        {"not-checked", Severity::kWarning, workload.subject,
         fmt::format("{} has a kubeconfig of its own, whose rights are unknown", NameOf(program)),
         "run the doctor with that kubeconfig and --rights-for"});
  }

  void AskForRights(Program program, const std::optional<ObjectKey>& account,
                    std::optional<ObjectKey> lease) {
    Rights rights = RightsOf(program, [&](const ApiKind& kind) {
      const auto served = api_.Discover(kind);
      return served.ok() && served->contains(std::string(kind.resource));
    });
    if (program == Program::kFederate) lease = FederateLease();
    if (lease) std::ranges::move(RightsToLead(*lease), std::back_inserter(rights));
    const std::string who = account ? "ServiceAccount " + account->ToString() : "your credentials";
    const std::string subject = fmt::format("the rights of {} for {}", who, NameOf(program));
    const absl::StatusOr<Rights> denied = ReadDenied(api_, rights, account);
    // Any authenticated user may create a SelfSubjectAccessReview.
    if (!Has(denied, subject, account ? Severity::kWarning : Severity::kError)) return;
    report_.checked.push_back(subject);
    report_.Add(CheckRights(who, program, *denied));
  }

  void AskAboutLabels() {
    const auto labelled = ReadLabelledNamespaces(api_);
    if (!Has(labelled, "namespaces' labels")) return;
    const auto webhook = ReadProfileWebhook(api_);
    if (labelled->empty() && !webhook.value_or(std::nullopt)) return;
    if (Has(webhook, "the webhook for namespaces' labels"))
      report_.Add(CheckProfileWebhook(*webhook, !labelled->empty()));
    if (labelled->empty())
      report_.checked.emplace_back(
          "namespaces' labels: none is labelled, so no new pod is switched");
    for (const LabelledNamespace& ns : *labelled) {
      report_.checked.push_back(fmt::format("Namespace {}, labelled for {}", ns.name, ns.profile));
      const Findings findings = CheckLabel(ns, installation_);
      report_.Add(findings);
      if (!findings.empty() || (webhook.ok() && !*webhook)) continue;
      if (const absl::StatusOr<std::string> scheduler = TryPodIn(api_, ns.name); scheduler.ok()) {
        report_.Add(CheckTrial(ns, *scheduler));
      } else {
        // A policy of the namespace may refuse the pod, which says nothing of the webhook.
        report_.findings.push_back({"not-checked", Severity::kWarning, "Namespace " + ns.name,
                                    Message(scheduler.status()),
                                    "see which schedulerName a new pod gets there"});
      }
    }
  }

  // A controller outside the cluster is known by its Lease.
  void AskAboutFederation() {
    const absl::StatusOr<Document> lease = ReadLease(api_, FederateLease());
    const bool has_run =
        installation_.Runs(Program::kFederate) || (lease.ok() && (*lease)["spec"].present());
    if (has_run) AskForLeader(FederateLease(), Program::kFederate);
    const bool is_hub = has_run || request_.caller_runs == Program::kFederate;
    if (!AskForCrds(is_hub) || !is_hub) return;
    if (const auto registrations = federation::ListRegistrations(api_);
        Has(registrations, "member clusters")) {
      report_.checked.emplace_back("member clusters");
      report_.Add(CheckMembers(*registrations));
    }
  }

  // Returns whether all are there.
  bool AskForCrds(bool needed) {
    std::vector<std::string> lacking;
    for (const ApiKind& kind : federation::OwnKinds()) {
      const auto served = api_.Discover(kind);
      if (!Has(served, "CustomResourceDefinitions")) return false;
      const std::string name = fmt::format("{}.{}.{}", kind.resource, kind.version, kind.group);
      if (!served->contains(std::string(kind.resource))) {
        lacking.push_back(name);
      } else if (!served->contains(fmt::format("{}/status", kind.resource))) {
        lacking.push_back(name + "/status");
      }
    }
    report_.checked.emplace_back("CustomResourceDefinitions");
    report_.Add(CheckCrds(lacking, needed));
    return lacking.empty();
  }

  const Client& api_;
  const Request& request_;
  Report& report_;
  Installation installation_;
};

}  // namespace

absl::StatusOr<Report> Examine(const Request& request) {
  BERTH_ASSIGN_OR_RETURN(Observations seen, ReadGivenFiles(request));
  BERTH_ASSIGN_OR_RETURN(const BerthSide defaults, DefaultBerthSide());
  Report report;
  for (const std::string& url : request.metrics_urls)
    BERTH_RETURN_IF_ERROR(ProbeReadiness(url, report));
  if (request.cluster) {
    const std::string& server = request.cluster->server;
    BERTH_ASSIGN_OR_RETURN(const Client api,
                           federation::OpenCluster(server, *request.cluster, kAnswerTimeout));
    const absl::StatusOr<std::string> version = api.ServerVersion();
    if (version.ok()) {
      report.checked.push_back(fmt::format("Kubernetes {} at {}", *version, server));
      ClusterChecks(api, request, report).Run(*version, std::move(seen), defaults);
      return report;
    }
    report.findings.push_back({"unreachable", Severity::kError, "the API server",
                               Message(version.status()),
                               absl::IsPermissionDenied(version.status())
                                   ? "log in again, or renew the kubeconfig's credentials"
                                   : "check the kubeconfig's server and CA, and the network"});
  }
  CheckConfigurations(Assemble(seen, defaults), report);
  return report;
}

}  // namespace berth::doctor
