apiVersion: scheduling.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: web, namespace: shop}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: web}
  rollout:
    stages:
      - clusterNames: [test]
      - clusterSelector:
          matchLabels: {region: us-east}
        soak: 30m
    soak: 5m
    onFailure: Rollback
