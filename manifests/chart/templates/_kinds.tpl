{{/* The rules to read all that scheduling depends on. Takes the values and the verbs. */}}
{{- define "berth.schedulingKinds" -}}
{{- $verbs := last . -}}
- apiGroups: [""]
  resources:
    - namespaces
    - nodes
    - persistentvolumeclaims
    - persistentvolumes
    - pods
    - replicationcontrollers
    - services
  verbs: {{ toJson $verbs }}
- apiGroups: [apps]
  resources: [replicasets, statefulsets]
  verbs: {{ toJson $verbs }}
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: {{ toJson $verbs }}
- apiGroups: [longhorn.io]
  resources: [replicas]
  verbs: {{ toJson $verbs }}
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
  verbs: {{ toJson $verbs }}
# These give the size of a group.
- apiGroups: [batch]
  resources: [jobs]
  verbs: {{ toJson $verbs }}
- apiGroups: [scheduling.k8s.io, scheduling.volcano.sh, scheduling.x-k8s.io]
  resources: [podgroups]
  verbs: {{ toJson $verbs }}
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: {{ toJson $verbs }}
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: {{ toJson $verbs }}
- apiGroups: [ray.io]
  resources: [rayclusters]
  verbs: {{ toJson $verbs }}
- apiGroups: [kubeflow.org]
  resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
  verbs: {{ toJson $verbs }}
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: {{ toJson $verbs }}
{{- range (first .).scheduler.watchedResources }}
- {{ merge (dict "verbs" $verbs) . | toJson }}
{{- end }}
{{- end }}
