{{- if .Values.federation.enabled }}
{{- $self := list "berth-federate" "kube-federation-system" }}
{{- $values := .Values.federation }}
{{- $files := dict }}
{{- with .Values.config }}{{ $_ := set $files "berth.yaml" . }}{{ end }}
{{- with include "berth.text" (list "federation.rules" $values.rules) }}{{ $_ := set $files "rules.yaml" . }}{{ end }}
{{- if $files }}
apiVersion: v1
kind: ConfigMap
{{ include "berth.metadata" $self }}
data: {{- toYaml $files | nindent 2 }}
---
{{- end }}
apiVersion: apps/v1
kind: Deployment
{{ include "berth.metadata" $self }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: berth-federate}
  template:
    metadata:
      labels: {{ include "berth.labels" "berth-federate" }}
      annotations:
        {{- if $files }}
        # It reads them only once.
        berth.dev/config-checksum: {{ toJson $files | sha256sum | quote }}
        {{- end }}
        {{- include "berth.scrape" 8891 | nindent 8 }}
    spec:
      {{- include "berth.replica" (list "berth-federate" .Values) | nindent 6 }}
      {{- include "berth.podSecurityContext" . | nindent 6 }}
      containers:
        - name: berth
          image: {{ quote .Values.image }}
          args:
            - federate
            - --metrics-listen=[$(POD_IP)]:8891
            - --webhook-listen=[$(POD_IP)]:8443
            - --tls-cert-file=/etc/berth-tls/tls.crt
            - --tls-key-file=/etc/berth-tls/tls.key
            {{- if .Values.config }}
            - --config=/etc/berth/berth.yaml
            {{- end }}
            {{- if $values.rules }}
            - --rules=/etc/berth/rules.yaml
            {{- end }}
            {{- range $values.args }}
            - {{ quote . }}
            {{- end }}
          env: {{- include "berth.podIP" . | nindent 12 }}
          ports:
            - {name: metrics, containerPort: 8891}
            - {name: webhook, containerPort: 8443}
          {{- include "berth.probes" . | nindent 10 }}
          resources: {{ toJson $values.resources }}
          {{- include "berth.confined" . | nindent 10 }}
          volumeMounts:
            - {name: tls, mountPath: /etc/berth-tls, readOnly: true}
            {{- if $files }}
            - {name: config, mountPath: /etc/berth, readOnly: true}
            {{- end }}
      volumes:
        - name: tls
          secret: {secretName: berth-federate-tls}
        {{- if $files }}
        - name: config
          configMap: {name: berth-federate}
        {{- end }}
{{- end }}
