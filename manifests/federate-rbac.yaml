# What `berth federate` needs in the hub. Its rights in the members come from `berth join`.
apiVersion: v1
kind: Namespace
metadata: {name: kube-federation-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-federate, namespace: kube-federation-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-federate}
rules:
  # Patches set the finalizer and the status.
  - apiGroups: [core.kubefed.io]
    resources: [kubefedclusters]
    verbs: [list, watch, patch]
  - apiGroups: [scheduling.federation.k8s.io]
    resources: [replicaschedulingpreferences]
    verbs: [list, watch, patch]
  - apiGroups: [scheduling.karmada.io]
    resources: [propagationpolicies, overridepolicies]
    verbs: [list, watch, patch]
  - apiGroups: [types.kubefed.io]
    resources: [federateddeployments, federatedreplicasets, federatedstatefulsets, federatedjobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [core.kubefed.io]
    resources: [kubefedclusters/status]
    verbs: [patch]
  - apiGroups: [scheduling.federation.k8s.io]
    resources: [replicaschedulingpreferences/status]
    verbs: [patch]
  - apiGroups: [scheduling.karmada.io]
    resources: [propagationpolicies/status, overridepolicies/status]
    verbs: [patch]
  - apiGroups: [types.kubefed.io]
    resources:
      - federateddeployments/status
      - federatedreplicasets/status
      - federatedstatefulsets/status
      - federatedjobs/status
    verbs: [patch]

  # What may be sent to members. The Secrets also hold the members' tokens.
  - apiGroups: [""]
    resources: [configmaps, secrets, serviceaccounts, persistentvolumeclaims, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [list, watch]

  # Its UID is the hub's identity.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-federate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-federate}
subjects:
  - {kind: ServiceAccount, name: berth-federate, namespace: kube-federation-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-federate, namespace: kube-federation-system}
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-federate]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-federate, namespace: kube-federation-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-federate}
subjects:
  - {kind: ServiceAccount, name: berth-federate, namespace: kube-federation-system}
