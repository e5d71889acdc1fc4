{{/* Takes a part's name. */}}
{{- define "berth.labels" -}}
{app.kubernetes.io/name: {{ . }}, app.kubernetes.io/part-of: berth}
{{- end }}

{{/* Takes a name, and a namespace unless the kind has none. */}}
{{- define "berth.metadata" -}}
metadata:
  name: {{ first . }}
  {{- range rest . }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{ include "berth.labels" (first .) }}
{{- end }}

{{/*
A part's account and priority. Takes its name and namespace. Some managed clusters keep the system
priority classes to kube-system, so each part has the highest class that a user may make.
*/}}
{{- define "berth.identity" -}}
apiVersion: v1
kind: ServiceAccount
{{ include "berth.metadata" . }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
{{ include "berth.metadata" (list (first .)) }}
value: 1000000000
{{- end }}

{{/* Takes the part's name and namespace, and the role's kind and name. */}}
{{- define "berth.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
{{- $name := eq .role .name | ternary .name (printf "%s:%s" .name .role) }}
metadata:
  name: {{ $name }}
  {{- if eq .kind "Role" }}
  namespace: {{ quote .namespace }}
  {{- end }}
  labels: {{ include "berth.labels" .name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ quote .role }}}
subjects:
  - {kind: ServiceAccount, name: {{ .name }}, namespace: {{ quote .namespace }}}
{{- end }}

{{/* The right to elect a leader, and a budget that keeps one. Takes a name and a namespace. */}}
{{- define "berth.replicated" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "berth.metadata" . }}
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ first . }}]
    verbs: [get, update]
---
{{ include "berth.binding" (dict "name" (first .) "namespace" (last .) "kind" "Role" "role" (first .)) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "berth.metadata" . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: {{ first . }}}
{{- end }}

{{/* What every pod's spec has. Takes the part's name and the values. */}}
{{- define "berth.pod" -}}
serviceAccountName: {{ first . }}
priorityClassName: {{ first . }}
# Berth never waits for itself.
schedulerName: default-scheduler
{{- with (last .).imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Where a part other than the agent may run. Takes the values. */}}
{{- define "berth.nodes" -}}
nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") (.nodeSelector | default dict) | toJson }}
{{- with .tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* Both, for a Deployment, whose replicas keep apart. */}}
{{- define "berth.replica" -}}
{{ include "berth.pod" . }}
{{ include "berth.nodes" (last .) }}
topologySpreadConstraints:
  {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    matchLabelKeys: [pod-template-hash]
    labelSelector:
      matchLabels: {app.kubernetes.io/name: {{ first $ }}}
  {{- end }}
{{- end }}

{{/* For a Deployment's pod. OpenShift assigns the IDs, and refuses any outside the namespace's range. */}}
{{- define "berth.podSecurityContext" -}}
{{- if .Values.podSecurityContext -}}
securityContext: {{ mergeOverwrite (dict "runAsNonRoot" true) .Values.podSecurityContext | toJson }}
{{- else if .Capabilities.APIVersions.Has "security.openshift.io/v1" -}}
securityContext: {runAsNonRoot: true}
{{- else -}}
securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532}
{{- end }}
{{- end }}

{{- define "berth.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* Takes a map as YAML, and another, perhaps none, whose entries win. */}}
{{- define "berth.merged" -}}
{{- if last . }}{{ mergeOverwrite (first . | fromYaml) (last .) | toYaml }}{{ else }}{{ first . }}{{ end }}
{{- end }}

{{/* Takes the value. The API server refuses a privileged container that may not escalate. */}}
{{- define "berth.agentSecurityContext" -}}
{{- $own := include "berth.confined" . }}
{{- if . }}
  {{- $context := ($own | fromYaml).securityContext }}
  {{- if .privileged }}{{ $context = omit $context "allowPrivilegeEscalation" }}{{ end -}}
securityContext: {{ mergeOverwrite $context . | toJson }}
{{- else }}
  {{- $own }}
{{- end }}
{{- end }}

{{/* `helm upgrade --reuse-values` may bring no such value. */}}
{{- define "berth.agentNamespace" -}}
{{ .Values.agent.namespace | default "berth-agent" }}
{{- end }}

{{/* Listening on it suits either IP family. Berth takes both in brackets. */}}
{{- define "berth.podIP" -}}
- name: POD_IP
  valueFrom: {fieldRef: {fieldPath: status.podIP}}
{{- end }}

{{- define "berth.probes" -}}
livenessProbe:
  httpGet: {path: /livez, port: metrics}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  timeoutSeconds: 5
{{- end }}

{{/* For a Prometheus that goes by annotations. Takes the port. */}}
{{- define "berth.scrape" -}}
prometheus.io/scrape: "true"
prometheus.io/port: {{ quote . }}
{{- end }}

{{- define "berth.config" -}}
{{ include "berth.text" (list "config" .Values.config) | default (.Files.Get "files/berth.yaml") }}
{{- end }}

{{/* Takes a value's name and the value. A ConfigMap would mangle UTF-16. */}}
{{- define "berth.text" -}}
{{- if contains "\x00" (last . | default "") }}{{ fail (printf "%s: save the file as UTF-8" (first .)) }}{{ end }}
{{- last . | default "" }}
{{- end }}

{{/*
A webhook's certificate. Takes its clientConfig, and sets the caBundle there. An upgrade keeps the
certificate, or the webhook would fail until the pods saw the new one.
*/}}
{{- define "berth.webhookSecret" -}}
{{- $name := printf "%s-tls" .service.name }}
{{- $data := (lookup "v1" "Secret" .service.namespace $name).data | default dict }}
{{- if not (hasKey $data "ca.crt") }}
  {{- $host := printf "%s.%s.svc" .service.name .service.namespace }}
  {{- $authority := genCA "berth" 3650 }}
  {{- $pair := genSignedCert $host nil (list $host) 3650 $authority }}
  {{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
{{- $_ := set . "caBundle" (get $data "ca.crt") -}}
apiVersion: v1
kind: Secret
{{ include "berth.metadata" (list $name .service.namespace) }}
type: kubernetes.io/tls
data: {{ toJson $data }}
{{- end }}

{{/*
Takes the values and the name of one of the scheduler's webhooks. Not empty if it runs.
`helm upgrade --reuse-values` may bring no such value.
*/}}
{{- define "berth.runsWebhook" -}}
{{- $values := (first .).scheduler }}
{{- if and $values.enabled (not $values.bypass) (dig (last .) "enabled" false $values) }}true{{ end }}
{{- end }}

{{- define "berth.hasWebhook" -}}
{{- range list "namespaceLabel" "gate" }}{{ include "berth.runsWebhook" (list $.Values .) }}{{ end }}
{{- end }}
