apiVersion: scheduling.federation.k8s.io/v1alpha1
kind: ReplicaSchedulingPreference
metadata:
  name: web
spec:
  targetTemplate: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}
  totalReplicas: 10
  clusters:
    - {name: east, weight: 1, minReplicas: 6, maxReplicas: 4}
    - {name: wset, weight: 1}
