#pragma once

#include "kube/model/symbol.h"

// Well-known keys, interned once. Do not read them from the initialiser of another global.
namespace berth::names {

inline const Symbol kCpu{"cpu"};
inline const Symbol kMemory{"memory"};
inline const Symbol kEphemeralStorage{"ephemeral-storage"};
inline const Symbol kPods{"pods"};

inline const Symbol kHostname{"kubernetes.io/hostname"};
inline const Symbol kZone{"topology.kubernetes.io/zone"};
inline const Symbol kRegion{"topology.kubernetes.io/region"};
inline const Symbol kBetaZone{"failure-domain.beta.kubernetes.io/zone"};
inline const Symbol kBetaRegion{"failure-domain.beta.kubernetes.io/region"};
inline const Symbol kUnschedulable{"node.kubernetes.io/unschedulable"};
inline const Symbol kUnreachable{"node.kubernetes.io/unreachable"};
inline const Symbol kControlPlane{"node-role.kubernetes.io/control-plane"};
inline const Symbol kNamespaceName{"kubernetes.io/metadata.name"};

inline const Symbol kDefaultScheduler{"default-scheduler"};
inline const Symbol kMirror{"kubernetes.io/config.mirror"};
inline const Symbol kPodTemplateHash{"pod-template-hash"};
inline const Symbol kControllerRevisionHash{"controller-revision-hash"};
inline const Symbol kCompletionIndex{"batch.kubernetes.io/job-completion-index"};
inline const Symbol kDeletionCost{"controller.kubernetes.io/pod-deletion-cost"};
inline const Symbol kDoNotDisrupt{"karpenter.sh/do-not-disrupt"};
inline const Symbol kSafeToEvict{"cluster-autoscaler.kubernetes.io/safe-to-evict"};

inline const Symbol kExtendedResourceClaim{"resource.kubernetes.io/extended-resource-claim"};
inline const Symbol kAdminAccess{"resource.kubernetes.io/admin-access"};

inline const Symbol kGroup{"berth.dev/group"};
inline const Symbol kSpread{"berth.dev/spread"};
inline const Symbol kOtherReplicas{"berth.dev/other-replicas"};
inline const Symbol kOwnDeletionCost{"berth.dev/deletion-cost"};
inline const Symbol kGpuLink{"berth.dev/gpu-link"};
inline const Symbol kGpuTopology{"berth.dev/gpu-topology"};
inline const Symbol kGpusInUse{"berth.dev/gpus-in-use"};
inline const Symbol kWaitingGate{"berth.dev/waiting-for-room"};
inline const Symbol kWokenAt{"berth.dev/woken-at"};
inline const Symbol kReservedAt{"berth.dev/reserved-at"};
inline const Symbol kPreemptedAt{"berth.dev/preempted-at"};
inline const Symbol kDecision{"berth.dev/decision"};
inline const Symbol kProfile{"berth.dev/profile"};
inline const Symbol kMoveCondition{"berth.dev/Move"};

}  // namespace berth::names
