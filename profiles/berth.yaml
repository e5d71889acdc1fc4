# Berth's default configuration. A pod picks a profile with spec.schedulerName.
# Each starts with kube-scheduler's scores for a pod's own preferences, at their usual weights. The
# system's default spreading is off: ClusterSpread does it, where it is wanted.
apiVersion: berth.dev/v1
kind: Configuration
bookingTtl: 10s
profiles:
  # Services: replicas are spread, and nodes fill evenly.
  - schedulerName: berth
    mode: decide
    preemption: true
    plugins:
      - {name: TaintToleration, weight: 3}
      - {name: NodeAffinity, weight: 2}
      - {name: InterPodAffinity, weight: 2}
      - {name: PodTopologySpread, weight: 2, args: {defaultingType: List}}
      - {name: ImageLocality}
      - {name: NodeResourcesBalancedAllocation}
      - name: NodeResourcesFit
        args: {strategy: LeastAllocated}
      - name: VolumeTopology
        weight: 2
      - name: GpuLocality
        weight: 2
      - name: GroupLocality
        weight: 10
      - name: ClusterSpread
        weight: 4
        args:
          defaultSpread: topology.kubernetes.io/zone,kubernetes.io/hostname

  # Batch: nodes and disks are filled one by one, so that the rest can be given back.
  - schedulerName: berth-binpack
    mode: decide
    preemption: true
    plugins:
      - {name: TaintToleration, weight: 3}
      - {name: NodeAffinity, weight: 2}
      - {name: InterPodAffinity, weight: 2}
      - {name: PodTopologySpread, weight: 2, args: {defaultingType: List}}
      - {name: ImageLocality}
      - name: NodeResourcesFit
        weight: 2
        args: {strategy: MostAllocated}
      - name: VolumeTopology
        args: {prefer: LeastRoom}
      - name: GpuLocality
        weight: 2
      - name: GroupLocality
        weight: 10
      - name: ClusterSpread
        weight: 4

  # GPU jobs: the best links first, then the node where the fewest GPUs are stranded.
  - schedulerName: berth-gpu
    mode: decide
    preemption: true
    plugins:
      - {name: TaintToleration, weight: 3}
      - {name: NodeAffinity, weight: 2}
      - {name: InterPodAffinity, weight: 2}
      - {name: PodTopologySpread, weight: 2, args: {defaultingType: List}}
      - {name: ImageLocality}
      - name: GpuFragmentation
      - name: VolumeTopology
      - name: GpuLocality
        weight: 5
      - name: GroupLocality
        weight: 10
      - name: ClusterSpread
        weight: 4

  # The same, and Berth picks the devices of ResourceClaims. It needs Kubernetes 1.34.
  - schedulerName: berth-dra
    mode: decide
    preemption: true
    allocateDevices: true
    plugins:
      - {name: TaintToleration, weight: 3}
      - {name: NodeAffinity, weight: 2}
      - {name: InterPodAffinity, weight: 2}
      - {name: PodTopologySpread, weight: 2, args: {defaultingType: List}}
      - {name: ImageLocality}
      # One place in a firstAvailable list outweighs any link.
      - {name: DynamicResources, weight: 40}
      - name: GpuFragmentation
      - name: VolumeTopology
      - name: GpuLocality
        weight: 5
      - name: GroupLocality
        weight: 10
      - name: ClusterSpread
        weight: 4
