apiVersion: berth.dev/v1
kind: Configuration
prometheus:
  url: http://prometheus.monitoring:9090
profiles:
  - extends: berth
    preemption: false
    plugins:
      - {name: ImageLocality, disabled: true}
      - name: LoadAware
        weight: 5
        args: {warmUp: 6m, resources: [{name: cpu, query: cpu_load}]}
  - extends: berth-dra
podKinds:
  - group: queue.example.com
    kinds: [Broker]
    podSets:
      - count: [spec.size|1]
        selector: queue.example.com/broker={metadata.name}
        patches:
          - spec: |
              template:
                spec:
                  containers: [{name: broker, resources: "{spec.resources}"}]
