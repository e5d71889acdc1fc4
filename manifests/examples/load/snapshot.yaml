# Two nodes that look alike by their requests, and what Prometheus measured on them.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: busy}
    status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}
  - apiVersion: v1
    kind: Node
    metadata: {name: idle}
    status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      schedulerName: berth
      containers: [{name: web, image: nginx, resources: {requests: {cpu: 800m, memory: 3Gi}}}]
  - apiVersion: berth.dev/v1
    kind: QueryResult
    metadata: {name: cpu}
    query: 1 - avg without (cpu, mode) (rate(node_cpu_seconds_total{mode="idle"}[2m]))
    time: "2026-01-31T12:00:00Z"
    series:
      - {labels: {instance: "busy:9100"}, value: 0.8}
      - {labels: {instance: "idle:9100"}, value: 0.1}
  - apiVersion: berth.dev/v1
    kind: QueryResult
    metadata: {name: memory}
    query: 1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes
    time: "2026-01-31T12:00:00Z"
    series:
      - {labels: {instance: "busy:9100"}, value: 0.5}
      - {labels: {instance: "idle:9100"}, value: 0.2}
