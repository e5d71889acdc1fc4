image: berth:0.2.0
# Names of Secrets, which must exist in the namespace of each part that is enabled.
imagePullSecrets: []
# Berth's configuration, as text: --set-file config=berth.yaml. Empty means the shipped profiles.
config: ""
# Where the scheduler, the federation controller and the CronJob may run.
nodeSelector: {}
tolerations: []
# For the same three. Empty means the user and groups 65532, or on OpenShift those that it assigns.
podSecurityContext: {}

scheduler:
  enabled: true
  # The way out in an emergency: kube-scheduler serves the same profiles alone, and Berth does not run.
  bypass: false
  replicas: 2
  # More flags for `berth serve`.
  args: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  # A webhook by which the label berth.dev/profile sends a namespace's new pods to that profile.
  namespaceLabel:
    enabled: false
  # A webhook that keeps waiting groups behind a scheduling gate, where they cost kube-scheduler nothing.
  gate:
    enabled: false
    # For both webhooks. With false, you supply the Secret berth-scheduler-tls and the caBundle.
    generateCertificate: true
  # Containers that start before Berth and run beside it, such as a plugin service.
  sidecars: []
  # What plugins may list and watch: [{apiGroups: [karpenter.sh], resources: [nodeclaims]}].
  watchedResources: []
  kubeScheduler:
    # With no tag, it gets the cluster's version. A newer kube-scheduler may bind nothing.
    image: registry.k8s.io/kube-scheduler
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 4Gi}

# A CronJob that runs `berth rebalance --apply`. It evicts pods.
rebalance:
  enabled: false
  schedule: "17 * * * *"
  # spread or free-nodes.
  goal: spread
  maxMoves: 10
  # More flags for `berth rebalance`.
  args: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

federation:
  # Apply manifests/crds/ first.
  enabled: false
  replicas: 2
  # More flags for `berth federate`.
  args: []
  # The gate, as text: --set-file federation.rules=rules.yaml.
  rules: ""
  # With false, you supply the Secret berth-federate-tls and the webhooks' caBundle.
  generateCertificate: true
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}

agent:
  enabled: false
  # The chart makes only this one. Another must exist, and allow privileged pods.
  namespace: berth-agent
  # How the node's device plugin picks GPUs: `nvidia`, by their links, or `arbitrary`.
  devicePlugin: nvidia
  # The kubelet's --root-dir, which holds the folder pod-resources.
  kubeletRootDir: /var/lib/kubelet
  # More flags for `berth agent`.
  args: []
  # The label and the runtime class of NVIDIA's GPU Operator.
  nodeSelector: {nvidia.com/gpu.present: "true"}
  runtimeClassName: nvidia
  podAnnotations: {}
  # Each is merged into the chart's own: root, with no capabilities and a read-only file system.
  podSecurityContext: {}
  securityContext: {}
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 256Mi}

monitoring:
  # A PodMonitor, the alerts and the dashboard. Needs the Prometheus Operator's CRDs.
  enabled: false
  # Those by which your Prometheus selects monitors and rules.
  labels: {}
