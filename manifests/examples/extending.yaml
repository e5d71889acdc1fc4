apiVersion: berth.dev/v1
kind: Configuration
profiles:
  - extends: berth
    plugins:
      - {name: GpuFragmentation, weight: 2}           # Added.
      - {name: NodeResourcesFit, weight: 3}           # Its arguments stay.
      - {name: ClusterSpread, args: {weightBy: cpu}}  # Its weight and defaultSpread stay.
      - {name: ImageLocality, disabled: true}         # Dropped.
  - extends: berth-binpack                            # Kept as it is.
  - {extends: berth-gpu, schedulerName: research, preemption: false}
