apiVersion: berth.dev/v1
kind: Configuration
bookingTtl: 10s
profiles:
  - schedulerName: berth
    mode: decide
    plugins:
      - name: NodeResourcesFit
        args: {strategy: MostAllocated}
      - name: ClusterSpread
        weight: 4
        args: {defaultSpread: topology.kubernetes.io/zone=1}
