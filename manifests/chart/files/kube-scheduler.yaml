# Copied from profiles/kube-scheduler.yaml.
# A second kube-scheduler that serves Berth's four profiles, with Berth on the same host or in the
# same pod. It has no default-scheduler profile, so Berth's own pod never waits for Berth.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
# Outside a pod, say where the API server is. The --kubeconfig flag is ignored beside --config.
# clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}
leaderElection:
  resourceName: berth-scheduler
profiles:
  - schedulerName: berth
  # kube-scheduler's own scores count only in advise mode, where they must pull the same way.
  - schedulerName: berth-binpack
    plugins:
      multiPoint:
        disabled: [{name: NodeResourcesBalancedAllocation}]
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy: {type: MostAllocated}
      - name: PodTopologySpread
        args: {defaultingType: List, defaultConstraints: []}
  - schedulerName: berth-gpu
    plugins:
      multiPoint:
        disabled: [{name: NodeResourcesBalancedAllocation}]
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
            resources:
              - {name: nvidia.com/gpu, weight: 8}
              - {name: cpu, weight: 1}
              - {name: memory, weight: 1}
      - name: PodTopologySpread
        args: {defaultingType: List, defaultConstraints: []}
  # Berth allocates the claims. DynamicResources only holds a pod back until they exist.
  - schedulerName: berth-dra
    plugins:
      multiPoint:
        disabled: [{name: NodeResourcesBalancedAllocation}, {name: DynamicResources}]
      preEnqueue:
        enabled: [{name: DynamicResources}]
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy: {type: MostAllocated}
      - name: PodTopologySpread
        args: {defaultingType: List, defaultConstraints: []}
extenders:
  - urlPrefix: http://127.0.0.1:8888
    filterVerb: filter
    prioritizeVerb: prioritize
    bindVerb: bind
    # Without it, pods are evicted to make room on nodes that Berth would still refuse.
    preemptVerb: preempt
    weight: 8
    # Without it, kube-scheduler scores every node as if it were empty.
    nodeCacheCapable: true
    # With it, a Bind that Berth refuses is made anyway.
    ignorable: false
    httpTimeout: 30s
