{{/* The shipped KubeSchedulerConfiguration, with exactly the profiles that Berth has. */}}
{{- define "berth.kubeSchedulerConfig" -}}
{{- $berth := include "berth.config" . | fromYaml }}
{{- with $berth.Error }}{{ fail (printf "config: %s" .) }}{{ end }}
{{- $config := .Files.Get "files/kube-scheduler.yaml" | fromYaml }}
{{- $shipped := dict }}
{{- range $config.profiles }}{{ $_ := set $shipped .schedulerName . }}{{ end }}
{{- $profiles := list }}
{{- $bases := dict }}
{{- range (.Files.Get "files/berth.yaml" | fromYaml).profiles }}{{ $_ := set $bases .schedulerName . }}{{ end }}
{{- /* A file that only adds strategies keeps the shipped profiles. */}}
{{- if and $berth.strategies (not $berth.profiles) }}{{ $berth = .Files.Get "files/berth.yaml" | fromYaml }}{{ end }}
{{- range $berth.profiles }}
  {{- $extends := .extends | default "" | toString }}
  {{- if and $extends (not (hasKey $bases $extends)) }}
    {{- fail (printf "config: extends: %s is not one of the shipped profiles: %s" $extends (keys $bases | sortAlpha | join ", ")) }}
  {{- end }}
  {{- $name := required "config: a profile has no schedulerName" (.schedulerName | default .extends) | toString }}
  {{- $allocates := kindIs "invalid" .allocateDevices | ternary (dig $extends "allocateDevices" false $bases) .allocateDevices }}
  {{- if eq $name "default-scheduler" }}
    {{- fail "config: the profile default-scheduler would compete with the cluster's own scheduler" }}
  {{- end }}
  {{- $profile := get $shipped ($extends | default $name) | default dict | deepCopy }}
  {{- $_ := set $profile "schedulerName" $name }}
  {{- /* Exactly one of Berth and kube-scheduler allocates the profile's claims. */}}
  {{- $dra := dict "name" "DynamicResources" }}
  {{- $disabled := without (dig "plugins" "multiPoint" "disabled" list $profile) $dra }}
  {{- if and $allocates (not $.Values.scheduler.bypass) }}
    {{- $_ := set $profile "plugins" (dict "multiPoint" (dict "disabled" (append $disabled $dra)) "preEnqueue" (dict "enabled" (list $dra))) }}
  {{- else if $disabled }}
    {{- $_ := set $profile "plugins" (dict "multiPoint" (dict "disabled" $disabled)) }}
  {{- end }}
  {{- $profiles = append $profiles $profile }}
{{- end }}
{{- if not $profiles }}{{ fail "config: it has no profiles" }}{{ end }}
{{- $_ := set $config "profiles" $profiles }}
{{- $_ := set $config.leaderElection "resourceNamespace" .Release.Namespace }}
{{- if .Values.scheduler.bypass }}{{ $_ := unset $config "extenders" }}{{ end }}
{{- toYaml $config }}
{{- end }}

{{/*
A managed cluster's version has a suffix, which the Kubernetes project's tags lack. Argo CD may give
no patch number, and every minor version has the tag .0.
*/}}
{{- define "berth.kubeSchedulerImage" -}}
{{- $image := .Values.scheduler.kubeScheduler.image }}
{{- if contains ":" (base $image) }}
{{- $image }}
{{- else }}
{{- $cluster := regexFind "[0-9]+[.][0-9]+([.][0-9]+)?" .Capabilities.KubeVersion.Version | semver }}
{{- $image }}:v{{ $cluster.Major }}.{{ $cluster.Minor }}.{{ $cluster.Patch }}
{{- end }}
{{- end }}

{{/*
Takes /livez or /readyz, and the root. kube-scheduler has those from 1.31, and /healthz in every
version, which also serves when the image's tag shows no version.
*/}}
{{- define "berth.kubeSchedulerProbe" -}}
{{- $tag := include "berth.kubeSchedulerImage" (last .) | base | regexFind ":v?1[.][0-9]+" }}
{{- $minor := splitList "." $tag | last | atoi -}}
httpGet: {path: {{ ge $minor 31 | ternary (first .) "/healthz" }}, port: https, scheme: HTTPS}
{{- end }}
