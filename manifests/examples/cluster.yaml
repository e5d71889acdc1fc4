# A small cluster as `kubectl get -o yaml` would list it, cut to what scheduling reads.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: cpu-a
      labels: {kubernetes.io/hostname: cpu-a, topology.kubernetes.io/zone: a}
    status:
      allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: pcie-b
      labels: {kubernetes.io/hostname: pcie-b, topology.kubernetes.io/zone: b}
      annotations:
        berth.dev/gpu-topology: |2
                GPU0  GPU1
          GPU0  X     SYS
          GPU1  SYS   X
    status:
      allocatable: {cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "2"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: nvlink-c
      labels: {kubernetes.io/hostname: nvlink-c, topology.kubernetes.io/zone: c}
      annotations:
        berth.dev/gpu-topology: |2
                GPU0  GPU1
          GPU0  X     NV12
          GPU1  NV12  X
    status:
      allocatable: {cpu: "16", memory: 128Gi, pods: "110", nvidia.com/gpu: "2"}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db, namespace: default}
    spec:
      nodeName: cpu-a
      containers:
        - name: db
          image: postgres
          resources:
            requests: {cpu: "4", memory: 24Gi}
