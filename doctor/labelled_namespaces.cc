#include "doctor/labelled_namespaces.h"

#include "base/text.h"
#include "engine/namespace_label.h"

namespace berth::doctor {
namespace {

constexpr std::string_view kLabelRule = "namespace-label";

std::string Unlabel(const LabelledNamespace& ns) {
  return fmt::format("kubectl label namespace {} {}-", ns.name, names::kProfile);
}

}  // namespace

Findings CheckProfileWebhook(const std::optional<ProfileWebhook>& webhook, bool any_labelled) {
  if (webhook && !webhook->fails_open) {
    return {{kLabelRule, Severity::kError, "MutatingWebhookConfiguration " + webhook->configuration,
             "while Berth is down, no pod can be created in a labelled namespace",
             fmt::format("set failurePolicy: Ignore on {}", kProfileWebhook)}};
  }
  if (webhook || !any_labelled) return {};
  return {{kLabelRule, Severity::kError, "the label " + names::kProfile.str(),
           "its webhook is not installed, so it has no effect",
           "upgrade the chart with scheduler.namespaceLabel.enabled=true, or remove the label"}};
}

Findings CheckLabel(const LabelledNamespace& ns, const Installation& installation) {
  const std::string subject = "Namespace " + ns.name;
  const bool runs_berth = std::ranges::count(installation.workloads, ns.name, &Deployed::ns) > 0;
  if (IsSystemNamespace(ns.name) || runs_berth) {
    return {{kLabelRule, Severity::kWarning, subject,
             "its label has no effect: the pods of Kubernetes and of Berth are never switched",
             Unlabel(ns)}};
  }
  if (installation.berth_names.contains(ns.profile)) return {};
  const std::vector<std::string> known(installation.berth_names.begin(),
                                       installation.berth_names.end());
  return {{kLabelRule, Severity::kError, subject,
           "its label has no effect: " + UnknownName("profile", ns.profile, known),
           "correct the label, or remove it: " + Unlabel(ns)}};
}

Findings CheckTrial(const LabelledNamespace& ns, const std::string& scheduler) {
  if (scheduler == ns.profile) return {};
  return {{kLabelRule, Severity::kError, "Namespace " + ns.name,
           fmt::format("its label names {}, but a new pod would go to {}", ns.profile, scheduler),
           "see that `berth serve` is ready, and that the API server can reach its webhook and "
           "trusts the certificate"}};
}

}  // namespace berth::doctor
