apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Node, metadata: {name: small}, status: {allocatable: {cpu: 4, pods: 110}}}
  - {apiVersion: v1, kind: Node, metadata: {name: wide}, status: {allocatable: {cpu: 16, pods: 110}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      schedulerName: berth
      containers: [{name: web, image: nginx, resources: {requests: {cpu: 2}}}]
