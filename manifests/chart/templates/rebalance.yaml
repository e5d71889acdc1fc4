{{- /* `helm upgrade --reuse-values` may bring only some of these values. */}}
{{- $values := .Values.rebalance | default dict }}
{{- if and $values.enabled (not .Values.scheduler.enabled) }}{{ fail "rebalance.enabled needs scheduler.enabled" }}{{ end }}
{{- if and $values.enabled (not .Values.scheduler.bypass) }}
{{- $self := list "berth-rebalance" .Release.Namespace }}
{{ include "berth.identity" $self }}
---
# RBAC cannot say "only in a dry run".
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "berth.metadata" (list (first $self)) }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
    - name: is-rebalance
      expression: request.userInfo.username == 'system:serviceaccount:{{ last $self }}:{{ first $self }}'
  validations:
    - expression: request.?dryRun.orValue(false)
      reason: Forbidden
      message: rebalance may create pods only in a dry run
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "berth.metadata" (list (first $self)) }}
spec: {policyName: {{ first $self }}, validationActions: [Deny]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "berth.metadata" (list (first $self)) }}
rules:
  {{- include "berth.schedulingKinds" (list .Values (list "list")) | nindent 2 }}
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  # To know that a namespace's label will send the replacement to Berth.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    verbs: [list]
  # The condition that asks `berth serve` to hold a node.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  # For a dry run of each replacement.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [get]
---
{{ include "berth.binding" (dict "name" (first $self) "namespace" (last $self) "kind" "ClusterRole" "role" (first $self)) }}
---
apiVersion: batch/v1
kind: CronJob
{{ include "berth.metadata" $self }}
spec:
  schedule: {{ $values.schedule | default "17 * * * *" | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A run that stops has met a change. The next one plans again.
      backoffLimit: 0
      template:
        metadata:
          labels: {{ include "berth.labels" (first $self) }}
        spec:
          restartPolicy: Never
          {{- include "berth.pod" (list (first $self) .Values) | nindent 10 }}
          {{- include "berth.nodes" .Values | nindent 10 }}
          {{- include "berth.podSecurityContext" . | nindent 10 }}
          containers:
            - name: berth
              image: {{ quote .Values.image }}
              args:
                - rebalance
                - --apply
                - --config=/etc/berth/berth.yaml
                - --scheduler-config=/etc/berth/kube-scheduler.yaml
                - --goal={{ $values.goal | default "spread" }}
                - --max-moves={{ $values.maxMoves | default 10 | int }}
                {{- range $values.args }}
                - {{ quote . }}
                {{- end }}
              resources: {{ toJson ($values.resources | default dict) }}
              {{- include "berth.confined" . | nindent 14 }}
              volumeMounts:
                - {name: config, mountPath: /etc/berth, readOnly: true}
          volumes:
            - name: config
              configMap: {name: berth-scheduler}
{{- end }}
