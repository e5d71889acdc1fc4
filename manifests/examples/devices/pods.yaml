apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: one-gpu}
spec:
  spec:
    devices:
      requests:
        - {name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: two-gpus}
spec:
  spec:
    devices:
      requests:
        - {name: gpus, exactly: {deviceClassName: gpu.nvidia.com, count: 2}}
---
apiVersion: v1
kind: Pod
metadata: {name: notebook}
spec:
  schedulerName: berth-dra
  resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}]
  containers: [{name: main, image: notebook, resources: {claims: [{name: gpu}]}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: train
  annotations: {berth.dev/gpu-link: nvlink}
spec:
  schedulerName: berth-dra
  resourceClaims: [{name: gpus, resourceClaimTemplateName: two-gpus}]
  containers: [{name: main, image: train, resources: {claims: [{name: gpus}]}}]
