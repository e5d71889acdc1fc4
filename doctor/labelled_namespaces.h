#pragma once

#include <optional>
#include <string>
#include <vector>

#include "doctor/installation.h"

// Whether the label berth.dev/profile sends a namespace's new pods where it says.
namespace berth::doctor {

struct LabelledNamespace {
  std::string name;
  std::string profile;
};

struct ProfileWebhook {
  std::string configuration;  // The name of its MutatingWebhookConfiguration.
  bool fails_open = true;
};

Findings CheckProfileWebhook(const std::optional<ProfileWebhook>& webhook, bool any_labelled);
// What can be told without trying a pod. Empty if it should work.
Findings CheckLabel(const LabelledNamespace& ns, const Installation& installation);
// `scheduler` is what a pod that was created there in a dry run came out with.
Findings CheckTrial(const LabelledNamespace& ns, const std::string& scheduler);

}  // namespace berth::doctor
