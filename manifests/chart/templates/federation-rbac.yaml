{{- if .Values.federation.enabled }}
{{- $self := list "berth-federate" "kube-federation-system" }}
{{- /* `berth join` may have made the namespace, and Helm refuses to take over what is another's. */}}
{{- $found := lookup "v1" "Namespace" "" (last $self) }}
{{- if or (not $found) (eq .Release.Name (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found)) }}
# It holds the members and their tokens. So Helm keeps it, and it lacks the labels to delete by.
apiVersion: v1
kind: Namespace
metadata:
  name: {{ last $self }}
  labels: {pod-security.kubernetes.io/enforce: restricted}
  annotations: {helm.sh/resource-policy: keep}
---
{{- end }}
{{ include "berth.identity" $self }}
---
{{ include "berth.replicated" $self }}
---
# What `berth federate` needs in the hub. Its rights in the members come from `berth join`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "berth.metadata" (list "berth-federate") }}
rules:
  # Patches set the finalizer and the status.
  - apiGroups: [core.kubefed.io]
    resources: [kubefedclusters]
    verbs: [list, watch, patch]
  - apiGroups: [scheduling.federation.k8s.io]
    resources: [replicaschedulingpreferences]
    verbs: [list, watch, patch]
  - apiGroups: [scheduling.karmada.io]
    resources: [propagationpolicies, overridepolicies, clusterpropagationpolicies]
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
    resources: [propagationpolicies/status, overridepolicies/status, clusterpropagationpolicies/status]
    verbs: [patch]
  - apiGroups: [types.kubefed.io]
    resources:
      - federateddeployments/status
      - federatedreplicasets/status
      - federatedstatefulsets/status
      - federatedjobs/status
    verbs: [patch]

  # A policy may select any kind. The Secrets also hold the members' tokens.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch]

  # The members' combined status, on a hub where nothing else writes it.
  - apiGroups: [""]
    resources: [services/status]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [deployments/status, statefulsets/status]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers/status]
    verbs: [patch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses/status]
    verbs: [patch]

  # The webhook asks whether a policy's author may create the kinds that it selects.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]

  # Its UID is the hub's identity.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
{{ include "berth.binding" (dict "name" (first $self) "namespace" (last $self) "kind" "ClusterRole" "role" (first $self)) }}
---
# The good revisions of staged rollouts.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "berth.metadata" (list "berth-revisions" (last $self)) }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch, delete]
---
{{ include "berth.binding" (dict "name" (first $self) "namespace" (last $self) "kind" "Role" "role" "berth-revisions") }}
{{- end }}
