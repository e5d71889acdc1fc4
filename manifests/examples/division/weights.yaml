apiVersion: scheduling.federation.k8s.io/v1alpha1
kind: ReplicaSchedulingPreference
metadata:
  name: web
spec:
  targetTemplate: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}
  totalReplicas: 7
  clusters:
    - {name: a, weight: 5}
    - {name: b, weight: 3}
    - {name: c, weight: 2}
