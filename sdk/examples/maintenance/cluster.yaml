apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: due, annotations: {example.com/maintenance-at: "2024-01-31T02:00:00Z"}}
    status: {allocatable: {cpu: 16, pods: 110}}
  - {apiVersion: v1, kind: Node, metadata: {name: fine}, status: {allocatable: {cpu: 4, pods: 110}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      schedulerName: berth
      containers: [{name: web, image: nginx, resources: {requests: {cpu: 2}}}]
