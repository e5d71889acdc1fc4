# promtool test rules tests/alerts/alerts_test.yaml
rule_files: [../../manifests/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: nothing fires where nothing is installed
    interval: 1m
    input_series:
      - {series: up, values: 1x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: one replica is enough, and none is an outage
    interval: 1m
    input_series:
      - {series: 'berth_cache_age_seconds{instance="a"}', values: 5x5 stale}
      - {series: 'berth_cache_age_seconds{instance="b"}', values: 5x20 stale}
    alert_rule_test:
      - {alertname: BerthDown, eval_time: 25m}
      - alertname: BerthDown
        eval_time: 27m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica of berth serve can be scraped.}

  - name: a quiet cluster's cache is not stale
    interval: 1m
    input_series:
      - {series: 'berth_cache_age_seconds{instance="quiet"}', values: 15x10}
      - {series: 'berth_cache_age_seconds{instance="cut-off"}', values: 0+60x10}
    alert_rule_test:
      - {alertname: BerthCacheStale, eval_time: 2m}
      - alertname: BerthCacheStale
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: cut-off}
            exp_annotations: {summary: cut-off has not heard from the API server for 3m 0s.}

  - name: two replicas count a duplicate device once
    interval: 1m
    input_series:
      - {series: 'berth_duplicate_devices{instance="a"}', values: 0 1x5}
      - {series: 'berth_duplicate_devices{instance="b"}', values: 0 1x5}
    alert_rule_test:
      - {alertname: BerthDeviceAllocatedTwice, eval_time: 1m}
      - alertname: BerthDeviceAllocatedTwice
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Devices that are allocated to more than one claim: 1."}

  - name: two replicas count a Pending pod once, and a burst that drains is no trouble
    interval: 1m
    input_series:
      - {series: 'berth_pending_pods{instance="a",profile="berth-gpu"}', values: 3x20}
      - {series: 'berth_pending_pods{instance="b",profile="berth-gpu"}', values: 3x20}
      - {series: 'berth_pending_pods{instance="a",profile="berth"}', values: 500x9 0 40x9}
    alert_rule_test:
      - {alertname: BerthPodsPending, eval_time: 14m}
      - alertname: BerthPodsPending
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, profile: berth-gpu}
            exp_annotations:
              summary: The profile berth-gpu has had Pending pods for 15 minutes; now 3.

  - name: refusals that rise fire, while steady ones and a trickle do not
    interval: 1m
    input_series:
      - {series: 'berth_refusals_total{plugin="Steady"}', values: 0+6000x170}
      - {series: 'berth_refusals_total{plugin="Trickle"}', values: 0x130 0+30x40}
      - {series: 'berth_refusals_total{plugin="Rising"}', values: 0+120x130 16200+600x40}
      - {series: 'berth_refusals_total{plugin="New"}', values: _x130 0+300x40}
    alert_rule_test:
      - {alertname: BerthRefusalsRising, eval_time: 140m}
      - alertname: BerthRefusalsRising
        eval_time: 160m
        exp_alerts:
          - exp_labels: {severity: warning, plugin: Rising}
            exp_annotations:
              summary: Rising refuses 10 nodes a second, over three times its earlier rate.
          - exp_labels: {severity: warning, plugin: New}
            exp_annotations:
              summary: New refuses 5 nodes a second, over three times its earlier rate.

  - name: a standby alone is no leader
    interval: 1m
    input_series:
      - {series: 'berth_federation_leader{instance="a"}', values: 1x10 stale}
      - {series: 'berth_federation_leader{instance="b"}', values: 0x20}
    alert_rule_test:
      - {alertname: BerthFederationLeaderless, eval_time: 15m}
      - alertname: BerthFederationLeaderless
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica of berth federate leads.}

  - name: a member's outage is timed across a change of leader, and a blip is none
    interval: 1m
    input_series:
      - {series: 'berth_member_ready{instance="a",cluster="east"}', values: 1 0 0 0 stale}
      - {series: 'berth_member_ready{instance="b",cluster="east"}', values: _x4 0x5}
      - {series: 'berth_member_ready{instance="b",cluster="west"}', values: _x4 1 0 0 1}
    alert_rule_test:
      - {alertname: BerthMemberDown, eval_time: 5m}
      - alertname: BerthMemberDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: east}
            exp_annotations: {summary: "The member east does not answer, or its data is stale."}

  - name: orphans that are soon mended raise no alert
    interval: 1m
    input_series:
      - {series: 'berth_member_orphans{cluster="east"}', values: 2x20}
      - {series: 'berth_member_orphans{cluster="west"}', values: 1x5 0x15}
    alert_rule_test:
      - alertname: BerthOrphans
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: east}
            exp_annotations: {summary: "The member east runs copies that the hub no longer asks for: 2."}

  - name: a member is not short of what it has none of
    interval: 1m
    input_series:
      - {series: 'berth_member_allocatable{cluster="east",resource="cpu"}', values: 100x20}
      - {series: 'berth_member_free{cluster="east",resource="cpu"}', values: 5x20}
      - {series: 'berth_member_allocatable{cluster="east",resource="pods"}', values: 100x20}
      - {series: 'berth_member_free{cluster="east",resource="pods"}', values: 10x20}
      - {series: 'berth_member_allocatable{cluster="east",resource="hugepages-1Gi"}', values: 0x20}
      - {series: 'berth_member_free{cluster="east",resource="hugepages-1Gi"}', values: 0x20}
    alert_rule_test:
      - {alertname: BerthMemberShortOfRoom, eval_time: 14m}
      - alertname: BerthMemberShortOfRoom
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: east, resource: cpu}
            exp_annotations: {summary: The member east has 5% of its cpu free.}

  - name: an unmet minimum falls short too, and so does a plan that places nothing
    interval: 1m
    input_series:
      - series: berth_workload_unplaced{namespace="shop",kind="Job",workload="fine",phase="Scheduled"}
        values: 0x15
      - series: berth_workload_unplaced{namespace="shop",kind="Job",workload="low",phase="PartialSchedule"}
        values: 0x15
      - series: berth_workload_unplaced{namespace="shop",kind="Job",workload="none",phase="NoSchedule"}
        values: 4x15
    alert_rule_test:
      - {alertname: BerthPartialSchedule, eval_time: 9m}
      - alertname: BerthPartialSchedule
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, kind: Job, workload: low}
            exp_annotations:
              summary: "Job shop/low falls short of its policy; unplaced replicas: 0."
          - exp_labels: {severity: warning, namespace: shop, kind: Job, workload: none}
            exp_annotations:
              summary: "Job shop/none falls short of its policy; unplaced replicas: 4."

  - name: an agent names the source that fails
    interval: 1m
    input_series:
      - {series: 'berth_agent_source_up{instance="gpu-1",source="kubelet"}', values: 1x15}
      - {series: 'berth_agent_source_up{instance="gpu-1",source="nvidia-smi"}', values: 0x15}
    alert_rule_test:
      - {alertname: BerthAgentSourceDown, eval_time: 9m}
      - alertname: BerthAgentSourceDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: gpu-1, source: nvidia-smi}
            exp_annotations: {summary: The agent gpu-1 gets no answer from nvidia-smi.}
