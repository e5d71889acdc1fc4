# One node, as NVIDIA's DRA driver and Berth's agent describe it. NVLink joins GPUs 0 and 1, and 2 and 3.
apiVersion: v1
kind: Node
metadata:
  name: gpu-node
  annotations:
    berth.dev/gpu-topology: |
      {"version": 1, "gpus": [
        {"uuid": "GPU-a", "links": ["X", "NV12", "SYS", "SYS"]},
        {"uuid": "GPU-b", "links": ["NV12", "X", "SYS", "SYS"]},
        {"uuid": "GPU-c", "links": ["SYS", "SYS", "X", "NV12"]},
        {"uuid": "GPU-d", "links": ["SYS", "SYS", "NV12", "X"]}]}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.nvidia.com}
spec:
  selectors:
    - cel: {expression: device.driver == 'gpu.nvidia.com'}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-node-gpus}
spec:
  driver: gpu.nvidia.com
  nodeName: gpu-node
  pool: {name: gpu-node, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, attributes: {uuid: {string: GPU-a}}, capacity: {memory: {value: 40Gi}}}
    - {name: gpu-1, attributes: {uuid: {string: GPU-b}}, capacity: {memory: {value: 40Gi}}}
    - {name: gpu-2, attributes: {uuid: {string: GPU-c}}, capacity: {memory: {value: 40Gi}}}
    - {name: gpu-3, attributes: {uuid: {string: GPU-d}}, capacity: {memory: {value: 40Gi}}}
