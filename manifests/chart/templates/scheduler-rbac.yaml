{{- if .Values.scheduler.enabled }}
{{- $self := list "berth-scheduler" .Release.Namespace }}
{{ include "berth.identity" $self }}
---
{{ include "berth.replicated" $self }}
---
# All that `berth serve` needs, so that it also suits a Berth beside another kube-scheduler.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "berth.metadata" (list "berth-serve") }}
rules:
  {{- include "berth.schedulingKinds" (list .Values (list "list" "watch")) | nindent 2 }}
  # For allocateDevices. It creates and deletes only the claims of extended resources.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, create, update, patch, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/binding, resourceclaims/status]
    verbs: [update, patch]
  # Preemption.
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  # The patches mend a deletion cost, wake a pod, answer a move, and lift Berth's scheduling gate.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
{{- /* The API server keeps the two system roles in step with what its kube-scheduler needs. */}}
{{- range list "berth-serve" "system:kube-scheduler" "system:volume-scheduler" }}
---
{{ include "berth.binding" (dict "name" (first $self) "namespace" (last $self) "kind" "ClusterRole" "role" .) }}
{{- end }}
{{- end }}
