apiVersion: berth.dev/v1
kind: Configuration
bookingTtl: 15s
profiles:
  - schedulerName: berth
    mode: advise
    plugins:
      - {name: NodeResourcesFit, weight: 2, args: {strategy: MostAllocated}}
      - {name: ClusterSpread, weight: 4, args: {defaultSpread: topology.kubernetes.io/zone}}
      - {name: GpuLocality, weight: 4, args: {resource: nvidia.com/gpu}}
      - {name: GroupLocality}
      - {name: VolumeTopology, weight: 0}
      - {name: GpuFragmentation, filter: false}
