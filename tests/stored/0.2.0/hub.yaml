apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata: {name: east, namespace: kube-federation-system, labels: {region: us-east}}
spec: {apiEndpoint: "https://east.example:6443", secretRef: {name: east}}
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata: {name: west, namespace: kube-federation-system, labels: {region: us-west}}
spec: {apiEndpoint: "https://west.example:6443", secretRef: {name: west}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}
---
apiVersion: scheduling.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: web, namespace: default}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
  placement:
    clusters: [{name: east, weight: 3}, {name: west, weight: 1}]
  moveWithoutData: true
  suspend: {clusterNames: [west]}
  failover: {application: {tolerationSeconds: 300}}
  rollout:
    stages: [{clusterNames: [east], soak: 30m}]
    soak: 5m
    timeout: 20m
    onFailure: Rollback
    paused: false
---
apiVersion: scheduling.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: everything-else}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
  placement:
    clusters: [{name: west, weight: 1}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: default}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: api, image: "web:1"}]}
---
apiVersion: scheduling.karmada.io/v1alpha1
kind: ClusterOverridePolicy
metadata: {name: west}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
  overrideRules:
    - targetCluster: {clusterNames: [west]}
      overriders:
        plaintext: [{operator: replace, path: /spec/template/spec/containers/0/image, value: "web:2"}]
