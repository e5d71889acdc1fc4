#pragma once

#include <absl/time/time.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "federation/policy/placement.h"
#include "kube/model/object.h"

namespace berth::federation {

inline constexpr std::string_view kPreferenceVersion = "scheduling.federation.k8s.io/v1alpha1";
inline constexpr std::string_view kPolicyVersion = "scheduling.karmada.io/v1alpha1";

// Any object of the hub that may be sent to a member.
struct Resource {
  std::string api_version;
  Symbol kind;    // See QualifiedKind.
  ObjectKey key;  // With no namespace if the kind is cluster-scoped.
  Labels labels;
  std::string json;
  SourceLocation location;
  std::shared_ptr<const InputObject> document;
  std::vector<std::string> path;  // The keys that lead to it in `document`, which may be a policy.

  int64_t replicas = 0;                       // A workload's own count.
  std::optional<int64_t> completions;         // A Job's.
  bool indexed = false;                       // Each copy of such a Job would run the same indexes.
  std::optional<LabelSelector> pod_selector;  // A Service's or a disruption budget's.
  std::string custom_count_path;              // A JSON pointer, if it is a custom workload.
  bool has_controller = false;                // Which would make its own in a member.

  // A Job runs no more pods than it has completions.
  int64_t MostReplicas() const { return completions.value_or(kMaxReplicas); }
  bool IsCustomWorkload() const { return !custom_count_path.empty(); }
  bool IsWorkload() const { return IsWorkloadKind(kind.view()) || IsCustomWorkload(); }
  std::string CountPath() const {
    if (IsCustomWorkload()) return custom_count_path;
    return kind == "Job" ? "/spec/parallelism" : "/spec/replicas";
  }
  std::string Describe() const { return fmt::format("{} {}", kind, key.ToString()); }
  static bool IsWorkloadKind(std::string_view kind) {
    return kind == "Deployment" || kind == "StatefulSet" || kind == "ReplicaSet" || kind == "Job";
  }
};

struct ResourceSelector {
  std::string api_version;
  Symbol kind;  // See QualifiedKind.
  Symbol ns;    // Empty in a policy that has no namespace, for every one.
  Symbol name;
  std::optional<LabelSelector> labels;
  SourceLocation location;

  // 0 for no match; more for a match by labels than by kind, and most for one by name.
  int Strength(const Resource& resource) const;
};

enum class Dialect : uint8_t { kBerth, kKubeFed, kKarmada };

// What placement policies and override policies have in common.
struct PolicyHead {
  Dialect dialect = Dialect::kBerth;
  Symbol kind;
  ObjectKey key;
  SourceLocation location;
  std::vector<ResourceSelector> selectors;
  bool usable = true;

  int Strength(const Resource& resource) const;
  std::string Describe() const { return fmt::format("{} {}", kind, key.ToString()); }
};

// How a change goes out to the clusters.
struct RolloutSpec {
  struct Stage {
    ClusterMatch clusters;
    absl::Duration soak;
  };

  std::vector<Stage> stages;  // The last matches every cluster.
  absl::Duration timeout;     // For a stage to be ready.
  bool rolls_back = false;
  bool paused = false;

  // The first that matches.
  int StageOf(const Member& member) const;
};

// How the controller treats the copies in the members.
struct PropagationOptions {
  bool retain_replicas = false;
  bool propagate_secrets = false;
  bool adopt = false;
  bool preserve = false;
  bool move_without_data = false;
  std::vector<Symbol> dependent_overrides;  // Nothing is sent until these OverridePolicies exist.
  std::optional<RolloutSpec> rollout;
  std::optional<ClusterMatch> suspended;
  std::optional<absl::Duration> move_unready_after;
};

struct Policy : PolicyHead {
  int64_t priority = 0;
  Placement placement;
  PropagationOptions propagation;
  SourceLocation total_location;
  // By cluster, the counts that a Federated object's overrides give. Only `convert` honours them.
  std::map<Symbol, std::pair<int64_t, SourceLocation>> count_overrides;
};

// One change to a manifest.
struct Override {
  enum class What : uint8_t {
    kPatch,
    kImage,
    kCommand,
    kArgs,
    kLabels,
    kAnnotations,
    kStorageClass,
    kField
  };

  What what = What::kPatch;
  std::string op;      // add, remove or replace; for a patch also merge, move, copy and test.
  std::string target;  // A patch's path, an image's component, a container's name or the old class.
  std::string scope;   // Where a patch moves or copies from, or the one image's path.
  std::string value;   // As JSON.
  SourceLocation location;
  // For a field that holds a file: `target` is the field, and `scope` a path in the file.
  std::string format;  // json or yaml.
};

struct OverrideRule {
  ClusterMatch clusters;
  std::vector<Override> changes;  // In the order that they are made.
};

struct OverridePolicy : PolicyHead {
  std::vector<OverrideRule> rules;
  std::shared_ptr<const InputObject> document;

  bool AppliesTo(const Resource& resource) const;
};

}  // namespace berth::federation
