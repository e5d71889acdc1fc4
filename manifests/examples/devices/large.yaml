apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: large-gpu}
spec:
  devices:
    requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
          selectors:
            - cel:
                expression: device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity('60Gi'))
---
apiVersion: v1
kind: Pod
metadata: {name: llm}
spec:
  resourceClaims: [{name: gpu, resourceClaimName: large-gpu}]
  containers: [{name: main, image: llm, resources: {claims: [{name: gpu}]}}]
