{{/* The shipped KubeSchedulerConfiguration, with exactly the profiles that Berth has. */}}
{{- define "berth.kubeSchedulerConfig" -}}
{{- $berth := include "berth.config" . | fromYaml }}
{{- with $berth.Error }}{{ fail (printf "config: %s" .) }}{{ end }}
{{- $config := .Files.Get "files/kube-scheduler.yaml" | fromYaml }}
{{- $shipped := dict }}
{{- range $config.profiles }}{{ $_ := set $shipped .schedulerName . }}{{ end }}
{{- $profiles := list }}
{{- range $berth.profiles }}
  {{- $name := required "config: a profile has no schedulerName" .schedulerName | toString }}
  {{- if eq $name "default-scheduler" }}
    {{- fail "config: the profile default-scheduler would compete with the cluster's own scheduler" }}
  {{- end }}
  {{- $profiles = append $profiles (get $shipped $name | default (dict "schedulerName" $name)) }}
{{- end }}
{{- if not $profiles }}{{ fail "config: it has no profiles" }}{{ end }}
{{- $_ := set $config "profiles" $profiles }}
{{- $_ := set $config.leaderElection "resourceNamespace" .Release.Namespace }}
{{- if .Values.scheduler.bypass }}{{ $_ := unset $config "extenders" }}{{ end }}
{{- toYaml $config }}
{{- end }}

{{/* A managed cluster's version has a suffix, which the Kubernetes project's tags lack. */}}
{{- define "berth.kubeSchedulerImage" -}}
{{- $image := .Values.scheduler.kubeScheduler.image }}
{{- if contains ":" (base $image) }}
{{- $image }}
{{- else }}
{{- $image }}:v{{ regexFind "[0-9]+[.][0-9]+[.][0-9]+" .Capabilities.KubeVersion.Version }}
{{- end }}
{{- end }}
