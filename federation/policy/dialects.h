#pragma once

#include "federation/policy/policy.h"

// Each reads the spec of one kind into a policy whose kind, key and place are set.
namespace berth::federation {

void ReadPreference(const LintField& spec, Policy& policy);
void ReadPropagationPolicy(const LintField& spec, Policy& policy);
// Ours has the form of Karmada's, with more operators.
void ReadOverridePolicy(const LintField& spec, OverridePolicy& policy);

void ReadKarmadaPolicy(const LintField& spec, Policy& policy);

// Returns whether it keeps to the federated object's clusterSelector.
bool ReadKubeFedPreference(const LintField& spec, Policy& policy);
// A FederatedDeployment or the like, whose placement is a policy for as long as no preference has
// it.
void ReadFederatedPlacement(const LintField& spec, Policy& policy);
void ReadFederatedOverrides(const LintField& spec, Policy& placed, OverridePolicy& policy);

// One operation of a JSON Patch, whose verb is under `verb_key`.
Override ReadPatch(const LintField& operation, std::string_view verb_key,
                   std::string_view default_verb = "");

}  // namespace berth::federation
