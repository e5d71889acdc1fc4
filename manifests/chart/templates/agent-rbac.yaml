{{- if .Values.agent.enabled }}
{{- $self := list "berth-agent" (include "berth.agentNamespace" .) }}
{{ include "berth.identity" $self }}
---
# RBAC cannot say "its own node" or "these annotations". The node's name is in the pod's token.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "berth.metadata" (list "berth-agent") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
  matchConditions:
    - name: is-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ last $self }}:berth-agent'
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
{{ include "berth.metadata" (list "berth-agent") }}
spec: {policyName: berth-agent, validationActions: [Deny]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "berth.metadata" (list "berth-agent") }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
  # To tell which have finished, and what each asked for.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
{{ include "berth.binding" (dict "name" (first $self) "namespace" (last $self) "kind" "ClusterRole" "role" (first $self)) }}
{{- end }}
