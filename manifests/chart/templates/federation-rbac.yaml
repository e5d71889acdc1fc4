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
{{ include "berth.binding" (dict "name" (first $self) "namespace" (last $self) "kind" "ClusterRole" "role" (first $self)) }}
{{- end }}
