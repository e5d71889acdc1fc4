apiVersion: scheduling.federation.k8s.io/v1alpha1
kind: ReplicaSchedulingPreference
metadata:
  name: web
spec:
  targetTemplate:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
            - {name: web, image: nginx}
  totalReplicas: 10
  clusters:
    - {name: east, weight: 3, minReplicas: 2, maxReplicas: 4}
    - {name: "*", weight: 1}
