# Generated from manifests/chart by `make manifests`.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: berth-federate
  labels:
    app.kubernetes.io/name: berth-federate
    app.kubernetes.io/part-of: berth
value: 1000000000
---
apiVersion: v1
kind: Namespace
metadata:
  name: kube-federation-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    helm.sh/resource-policy: keep
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth-federate
  namespace: kube-federation-system
  labels:
    app.kubernetes.io/name: berth-federate
    app.kubernetes.io/part-of: berth
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-federate
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-federate
  namespace: kube-federation-system
  labels:
    app.kubernetes.io/name: berth-federate
    app.kubernetes.io/part-of: berth
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-federate
  labels:
    app.kubernetes.io/name: berth-federate
    app.kubernetes.io/part-of: berth
rules:
- apiGroups:
  - core.kubefed.io
  resources:
  - kubefedclusters
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - scheduling.federation.k8s.io
  resources:
  - replicaschedulingpreferences
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - scheduling.karmada.io
  resources:
  - propagationpolicies
  - overridepolicies
  - clusterpropagationpolicies
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - types.kubefed.io
  resources:
  - federateddeployments
  - federatedreplicasets
  - federatedstatefulsets
  - federatedjobs
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - core.kubefed.io
  resources:
  - kubefedclusters/status
  verbs:
  - patch
- apiGroups:
  - scheduling.federation.k8s.io
  resources:
  - replicaschedulingpreferences/status
  verbs:
  - patch
- apiGroups:
  - scheduling.karmada.io
  resources:
  - propagationpolicies/status
  - overridepolicies/status
  - clusterpropagationpolicies/status
  verbs:
  - patch
- apiGroups:
  - types.kubefed.io
  resources:
  - federateddeployments/status
  - federatedreplicasets/status
  - federatedstatefulsets/status
  - federatedjobs/status
  verbs:
  - patch
- apiGroups:
  - '*'
  resources:
  - '*'
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - services/status
  verbs:
  - patch
- apiGroups:
  - apps
  resources:
  - deployments/status
  - statefulsets/status
  verbs:
  - patch
- apiGroups:
  - batch
  resources:
  - jobs/status
  verbs:
  - patch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers/status
  verbs:
  - patch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses/status
  verbs:
  - patch
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - namespaces
  resourceNames:
  - kube-system
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-federate
  labels:
    app.kubernetes.io/name: berth-federate
    app.kubernetes.io/part-of: berth
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-federate
subjects:
- kind: ServiceAccount
  name: berth-federate
  namespace: kube-federation-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-federate
  namespace: kube-federation-system
  labels:
    app.kubernetes.io/name: berth-federate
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
  - berth-federate
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-revisions
  namespace: kube-federation-system
  labels:
    app.kubernetes.io/name: berth-revisions
    app.kubernetes.io/part-of: berth
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - get
  - create
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-federate
  namespace: kube-federation-system
  labels:
    app.kubernetes.io/name: berth-federate
    app.kubernetes.io/part-of: berth
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: berth-federate
subjects:
- kind: ServiceAccount
  name: berth-federate
  namespace: kube-federation-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-federate:berth-revisions
  namespace: kube-federation-system
  labels:
    app.kubernetes.io/name: berth-federate
    app.kubernetes.io/part-of: berth
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: berth-revisions
subjects:
- kind: ServiceAccount
  name: berth-federate
  namespace: kube-federation-system
---
apiVersion: v1
kind: Service
metadata:
  name: berth-federate
  namespace: kube-federation-system
  labels:
    app.kubernetes.io/name: berth-federate
    app.kubernetes.io/part-of: berth
spec:
  selector:
    app.kubernetes.io/name: berth-federate
  ports:
  - name: webhook
    port: 8443
    targetPort: webhook
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-federate
  namespace: kube-federation-system
  labels:
    app.kubernetes.io/name: berth-federate
    app.kubernetes.io/part-of: berth
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-federate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-federate
        app.kubernetes.io/part-of: berth
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '8891'
    spec:
      serviceAccountName: berth-federate
      priorityClassName: berth-federate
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
            app.kubernetes.io/name: berth-federate
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys:
        - pod-template-hash
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: berth-federate
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
      containers:
      - name: berth
        image: berth:0.2.0
        args:
        - federate
        - --metrics-listen=[$(POD_IP)]:8891
        - --webhook-listen=[$(POD_IP)]:8443
        - --tls-cert-file=/etc/berth-tls/tls.crt
        - --tls-key-file=/etc/berth-tls/tls.key
        env:
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        ports:
        - name: metrics
          containerPort: 8891
        - name: webhook
          containerPort: 8443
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
            memory: 2Gi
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
        - name: tls
          mountPath: /etc/berth-tls
          readOnly: true
      volumes:
      - name: tls
        secret:
          secretName: berth-federate-tls
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: berth
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/part-of: berth
webhooks:
- name: policies.berth.dev
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: berth-federate
      namespace: kube-federation-system
      path: /validate
      port: 8443
  rules:
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - scheduling.federation.k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - replicaschedulingpreferences
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - scheduling.karmada.io
    apiVersions:
    - v1alpha1
    resources:
    - propagationpolicies
    - overridepolicies
    - clusterpropagationpolicies
    - clusteroverridepolicies
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - types.kubefed.io
    apiVersions:
    - v1beta1
    resources:
    - federateddeployments
    - federatedreplicasets
    - federatedstatefulsets
    - federatedjobs
  matchConditions:
  - name: edited
    expression: '!has(object.metadata.deletionTimestamp) && (oldObject == null || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations)'
  - name: not-a-result
    expression: request.resource.group != 'types.kubefed.io' || !object.metadata.?labels['berth.dev/hub'].hasValue()
- name: operations.berth.dev
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: berth-federate
      namespace: kube-federation-system
      path: /validate
      port: 8443
  rules:
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - core.kubefed.io
    apiVersions:
    - v1beta1
    resources:
    - kubefedclusters
  - operations:
    - UPDATE
    apiGroups:
    - scheduling.federation.k8s.io
    apiVersions:
    - v1alpha1
    resources:
    - replicaschedulingpreferences/scale
  - operations:
    - UPDATE
    apiGroups:
    - scheduling.karmada.io
    apiVersions:
    - v1alpha1
    resources:
    - propagationpolicies/scale
  matchConditions:
  - name: edited
    expression: '!has(object.metadata.deletionTimestamp) && (oldObject == null || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations)'
- name: workloads.berth.dev
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: berth-federate
      namespace: kube-federation-system
      path: /validate
      port: 8443
  rules:
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - deployments
    - replicasets
    - statefulsets
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  objectSelector:
    matchExpressions:
    - key: berth.dev/hub
      operator: DoesNotExist
  matchConditions:
  - name: edited
    expression: '!has(object.metadata.deletionTimestamp) && (oldObject == null || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations)'
  - name: not-a-system-namespace
    expression: '!request.namespace.startsWith(''kube-'')'
  - name: not-a-revision
    expression: request.resource.resource != 'replicasets' || !has(object.metadata.ownerReferences)
