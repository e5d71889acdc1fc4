# Generated from manifests/chart by `make manifests`.
apiVersion: v1
kind: Namespace
metadata:
  name: berth-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: berth-scheduler
  labels:
    app.kubernetes.io/name: berth-scheduler
    app.kubernetes.io/part-of: berth
value: 1000000000
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth-scheduler
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth-scheduler
    app.kubernetes.io/part-of: berth
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-scheduler
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-scheduler
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth-scheduler
    app.kubernetes.io/part-of: berth
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-scheduler
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth-scheduler
    app.kubernetes.io/part-of: berth
data:
  berth.yaml: |
    # Copied from profiles/berth.yaml.
    # Berth's default configuration. A pod picks a profile with spec.schedulerName.
    # Each starts with kube-scheduler's scores for a pod's own preferences, at their usual weights. The
    # system's default spreading is off: ClusterSpread does it, where it is wanted.
    apiVersion: berth.dev/v1
    kind: Configuration
    bookingTtl: 10s
    profiles:
      # Services: replicas are spread, and nodes fill evenly.
      - schedulerName: berth
        mode: decide
        preemption: true
        plugins:
          - {name: TaintToleration, weight: 3}
          - {name: NodeAffinity, weight: 2}
          - {name: InterPodAffinity, weight: 2}
          - {name: PodTopologySpread, weight: 2, args: {defaultingType: List}}
          - {name: ImageLocality}
          - {name: NodeResourcesBalancedAllocation}
          - name: NodeResourcesFit
            args: {strategy: LeastAllocated}
          - name: VolumeTopology
            weight: 2
          - name: GpuLocality
            weight: 2
          - name: GroupLocality
            weight: 10
          - name: ClusterSpread
            weight: 4
            args:
              defaultSpread: topology.kubernetes.io/zone,kubernetes.io/hostname

      # Batch: nodes and disks are filled one by one, so that the rest can be given back.
      - schedulerName: berth-binpack
        mode: decide
        preemption: true
        plugins:
          - {name: TaintToleration, weight: 3}
          - {name: NodeAffinity, weight: 2}
          - {name: InterPodAffinity, weight: 2}
          - {name: PodTopologySpread, weight: 2, args: {defaultingType: List}}
          - {name: ImageLocality}
          - name: NodeResourcesFit
            weight: 2
            args: {strategy: MostAllocated}
          - name: VolumeTopology
            args: {prefer: LeastRoom}
          - name: GpuLocality
            weight: 2
          - name: GroupLocality
            weight: 10
          - name: ClusterSpread
            weight: 4

      # GPU jobs: the best links first, then the node where the fewest GPUs are stranded.
      - schedulerName: berth-gpu
        mode: decide
        preemption: true
        plugins:
          - {name: TaintToleration, weight: 3}
          - {name: NodeAffinity, weight: 2}
          - {name: InterPodAffinity, weight: 2}
          - {name: PodTopologySpread, weight: 2, args: {defaultingType: List}}
          - {name: ImageLocality}
          - name: GpuFragmentation
          - name: VolumeTopology
          - name: GpuLocality
            weight: 5
          - name: GroupLocality
            weight: 10
          - name: ClusterSpread
            weight: 4

      # The same, and Berth picks the devices of ResourceClaims. It needs Kubernetes 1.34.
      - schedulerName: berth-dra
        mode: decide
        preemption: true
        allocateDevices: true
        plugins:
          - {name: TaintToleration, weight: 3}
          - {name: NodeAffinity, weight: 2}
          - {name: InterPodAffinity, weight: 2}
          - {name: PodTopologySpread, weight: 2, args: {defaultingType: List}}
          - {name: ImageLocality}
          # One place in a firstAvailable list outweighs any link.
          - {name: DynamicResources, weight: 40}
          - name: GpuFragmentation
          - name: VolumeTopology
          - name: GpuLocality
            weight: 5
          - name: GroupLocality
            weight: 10
          - name: ClusterSpread
            weight: 4
  kube-scheduler.yaml: |-
    apiVersion: kubescheduler.config.k8s.io/v1
    extenders:
    - bindVerb: bind
      filterVerb: filter
      httpTimeout: 30s
      ignorable: false
      nodeCacheCapable: true
      preemptVerb: preempt
      prioritizeVerb: prioritize
      urlPrefix: http://127.0.0.1:8888
      weight: 8
    kind: KubeSchedulerConfiguration
    leaderElection:
      resourceName: berth-scheduler
      resourceNamespace: berth-system
    profiles:
    - schedulerName: berth
    - pluginConfig:
      - args:
          scoringStrategy:
            type: MostAllocated
        name: NodeResourcesFit
      - args:
          defaultConstraints: []
          defaultingType: List
        name: PodTopologySpread
      plugins:
        multiPoint:
          disabled:
          - name: NodeResourcesBalancedAllocation
      schedulerName: berth-binpack
    - pluginConfig:
      - args:
          scoringStrategy:
            resources:
            - name: nvidia.com/gpu
              weight: 8
            - name: cpu
              weight: 1
            - name: memory
              weight: 1
            type: MostAllocated
        name: NodeResourcesFit
      - args:
          defaultConstraints: []
          defaultingType: List
        name: PodTopologySpread
      plugins:
        multiPoint:
          disabled:
          - name: NodeResourcesBalancedAllocation
      schedulerName: berth-gpu
    - pluginConfig:
      - args:
          scoringStrategy:
            type: MostAllocated
        name: NodeResourcesFit
      - args:
          defaultConstraints: []
          defaultingType: List
        name: PodTopologySpread
      plugins:
        multiPoint:
          disabled:
          - name: NodeResourcesBalancedAllocation
          - name: DynamicResources
        preEnqueue:
          enabled:
          - name: DynamicResources
      schedulerName: berth-dra
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-serve
  labels:
    app.kubernetes.io/name: berth-serve
    app.kubernetes.io/part-of: berth
rules:
- apiGroups:
  - ''
  resources:
  - namespaces
  - nodes
  - persistentvolumeclaims
  - persistentvolumes
  - pods
  - replicationcontrollers
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - replicasets
  - statefulsets
  verbs:
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - csidrivers
  - csinodes
  - csistoragecapacities
  - storageclasses
  - volumeattachments
  verbs:
  - list
  - watch
- apiGroups:
  - longhorn.io
  resources:
  - replicas
  verbs:
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - deviceclasses
  - devicetaintrules
  - resourceclaims
  - resourceclaimtemplates
  - resourceslices
  verbs:
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  - scheduling.volcano.sh
  - scheduling.x-k8s.io
  resources:
  - podgroups
  verbs:
  - list
  - watch
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - list
  - watch
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - list
  - watch
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  verbs:
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - jaxjobs
  - mpijobs
  - paddlejobs
  - pytorchjobs
  - tfjobs
  - xgboostjobs
  verbs:
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  verbs:
  - get
  - create
  - update
  - patch
  - delete
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims/binding
  - resourceclaims/status
  verbs:
  - update
  - patch
- apiGroups:
  - ''
  resources:
  - events
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - patch
- apiGroups:
  - ''
  resources:
  - pods/status
  verbs:
  - patch
- apiGroups:
  - ''
  resources:
  - pods/binding
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-scheduler:berth-serve
  labels:
    app.kubernetes.io/name: berth-scheduler
    app.kubernetes.io/part-of: berth
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-serve
subjects:
- kind: ServiceAccount
  name: berth-scheduler
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-scheduler:system:kube-scheduler
  labels:
    app.kubernetes.io/name: berth-scheduler
    app.kubernetes.io/part-of: berth
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:kube-scheduler
subjects:
- kind: ServiceAccount
  name: berth-scheduler
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-scheduler:system:volume-scheduler
  labels:
    app.kubernetes.io/name: berth-scheduler
    app.kubernetes.io/part-of: berth
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:volume-scheduler
subjects:
- kind: ServiceAccount
  name: berth-scheduler
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-scheduler
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth-scheduler
    app.kubernetes.io/part-of: berth
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - berth-scheduler
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-scheduler
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth-scheduler
    app.kubernetes.io/part-of: berth
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: berth-scheduler
subjects:
- kind: ServiceAccount
  name: berth-scheduler
  namespace: berth-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-scheduler
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth-scheduler
    app.kubernetes.io/part-of: berth
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-scheduler
        app.kubernetes.io/part-of: berth
      annotations:
        berth.dev/config-checksum: 4b829b7c5c38816e08c398ea683a6917815715873aa86617ed52dd8cc05fdd6b
        prometheus.io/scrape: 'true'
        prometheus.io/port: '8890'
    spec:
      serviceAccountName: berth-scheduler
      priorityClassName: berth-scheduler
      schedulerName: default-scheduler
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys:
        - pod-template-hash
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: berth-scheduler
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys:
        - pod-template-hash
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: berth-scheduler
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
      initContainers:
      - name: berth
        restartPolicy: Always
        image: berth:0.2.0
        args:
        - serve
        - --config=/etc/berth/berth.yaml
        - --scheduler-config=/etc/berth/kube-scheduler.yaml
        - --listen=127.0.0.1:8888
        - --grpc-listen=127.0.0.1:8889
        - --metrics-listen=[$(POD_IP)]:8890
        env:
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        ports:
        - name: metrics
          containerPort: 8890
        startupProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 2
          failureThreshold: 300
        livenessProbe:
          httpGet:
            path: /livez
            port: metrics
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          timeoutSeconds: 5
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - name: config
          mountPath: /etc/berth
          readOnly: true
      containers:
      - name: kube-scheduler
        image: registry.k8s.io/kube-scheduler:v1.34.3
        command:
        - kube-scheduler
        args:
        - --config=/etc/berth/kube-scheduler.yaml
        - --bind-address=$(POD_IP)
        - --secure-port=10259
        - --authentication-skip-lookup=true
        env:
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        ports:
        - name: https
          containerPort: 10259
        livenessProbe:
          httpGet:
            path: /livez
            port: 8890
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: https
            scheme: HTTPS
          timeoutSeconds: 5
        resources:
          limits:
            memory: 4Gi
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - name: config
          mountPath: /etc/berth
          readOnly: true
      volumes:
      - name: config
        configMap:
          name: berth-scheduler
