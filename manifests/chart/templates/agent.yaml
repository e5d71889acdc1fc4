{{- if .Values.agent.enabled }}
{{- $values := .Values.agent }}
# A namespace of its own, since only the privileged level allows the hostPath volume.
apiVersion: v1
kind: Namespace
metadata:
  name: berth-agent
  labels:
    app.kubernetes.io/part-of: berth
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "berth.metadata" (list "berth-agent" "berth-agent") }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: berth-agent}
  template:
    metadata:
      labels: {{ include "berth.labels" "berth-agent" }}
      annotations: {{- include "berth.scrape" 8892 | nindent 8 }}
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
      securityContext:
        runAsUser: 0  # The socket's folder is root's alone.
      containers:
        - name: berth
          image: {{ quote .Values.image }}
          args:
            - agent
            - --node=$(NODE_NAME)
            - --metrics-listen=[$(POD_IP)]:8892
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
          {{- include "berth.confined" . | nindent 10 }}
          volumeMounts:
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
      volumes:
        # The folder, since a kubelet that restarts makes a new socket.
        - name: pod-resources
          hostPath: {path: /var/lib/kubelet/pod-resources, type: Directory}
{{- end }}
