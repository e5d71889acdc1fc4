apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata:
  name: east
  namespace: kube-federation-system
  labels: {region: us-east, stage: prod}
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata:
  name: west
  namespace: kube-federation-system
  labels: {region: us-west, stage: prod}
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata:
  name: test
  namespace: kube-federation-system
  labels: {region: us-east, stage: test}
