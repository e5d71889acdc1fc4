# `berth agent` on every GPU node. Set the image before you apply it; see docs/agent.md.
apiVersion: v1
kind: Namespace
metadata:
  name: berth-agent
  # The other levels forbid the hostPath volume.
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-agent, namespace: berth-agent}
---
# RBAC cannot say "its own node" or "these annotations". The node's name is in the pod's token.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-agent}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
  matchConditions:
    - name: is-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:berth-agent:berth-agent'
  variables:
    - name: ours
      expression: "['berth.dev/gpu-topology', 'berth.dev/gpus-in-use']"
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
        == [object.metadata.name]
      reason: Forbidden
      message: the agent may change only the node that its pod runs on
    # An update of a Node cannot change its status.
    - expression: >-
        object.spec == oldObject.spec
        && object.metadata.?labels == oldObject.metadata.?labels
        && object.metadata.?finalizers == oldObject.metadata.?finalizers
        && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
        && object.metadata.?generateName == oldObject.metadata.?generateName
        && variables.before.all(key, key in variables.ours || key in variables.after)
        && variables.after.all(key, key in variables.ours
             || (key in variables.before && variables.before[key] == variables.after[key]))
      reason: Forbidden
      message: the agent may change only berth.dev/gpu-topology and berth.dev/gpus-in-use
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-agent}
spec: {policyName: berth-agent, validationActions: [Deny]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-agent}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
  # To tell which have finished, and what each asked for.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-agent}
subjects:
  - {kind: ServiceAccount, name: berth-agent, namespace: berth-agent}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: berth-agent, namespace: berth-agent}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: berth-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-agent}
    spec:
      serviceAccountName: berth-agent
      priorityClassName: system-node-critical
      # The GPU Operator's label and runtime class.
      nodeSelector: {nvidia.com/gpu.present: "true"}
      runtimeClassName: nvidia
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: agent
          image: berth:0.1.0
          command: [berth, agent, --node=$(NODE_NAME), "--metrics-listen=:8892"]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            # The runtime mounts nvidia-smi and shows it every GPU, without allocating any.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          ports:
            - {name: metrics, containerPort: 8892}
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 0  # The socket's folder is root's alone.
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
      volumes:
        # The folder, since a kubelet that restarts makes a new socket.
        - name: pod-resources
          hostPath: {path: /var/lib/kubelet/pod-resources, type: Directory}
