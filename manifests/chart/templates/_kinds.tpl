{{/* The rules to read all that scheduling depends on. Takes the verbs. */}}
{{- define "berth.schedulingKinds" -}}
- apiGroups: [""]
  resources:
    - namespaces
    - nodes
    - persistentvolumeclaims
    - persistentvolumes
    - pods
    - replicationcontrollers
    - services
  verbs: {{ . }}
- apiGroups: [apps]
  resources: [replicasets, statefulsets]
  verbs: {{ . }}
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: {{ . }}
- apiGroups: [longhorn.io]
  resources: [replicas]
  verbs: {{ . }}
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
  verbs: {{ . }}
# These give the size of a group.
- apiGroups: [batch]
  resources: [jobs]
  verbs: {{ . }}
- apiGroups: [scheduling.k8s.io, scheduling.volcano.sh, scheduling.x-k8s.io]
  resources: [podgroups]
  verbs: {{ . }}
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: {{ . }}
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: {{ . }}
- apiGroups: [ray.io]
  resources: [rayclusters]
  verbs: {{ . }}
- apiGroups: [kubeflow.org]
  resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
  verbs: {{ . }}
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: {{ . }}
{{- end }}
