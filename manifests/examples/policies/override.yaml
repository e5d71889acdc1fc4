apiVersion: scheduling.karmada.io/v1alpha1
kind: OverridePolicy
metadata:
  name: api
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: api}
  overrideRules:
    - targetCluster:
        clusterNames: [west]
      overriders:
        imageOverrider:
          - {component: Tag, operator: replace, value: "1.1"}
