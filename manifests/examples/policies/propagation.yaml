apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  labels: {data-class: payments}
spec:
  replicas: 0
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - {name: api, image: "api:1.0"}
---
apiVersion: scheduling.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: api
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: api}
  placement:
    replicas: 8
    clusterAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        clusterSelector:
          matchLabels: {stage: prod}
    topologySpreadConstraints:
      - {topologyKey: region, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}
