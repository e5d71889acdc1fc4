{{- if .Values.scheduler.enabled }}
{{- $self := list "berth-scheduler" .Release.Namespace }}
{{- $values := .Values.scheduler }}
{{- $files := dict "berth.yaml" (include "berth.config" .) "kube-scheduler.yaml" (include "berth.kubeSchedulerConfig" .) }}
apiVersion: v1
kind: ConfigMap
{{ include "berth.metadata" $self }}
data: {{- toYaml $files | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "berth.metadata" $self }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: berth-scheduler}
  template:
    metadata:
      labels: {{ include "berth.labels" "berth-scheduler" }}
      annotations:
        # kube-scheduler reads its file only once.
        berth.dev/config-checksum: {{ toJson $files | sha256sum | quote }}
        {{- if not $values.bypass }}
        {{- include "berth.scrape" 8890 | nindent 8 }}
        {{- end }}
    spec:
      {{- include "berth.replica" (list "berth-scheduler" .Values) | nindent 6 }}
      {{- include "berth.podSecurityContext" . | nindent 6 }}
      {{- if not $values.bypass }}
      # A sidecar: kube-scheduler starts once Berth is ready, and stops before it.
      initContainers:
        {{- range $values.sidecars }}
        - {{ mergeOverwrite (include "berth.confined" $ | fromYaml) . (dict "restartPolicy" "Always") | toJson }}
        {{- end }}
        - name: berth
          restartPolicy: Always
          image: {{ quote .Values.image }}
          args:
            - serve
            - --config=/etc/berth/berth.yaml
            - --scheduler-config=/etc/berth/kube-scheduler.yaml
            - --listen=127.0.0.1:8888
            - --grpc-listen=127.0.0.1:8889
            - --metrics-listen=[$(POD_IP)]:8890
            {{- if include "berth.hasWebhook" . }}
            - --webhook-listen=[$(POD_IP)]:8443
            - --webhook-cert-file=/etc/berth-tls/tls.crt
            - --webhook-key-file=/etc/berth-tls/tls.key
            {{- end }}
            {{- range $values.args }}
            - {{ quote . }}
            {{- end }}
          env: {{- include "berth.podIP" . | nindent 12 }}
          ports:
            - {name: metrics, containerPort: 8890}
            {{- if include "berth.hasWebhook" . }}
            - {name: webhook, containerPort: 8443}
            {{- end }}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            failureThreshold: 300
          {{- include "berth.probes" . | nindent 10 }}
          resources: {{ toJson $values.resources }}
          {{- include "berth.confined" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/berth, readOnly: true}
            {{- if include "berth.hasWebhook" . }}
            - {name: tls, mountPath: /etc/berth-tls, readOnly: true}
            {{- end }}
      {{- end }}
      containers:
        - name: kube-scheduler
          image: {{ include "berth.kubeSchedulerImage" . | quote }}
          command: [kube-scheduler]
          args:
            - --config=/etc/berth/kube-scheduler.yaml
            - --bind-address=$(POD_IP)
            - --secure-port=10259
            # Or it would need a role in kube-system, which some managed clusters forbid.
            - --authentication-skip-lookup=true
          env: {{- include "berth.podIP" . | nindent 12 }}
          ports:
            - {name: https, containerPort: 10259}
          livenessProbe:
            {{- if $values.bypass }}
            {{- include "berth.kubeSchedulerProbe" (list "/livez" .) | nindent 12 }}
            {{- else }}
            # Berth's port: a leader whose Berth stays down is stopped, and gives up the Lease.
            httpGet: {path: /livez, port: 8890}
            {{- end }}
            timeoutSeconds: 5
          readinessProbe:
            {{- include "berth.kubeSchedulerProbe" (list "/readyz" .) | nindent 12 }}
            timeoutSeconds: 5
          resources: {{ toJson $values.kubeScheduler.resources }}
          {{- include "berth.confined" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/berth, readOnly: true}
      volumes:
        - name: config
          configMap: {name: berth-scheduler}
        {{- if include "berth.hasWebhook" . }}
        - name: tls
          secret: {secretName: berth-scheduler-tls}
        {{- end }}
{{- end }}
