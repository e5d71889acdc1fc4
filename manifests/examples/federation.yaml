# Three member clusters, and a policy for the Deployment in web.yaml.
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata: {name: east-1, namespace: kube-federation-system, labels: {region: us-east}}
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata: {name: east-2, namespace: kube-federation-system, labels: {region: us-east}}
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata: {name: west, namespace: kube-federation-system, labels: {region: us-west}}
---
apiVersion: scheduling.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: web, namespace: default}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: web}
  placement:
    replicas: 24
    clusters:
      - {name: east-1, weight: 3, maxReplicas: 6}
      - {name: "*", weight: 1}
    topologySpreadConstraints:
      - {topologyKey: region, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}
---
apiVersion: scheduling.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: web, namespace: default}
spec:
  overrideRules:
    - targetCluster: {clusterNames: [west]}
      overriders:
        plaintext:
          - {operator: replace, path: /spec/template/spec/containers/0/resources/requests/memory, value: 24Gi}
