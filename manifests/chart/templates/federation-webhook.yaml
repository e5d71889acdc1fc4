{{- if .Values.federation.enabled }}
{{- $self := list "berth-federate" "kube-federation-system" }}
{{- $client := dict "service" (dict "name" (first $self) "namespace" (last $self) "port" 8443 "path" "/validate") }}
{{- if .Values.federation.generateCertificate }}
{{ include "berth.webhookSecret" $client }}
---
{{- end }}
# A standby answers too.
apiVersion: v1
kind: Service
{{ include "berth.metadata" $self }}
spec:
  selector: {app.kubernetes.io/name: berth-federate}
  ports:
    - {name: webhook, port: 8443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "berth.metadata" (list "berth") }}
webhooks:
  # While Berth is down, policies cannot be edited, but they can be deleted and lose finalizers.
  - name: policies.berth.dev
    failurePolicy: Fail
    timeoutSeconds: 10
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {{ toJson $client }}
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [scheduling.federation.k8s.io]
        apiVersions: [v1alpha1]
        resources: [replicaschedulingpreferences]
      - operations: [CREATE, UPDATE]
        apiGroups: [scheduling.karmada.io]
        apiVersions: [v1alpha1]
        resources: [propagationpolicies, overridepolicies, clusterpropagationpolicies, clusteroverridepolicies]
      - operations: [CREATE, UPDATE]
        apiGroups: [types.kubefed.io]
        apiVersions: [v1beta1]
        resources: [federateddeployments, federatedreplicasets, federatedstatefulsets, federatedjobs]
    matchConditions:
      - &edited
        name: edited
        expression: >-
          !has(object.metadata.deletionTimestamp) && (oldObject == null
          || object.?spec != oldObject.?spec
          || object.metadata.?labels != oldObject.metadata.?labels
          || object.metadata.?annotations != oldObject.metadata.?annotations)
      - name: not-a-result
        expression: >-
          request.resource.group != 'types.kubefed.io'
          || !object.metadata.?labels['berth.dev/hub'].hasValue()

  # Joining, tainting and autoscaling go on while Berth is down.
  - name: operations.berth.dev
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {{ toJson $client }}
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [core.kubefed.io]
        apiVersions: [v1beta1]
        resources: [kubefedclusters]
      - operations: [UPDATE]
        apiGroups: [scheduling.federation.k8s.io]
        apiVersions: [v1alpha1]
        resources: [replicaschedulingpreferences/scale]
      - operations: [UPDATE]
        apiGroups: [scheduling.karmada.io]
        apiVersions: [v1alpha1]
        resources: [propagationpolicies/scale]
    matchConditions: [*edited]

  # So do ordinary workloads. The controller applies the gate itself to any that slips by.
  - name: workloads.berth.dev
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {{ toJson $client }}
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, replicasets, statefulsets]
      - operations: [CREATE, UPDATE]
        apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs]
    # Berth's copies, on a hub that is a member too.
    objectSelector:
      matchExpressions:
        - {key: berth.dev/hub, operator: DoesNotExist}
    matchConditions:
      - *edited
      - name: not-a-system-namespace
        expression: "!request.namespace.startsWith('kube-')"
      - name: not-a-revision
        expression: request.resource.resource != 'replicasets' || !has(object.metadata.ownerReferences)
{{- end }}
