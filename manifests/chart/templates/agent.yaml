{{- if .Values.agent.enabled }}
{{- $values := .Values.agent }}
{{- $namespace := include "berth.agentNamespace" . }}
{{- /* Any other is the operator's, so an uninstall must not delete it. */}}
{{- if eq $namespace "berth-agent" }}
# A namespace of its own, since only the privileged level allows the hostPath volume.
apiVersion: v1
kind: Namespace
metadata:
  name: berth-agent
  labels:
    app.kubernetes.io/part-of: berth
    pod-security.kubernetes.io/enforce: privileged
---
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
{{ include "berth.metadata" (list "berth-agent" $namespace) }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: berth-agent}
  template:
    metadata:
      labels: {{ include "berth.labels" "berth-agent" }}
      annotations: {{- include "berth.merged" (list (include "berth.scrape" 8892) $values.podAnnotations) | nindent 8 }}
    spec:
      {{- include "berth.pod" (list "berth-agent" .Values) | nindent 6 }}
      {{- with $values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with $values.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      # The socket's folder is root's alone.
      securityContext: {{- include "berth.merged" (list "runAsUser: 0" $values.podSecurityContext) | nindent 8 }}
      containers:
        - name: berth
          image: {{ quote .Values.image }}
          args:
            - agent
            - --node=$(NODE_NAME)
            - --metrics-listen=[$(POD_IP)]:8892
            {{- if eq ($values.devicePlugin | default "nvidia") "arbitrary" }}
            - --device-plugin=arbitrary
            {{- end }}
            {{- range $values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "berth.podIP" . | nindent 12 }}
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            # The runtime mounts nvidia-smi and shows it every GPU, without allocating any.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          ports:
            - {name: metrics, containerPort: 8892}
          {{- include "berth.probes" . | nindent 10 }}
          resources: {{ toJson $values.resources }}
          {{- include "berth.agentSecurityContext" $values.securityContext | nindent 10 }}
          volumeMounts:
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
      volumes:
        # The folder, since a kubelet that restarts makes a new socket.
        - name: pod-resources
          hostPath:
            path: {{ printf "%s/pod-resources" ($values.kubeletRootDir | default "/var/lib/kubelet") | clean | quote }}
            type: Directory
{{- end }}
