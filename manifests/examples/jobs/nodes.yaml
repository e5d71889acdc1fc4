# Two racks of 8-GPU nodes: two in rack a, and three in rack b.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: a1
      labels: {kubernetes.io/hostname: a1, example.com/rack: a}
    status:
      allocatable: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: a2
      labels: {kubernetes.io/hostname: a2, example.com/rack: a}
    status:
      allocatable: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: b1
      labels: {kubernetes.io/hostname: b1, example.com/rack: b}
    status:
      allocatable: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: b2
      labels: {kubernetes.io/hostname: b2, example.com/rack: b}
    status:
      allocatable: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: b3
      labels: {kubernetes.io/hostname: b3, example.com/rack: b}
    status:
      allocatable: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
