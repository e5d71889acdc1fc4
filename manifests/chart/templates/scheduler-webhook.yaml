{{- if include "berth.hasWebhook" . }}
{{- $self := list "berth-scheduler" .Release.Namespace }}
{{- $client := dict "service" (dict "name" (first $self) "namespace" (last $self) "port" 8443 "path" "/mutate") }}
{{- $profiles := list }}
{{- range (include "berth.config" . | fromYaml).profiles }}{{ $profiles = append $profiles (toString .schedulerName) }}{{ end }}
{{- if dig "gate" "generateCertificate" true .Values.scheduler }}
{{ include "berth.webhookSecret" $client }}
---
{{- end }}
# A standby answers too.
apiVersion: v1
kind: Service
{{ include "berth.metadata" $self }}
spec:
  selector: {app.kubernetes.io/name: berth-scheduler}
  ports:
    - {name: webhook, port: 8443, targetPort: 8443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "berth.metadata" (list "berth-scheduler") }}
webhooks:
  {{- if include "berth.runsWebhook" (list .Values "namespaceLabel") }}
  {{- $untouched := list "kube-system" "kube-public" "kube-node-lease" .Release.Namespace (include "berth.agentNamespace" .) }}
  # While Berth is down, new pods go to the default scheduler.
  - name: profile.berth.dev
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {{ mergeOverwrite (deepCopy $client) (dict "service" (dict "path" "/profile")) | toJson }}
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
    namespaceSelector:
      matchExpressions:
        - {key: berth.dev/profile, operator: Exists}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ uniq $untouched | toJson }}}
    matchConditions:
      - name: names-no-scheduler
        expression: "object.spec.?schedulerName.orValue('') in ['', 'default-scheduler']"
  {{- end }}
  {{- if include "berth.runsWebhook" (list .Values "gate") }}
  # While Berth is down, pods are made without the gate.
  - name: gate.berth.dev
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    # Another webhook may set the scheduler or the group.
    reinvocationPolicy: IfNeeded
    admissionReviewVersions: [v1]
    clientConfig: {{ toJson $client }}
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
    matchConditions:
      - name: names-a-profile
        expression: {{ printf "object.spec.?schedulerName.orValue('') in %s" (toJson $profiles) | quote }}
  {{- end }}
{{- end }}
