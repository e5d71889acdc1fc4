# Generated from manifests/chart by `make manifests`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-dashboard
  namespace: berth-system
  labels:
    app.kubernetes.io/part-of: berth
    grafana_dashboard: '1'
data:
  berth.json: |
    {
      "uid": "berth",
      "title": "Berth",
      "tags": ["kubernetes", "scheduling"],
      "schemaVersion": 39,
      "refresh": "30s",
      "time": {"from": "now-3h", "to": "now"},
      "templating": {
        "list": [{"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"}]
      },
      "panels": [
        {"id": 1, "type": "row", "title": "Scheduler", "gridPos": {"x": 0, "y": 0, "w": 24, "h": 1}},
        {
          "id": 2, "type": "timeseries", "title": "Pending pods",
          "gridPos": {"x": 0, "y": 1, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{profile}}",
             "expr": "max by (profile) (berth_pending_pods)"}
          ]
        },
        {
          "id": 3, "type": "timeseries", "title": "Calls",
          "gridPos": {"x": 8, "y": 1, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "reqps", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{verb}} {{result}}",
             "expr": "sum by (verb, result) (rate(berth_calls_total[$__rate_interval]))"}
          ]
        },
        {
          "id": 4, "type": "timeseries", "title": "Call time, 99th percentile",
          "gridPos": {"x": 16, "y": 1, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{verb}}",
             "expr": "histogram_quantile(0.99, sum by (verb, le) (rate(berth_call_seconds_bucket[$__rate_interval])))"}
          ]
        },
        {
          "id": 5, "type": "timeseries", "title": "Nodes refused",
          "gridPos": {"x": 0, "y": 9, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{plugin}}",
             "expr": "sum by (plugin) (rate(berth_refusals_total[$__rate_interval]))"}
          ]
        },
        {
          "id": 6, "type": "timeseries", "title": "Plugin time, 99th percentile",
          "gridPos": {"x": 8, "y": 9, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{plugin}}",
             "expr": "histogram_quantile(0.99, sum by (plugin, le) (rate(berth_plugin_seconds_bucket[$__rate_interval])))"}
          ]
        },
        {
          "id": 7, "type": "timeseries", "title": "Cache age",
          "gridPos": {"x": 16, "y": 9, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{instance}}",
             "expr": "berth_cache_age_seconds"}
          ]
        },
        {
          "id": 8, "type": "timeseries", "title": "Bookings",
          "gridPos": {"x": 0, "y": 17, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{instance}}",
             "expr": "berth_bookings"}
          ]
        },
        {
          "id": 9, "type": "timeseries", "title": "Pods woken",
          "gridPos": {"x": 8, "y": 17, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{instance}}",
             "expr": "rate(berth_wakes_total[$__rate_interval])"}
          ]
        },
        {
          "id": 10, "type": "timeseries", "title": "Configuration reloads since start",
          "gridPos": {"x": 16, "y": 17, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{result}}",
             "expr": "sum by (result) (berth_config_reloads_total)"}
          ]
        },
        {"id": 11, "type": "row", "title": "Federation", "gridPos": {"x": 0, "y": 25, "w": 24, "h": 1}},
        {
          "id": 12, "type": "timeseries", "title": "Members ready",
          "gridPos": {"x": 0, "y": 26, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{cluster}}",
             "expr": "max by (cluster) (berth_member_ready)"}
          ]
        },
        {
          "id": 13, "type": "timeseries", "title": "Free room in members",
          "gridPos": {"x": 8, "y": 26, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{cluster}} {{resource}}",
             "expr": "max by (cluster, resource) (berth_member_free) / (max by (cluster, resource) (berth_member_allocatable) > 0)"}
          ]
        },
        {
          "id": 14, "type": "timeseries", "title": "Replicas",
          "gridPos": {"x": 16, "y": 26, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{cluster}} {{state}}",
             "expr": "sum by (cluster, state) (berth_workload_replicas)"}
          ]
        },
        {
          "id": 15, "type": "timeseries", "title": "Unplaced replicas",
          "gridPos": {"x": 0, "y": 34, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{kind}} {{namespace}}/{{workload}}",
             "expr": "max by (namespace, kind, workload) (berth_workload_unplaced{phase!=\"Scheduled\"})"}
          ]
        },
        {
          "id": 16, "type": "timeseries", "title": "Writes",
          "gridPos": {"x": 8, "y": 34, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{cluster}} {{result}}",
             "expr": "sum by (cluster, result) (rate(berth_federation_writes_total[$__rate_interval]))"}
          ]
        },
        {
          "id": 17, "type": "timeseries", "title": "Leader",
          "gridPos": {"x": 16, "y": 34, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{instance}}",
             "expr": "berth_federation_leader"}
          ]
        },
        {"id": 18, "type": "row", "title": "GPU agents", "gridPos": {"x": 0, "y": 42, "w": 24, "h": 1}},
        {
          "id": 19, "type": "timeseries", "title": "GPUs",
          "gridPos": {"x": 0, "y": 43, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "all",
             "expr": "sum(berth_agent_gpus)"},
            {"refId": "B", "legendFormat": "in use",
             "expr": "sum(berth_agent_gpus_in_use)"}
          ]
        },
        {
          "id": 20, "type": "timeseries", "title": "Agents with a failing source",
          "gridPos": {"x": 8, "y": 43, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{source}}",
             "expr": "sum by (source) (1 - berth_agent_source_up)"}
          ]
        },
        {
          "id": 21, "type": "timeseries", "title": "Pods with worse links than predicted",
          "gridPos": {"x": 16, "y": 43, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "worse, in the last hour",
             "expr": "sum(increase(berth_gpu_pods_worse_than_predicted_total[1h]))"},
            {"refId": "B", "legendFormat": "checked, in the last hour",
             "expr": "sum(increase(berth_gpu_pods_checked_total[1h]))"}
          ]
        }
      ]
    }
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/part-of: berth
spec:
  namespaceSelector:
    matchNames:
    - berth-system
    - kube-federation-system
    - berth-agent
  selector:
    matchLabels:
      app.kubernetes.io/part-of: berth
  podMetricsEndpoints:
  - port: metrics
    honorLabels: true
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/part-of: berth
spec:
  groups:
  - name: berth-scheduler
    rules:
    - alert: BerthDown
      expr: count(last_over_time(berth_cache_age_seconds[1d])) unless count(berth_cache_age_seconds)
      for: 5m
      labels:
        severity: critical
      annotations:
        summary: No replica of berth serve can be scraped.
    - alert: BerthCacheStale
      expr: berth_cache_age_seconds > 30
      for: 2m
      labels:
        severity: critical
      annotations:
        summary: '{{ $labels.instance }} has not heard from the API server for {{ $value | humanizeDuration
          }}.'
    - alert: BerthPodsPending
      expr: max by (profile) (berth_pending_pods) > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: The profile {{ $labels.profile }} has had Pending pods for 15 minutes; now {{ $value
          }}.
    - alert: BerthRefusalsRising
      expr: sum by (plugin) (rate(berth_refusals_total[10m])) > 1 unless sum by (plugin) (rate(berth_refusals_total[10m]))
        <= 3 * sum by (plugin) (rate(berth_refusals_total[1h] offset 1h))
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: '{{ $labels.plugin }} refuses {{ $value | humanize }} nodes a second, over three times
          its earlier rate.'
    - alert: BerthDeviceAllocatedTwice
      expr: max(berth_duplicate_devices) > 0
      for: 1m
      labels:
        severity: critical
      annotations:
        summary: 'Devices that are allocated to more than one claim: {{ $value }}.'
  - name: berth-federation
    rules:
    - alert: BerthFederationLeaderless
      expr: count(last_over_time(berth_federation_leader[1d])) unless count(berth_federation_leader ==
        1)
      for: 5m
      labels:
        severity: critical
      annotations:
        summary: No replica of berth federate leads.
    - alert: BerthMemberDown
      expr: max by (cluster) (berth_member_ready) == 0
      for: 5m
      labels:
        severity: critical
      annotations:
        summary: The member {{ $labels.cluster }} does not answer, or its data is stale.
    - alert: BerthMemberShortOfRoom
      expr: max by (cluster, resource) (berth_member_free) / (max by (cluster, resource) (berth_member_allocatable)
        > 0) < 0.1
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: The member {{ $labels.cluster }} has {{ $value | humanizePercentage }} of its {{ $labels.resource
          }} free.
    - alert: BerthOrphans
      expr: max by (cluster) (berth_member_orphans) > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: 'The member {{ $labels.cluster }} runs copies that the hub no longer asks for: {{ $value
          }}.'
    - alert: BerthPartialSchedule
      expr: max by (namespace, kind, workload) (berth_workload_unplaced{phase=~"PartialSchedule|NoSchedule"})
      for: 10m
      labels:
        severity: warning
      annotations:
        summary: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.workload }} falls short of its
          policy; unplaced replicas: {{ $value }}.'
  - name: berth-agent
    rules:
    - alert: BerthAgentSourceDown
      expr: berth_agent_source_up == 0
      for: 10m
      labels:
        severity: warning
      annotations:
        summary: The agent {{ $labels.instance }} gets no answer from {{ $labels.source }}.
