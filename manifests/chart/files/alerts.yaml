# Prometheus rules. docs/operations.md says what to do about each.
# Every replica of the scheduler sees every pod, so gauges take the maximum and not the sum.
groups:
  - name: berth-scheduler
    rules:
      # Comparing with the last day keeps it quiet where this part was never installed.
      - alert: BerthDown
        expr: count(last_over_time(berth_cache_age_seconds[1d])) unless count(berth_cache_age_seconds)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of berth serve can be scraped.
      - alert: BerthCacheStale
        expr: berth_cache_age_seconds > 30
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has not heard from the API server for {{ $value | humanizeDuration }}."
      - alert: BerthPodsPending
        expr: max by (profile) (berth_pending_pods) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The profile {{ $labels.profile }} has had Pending pods for 15 minutes; now {{ $value }}."
      # Above one node a second, and not within three times the usual rate, if there is one.
      - alert: BerthRefusalsRising
        expr: >-
          sum by (plugin) (rate(berth_refusals_total[10m])) > 1
          unless sum by (plugin) (rate(berth_refusals_total[10m]))
          <= 3 * sum by (plugin) (rate(berth_refusals_total[1h] offset 1h))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plugin }} refuses {{ $value | humanize }} nodes a second, over three times its earlier rate."
      - alert: BerthDeviceAllocatedTwice
        expr: max(berth_duplicate_devices) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Devices that are allocated to more than one claim: {{ $value }}."

  - name: berth-federation
    rules:
      - alert: BerthFederationLeaderless
        expr: count(last_over_time(berth_federation_leader[1d])) unless count(berth_federation_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of berth federate leads.
      - alert: BerthMemberDown
        expr: max by (cluster) (berth_member_ready) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The member {{ $labels.cluster }} does not answer, or its data is stale."
      - alert: BerthMemberShortOfRoom
        expr: >-
          max by (cluster, resource) (berth_member_free)
          / (max by (cluster, resource) (berth_member_allocatable) > 0) < 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The member {{ $labels.cluster }} has {{ $value | humanizePercentage }} of its {{ $labels.resource }} free."
      - alert: BerthOrphans
        expr: max by (cluster) (berth_member_orphans) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The member {{ $labels.cluster }} runs copies that the hub no longer asks for: {{ $value }}."
      # No threshold: a plan that only misses a minimum has no unplaced replica.
      - alert: BerthPartialSchedule
        expr: max by (namespace, kind, workload) (berth_workload_unplaced{phase=~"PartialSchedule|NoSchedule"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.workload }} falls short of its policy; unplaced replicas: {{ $value }}."

  - name: berth-agent
    rules:
      - alert: BerthAgentSourceDown
        expr: berth_agent_source_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The agent {{ $labels.instance }} gets no answer from {{ $labels.source }}."
