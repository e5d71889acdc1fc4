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
  - apiGroups: [""]
    resources:
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - services
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [longhorn.io]
    resources: [replicas]
    verbs: [list, watch]
  # The patches mend a deletion cost, and wake a pod.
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
