# Generated from manifests/chart by `make manifests`.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: berth-agent
  labels:
    app.kubernetes.io/name: berth-agent
    app.kubernetes.io/part-of: berth
value: 1000000000
---
apiVersion: v1
kind: Namespace
metadata:
  name: berth-agent
  labels:
    app.kubernetes.io/part-of: berth
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-agent
  namespace: berth-agent
  labels:
    app.kubernetes.io/name: berth-agent
    app.kubernetes.io/part-of: berth
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-agent
  labels:
    app.kubernetes.io/name: berth-agent
    app.kubernetes.io/part-of: berth
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
  - patch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-agent
  labels:
    app.kubernetes.io/name: berth-agent
    app.kubernetes.io/part-of: berth
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-agent
subjects:
- kind: ServiceAccount
  name: berth-agent
  namespace: berth-agent
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: berth-agent
  namespace: berth-agent
  labels:
    app.kubernetes.io/name: berth-agent
    app.kubernetes.io/part-of: berth
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-agent
        app.kubernetes.io/part-of: berth
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '8892'
    spec:
      serviceAccountName: berth-agent
      priorityClassName: berth-agent
      schedulerName: default-scheduler
      nodeSelector:
        nvidia.com/gpu.present: 'true'
      runtimeClassName: nvidia
      tolerations:
      - operator: Exists
        effect: NoSchedule
      securityContext:
        runAsUser: 0
      containers:
      - name: berth
        image: berth:0.2.0
        args:
        - agent
        - --node=$(NODE_NAME)
        - --metrics-listen=[$(POD_IP)]:8892
        env:
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: NVIDIA_VISIBLE_DEVICES
          value: all
        - name: NVIDIA_DRIVER_CAPABILITIES
          value: utility
        ports:
        - name: metrics
          containerPort: 8892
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
            memory: 256Mi
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - name: pod-resources
          mountPath: /var/lib/kubelet/pod-resources
          readOnly: true
      volumes:
      - name: pod-resources
        hostPath:
          path: /var/lib/kubelet/pod-resources
          type: Directory
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-agent
  labels:
    app.kubernetes.io/name: berth-agent
    app.kubernetes.io/part-of: berth
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - nodes
      operations:
      - UPDATE
  matchConditions:
  - name: is-the-agent
    expression: request.userInfo.username == 'system:serviceaccount:berth-agent:berth-agent'
  variables:
  - name: ours
    expression: '[''berth.dev/gpu-topology'', ''berth.dev/gpus-in-use'']'
  - name: before
    expression: oldObject.metadata.?annotations.orValue({})
  - name: after
    expression: object.metadata.?annotations.orValue({})
  validations:
  - expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [object.metadata.name]
    reason: Forbidden
    message: the agent may change only the node that its pod runs on
  - expression: |-
      object.spec == oldObject.spec && object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?finalizers == oldObject.metadata.?finalizers && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences && object.metadata.?generateName == oldObject.metadata.?generateName && variables.before.all(key, key in variables.ours || key in variables.after) && variables.after.all(key, key in variables.ours
           || (key in variables.before && variables.before[key] == variables.after[key]))
    reason: Forbidden
    message: the agent may change only berth.dev/gpu-topology and berth.dev/gpus-in-use
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-agent
  labels:
    app.kubernetes.io/name: berth-agent
    app.kubernetes.io/part-of: berth
spec:
  policyName: berth-agent
  validationActions:
  - Deny
