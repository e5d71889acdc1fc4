apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata:
  name: cache
spec:
  template:
    spec:
      replicas: 2
      selector:
        matchLabels: {app: cache}
      template:
        metadata:
          labels: {app: cache}
        spec:
          containers:
            - {name: cache, image: redis}
  placement:
    clusterSelector:
      matchLabels: {stage: prod}
  overrides:
    - clusterName: west
      clusterOverrides:
        - {path: /spec/template/spec/containers/0/image, value: "redis:7"}
