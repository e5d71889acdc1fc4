apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {resourceName: berth-scheduler}
profiles:
  - schedulerName: berth
  - schedulerName: berth-binpack
  - schedulerName: berth-gpu
  - schedulerName: berth-dra
    plugins:
      multiPoint: {disabled: [{name: DynamicResources}]}
      preEnqueue: {enabled: [{name: DynamicResources}]}
extenders:
  - urlPrefix: http://127.0.0.1:8888
    filterVerb: filter
    prioritizeVerb: prioritize
    bindVerb: bind
    preemptVerb: preempt
    weight: 8
    nodeCacheCapable: true
    ignorable: true
