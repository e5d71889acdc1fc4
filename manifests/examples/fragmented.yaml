apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-2}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-3}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Pod
metadata:
  name: embed-x7k2p
  namespace: ml
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: embed, controller: true}]
spec:
  schedulerName: berth-gpu
  nodeName: gpu-1
  containers: [{name: main, image: model, resources: {limits: {nvidia.com/gpu: 2}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: chat-m4q9d
  namespace: ml
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: chat, controller: true}]
spec:
  schedulerName: berth-gpu
  nodeName: gpu-2
  containers: [{name: main, image: model, resources: {limits: {nvidia.com/gpu: 2}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: rank-b8w5t
  namespace: ml
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: rank, controller: true}]
spec:
  schedulerName: berth-gpu
  nodeName: gpu-2
  containers: [{name: main, image: model, resources: {limits: {nvidia.com/gpu: 1}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: tune-z3c6v
  namespace: ml
  ownerReferences: [{apiVersion: apps/v1, kind: Job, name: tune, controller: true}]
spec:
  schedulerName: berth-gpu
  nodeName: gpu-3
  containers: [{name: main, image: model, resources: {limits: {nvidia.com/gpu: 4}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: train-h2j7n
  namespace: ml
  ownerReferences: [{apiVersion: apps/v1, kind: Job, name: train, controller: true}]
spec:
  schedulerName: berth-gpu
  containers: [{name: main, image: model, resources: {limits: {nvidia.com/gpu: 8}}}]
