apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata:
  name: east
  namespace: kube-federation-system
  labels: {region: us-east}
  annotations: {berth.dev/headroom: '{nodes: 2, allocatable: {cpu: 8, memory: 32Gi}}'}
spec: {apiEndpoint: "https://east.example:6443", secretRef: {name: east}}
---
apiVersion: core.kubefed.io/v1beta1
kind: KubeFedCluster
metadata:
  name: west
  namespace: kube-federation-system
  labels: {region: us-west}
  annotations: {berth.dev/estimate: "false"}
spec: {apiEndpoint: "https://west.example:6443", secretRef: {name: west}}
---
apiVersion: scheduling.federation.k8s.io/v1alpha1
kind: ReplicaSchedulingPreference
metadata: {name: api, namespace: default}
spec:
  totalReplicas: 8
  rebalance: true
  clusters:
    - {name: east, weight: 3, minReplicas: 1}
    - {name: west, weight: 1, maxReplicas: 4}
  targetTemplate:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: api}
    spec:
      selector: {matchLabels: {app: api}}
      template:
        metadata:
          labels: {app: api}
          annotations: {berth.dev/spread: "topology.kubernetes.io/zone=1,kubernetes.io/hostname"}
        spec:
          schedulerName: berth
          containers: [{name: api, image: "api:1", resources: {requests: {cpu: 1}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default, labels: {residency: east}}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1", resources: {requests: {cpu: 1}}}]}
---
apiVersion: scheduling.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: web, namespace: default}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
  placement:
    replicas: 6
    clusters: [{name: east, weight: 1}, {name: west, weight: 9}]
    topologySpreadConstraints: [{topologyKey: region, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}]
---
apiVersion: scheduling.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: web, namespace: default}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
  overrideRules:
    - targetCluster: {clusterNames: [west]}
      overriders:
        plaintext: [{operator: replace, path: /spec/template/spec/containers/0/image, value: "web:2"}]
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata: {name: cache, namespace: default}
spec:
  placement: {clusters: [{name: east}, {name: west}]}
  overrides:
    - clusterName: west
      clusterOverrides: [{path: /spec/template/spec/containers/0/image, value: "cache:2"}]
  template:
    spec:
      replicas: 1
      selector: {matchLabels: {app: cache}}
      template:
        metadata: {labels: {app: cache}}
        spec: {containers: [{name: cache, image: "cache:1", resources: {requests: {cpu: 1}}}]}
