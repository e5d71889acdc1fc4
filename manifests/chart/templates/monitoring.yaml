{{- if .Values.monitoring.enabled }}
{{- $labels := merge (dict "app.kubernetes.io/part-of" "berth") (.Values.monitoring.labels | default dict) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: berth, namespace: {{ quote .Release.Namespace }}, labels: {{ toJson $labels }}}
spec:
  namespaceSelector:
    matchNames: [{{ quote .Release.Namespace }}, kube-federation-system, {{ include "berth.agentNamespace" . | quote }}]
  selector:
    matchLabels: {app.kubernetes.io/part-of: berth}
  podMetricsEndpoints:
    # A workload's `namespace` label must not give way to that of Berth's pod.
    - {port: metrics, honorLabels: true}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: berth, namespace: {{ quote .Release.Namespace }}, labels: {{ toJson $labels }}}
spec: {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-dashboard
  namespace: {{ quote .Release.Namespace }}
  # Grafana's sidecar loads it by this label.
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  berth.json: | {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
