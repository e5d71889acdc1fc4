# The kinds, beyond Kubernetes' own workloads, whose pods `simulate` counts. A configuration's
# podKinds has the same form.
podKinds:
  - group: batch
    kinds: [CronJob]
    runsAlone: true
    podSets:
      - unless: spec.suspend=true
        template: spec.jobTemplate.spec.template
        count: [spec.jobTemplate.spec.parallelism|1]
        atMost: spec.jobTemplate.spec.completions

  - group: argoproj.io
    kinds: [Rollout]
    podSets:
      - template: spec.template
        count: [spec.replicas|1]
        patches:
          - spec: |
              selector: "{spec.selector}"
              strategy:
                type: RollingUpdate
                rollingUpdate:
                  maxSurge: "{spec.strategy.canary.maxSurge}"
                  maxUnavailable: "{spec.strategy.canary.maxUnavailable}"
          # Both keep the old pods until all the new ones run.
          - when: spec.strategy.blueGreen|spec.strategy.canary.trafficRouting
            spec: "strategy: {rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}}"

  - group: jobset.x-k8s.io
    kinds: [JobSet]
    podSets:
      - each: spec.replicatedJobs
        name: "{$.metadata.name}-{name}"
        template: template.spec.template
        count: [replicas|1, template.spec.parallelism|1]
        atMost: template.spec.completions
        selector: jobset.sigs.k8s.io/jobset-name={$.metadata.name},jobset.sigs.k8s.io/replicatedjob-name={name}
        indexLabel: jobset.sigs.k8s.io/job-index

  - group: leaderworkerset.x-k8s.io
    kinds: [LeaderWorkerSet]
    podSets:
      - template: spec.leaderWorkerTemplate.leaderTemplate|spec.leaderWorkerTemplate.workerTemplate
        count: [spec.replicas|1]
        selector: leaderworkerset.sigs.k8s.io/name={metadata.name},leaderworkerset.sigs.k8s.io/worker-index=0
        indexLabel: leaderworkerset.sigs.k8s.io/group-index
        patches: &leader-worker-surge
          - when: spec.rolloutStrategy.rollingUpdateConfiguration.maxSurge
            spec: |
              strategy:
                type: RollingUpdate
                rollingUpdate:
                  maxSurge: "{spec.rolloutStrategy.rollingUpdateConfiguration.maxSurge}"
                  maxUnavailable: "{spec.rolloutStrategy.rollingUpdateConfiguration.maxUnavailable|1}"
      - name: "{metadata.name}-worker"
        template: spec.leaderWorkerTemplate.workerTemplate
        count: [spec.replicas|1, spec.leaderWorkerTemplate.size|1 - 1]
        selector: leaderworkerset.sigs.k8s.io/name={metadata.name},leaderworkerset.sigs.k8s.io/worker-index!=0
        indexLabel: leaderworkerset.sigs.k8s.io/group-index
        patches: *leader-worker-surge

  # A RayJob's and a RayService's clusters have generated names, so theirs are always new pods. That
  # is what an upgrade needs: the new cluster starts beside the old.
  - group: ray.io
    kinds: [RayCluster, RayJob, RayService]
    podSets:
      - each: &ray-groups spec.workerGroupSpecs|spec.rayClusterSpec.workerGroupSpecs|spec.rayClusterConfig.workerGroupSpecs
        when: numOfHosts|1=1
        name: "{$.metadata.name}-{groupName}"
        template: template
        count: [replicas|0]
        atLeast: minReplicas
        selector: ray.io/cluster={$.metadata.name},ray.io/group={groupName}
      - each: *ray-groups
        unless: numOfHosts|1=1
        name: "{$.metadata.name}-{groupName}"
        template: template
        count: [replicas|0, numOfHosts]
        atLeast: minReplicas
        selector: ray.io/cluster={$.metadata.name},ray.io/group={groupName}
        indexLabel: ray.io/worker-group-replica-name
      - name: "{metadata.name}-head"
        unless: spec.clusterSelector
        template: spec.headGroupSpec.template|spec.rayClusterSpec.headGroupSpec.template|spec.rayClusterConfig.headGroupSpec.template
        selector: ray.io/cluster={metadata.name},ray.io/node-type=head
      - when: spec.submitterPodTemplate
        name: "{metadata.name}-submitter"
        template: spec.submitterPodTemplate

  - group: kubeflow.org
    kinds: [PyTorchJob, TFJob, MPIJob, XGBoostJob, PaddleJob, JAXJob]
    podSets:
      - each: spec.pytorchReplicaSpecs|spec.tfReplicaSpecs|spec.mpiReplicaSpecs|spec.xgbReplicaSpecs|spec.paddleReplicaSpecs|spec.jaxReplicaSpecs
        name: "{$.metadata.name}-{$key}"
        template: template
        count: [replicas|1]
        selector: training.kubeflow.org/job-name={$.metadata.name},training.kubeflow.org/replica-type={$key}

  - group: postgresql.cnpg.io
    kinds: [Cluster]
    podSets:
      - count: [spec.instances|1]
        selector: cnpg.io/cluster={metadata.name},cnpg.io/podRole=instance
        stateful: true
        patches:
          - spec: |
              ordinals: {start: 1}
              template:
                spec:
                  containers: [{name: postgres, image: "{spec.imageName}", resources: "{spec.resources}"}]
                  schedulerName: "{spec.schedulerName}"
                  priorityClassName: "{spec.priorityClassName}"
                  topologySpreadConstraints: "{spec.topologySpreadConstraints}"
                  nodeSelector: "{spec.affinity.nodeSelector}"
                  tolerations: "{spec.affinity.tolerations}"
                  affinity:
                    nodeAffinity: "{spec.affinity.nodeAffinity}"
                    podAffinity: "{spec.affinity.additionalPodAffinity}"
                    podAntiAffinity: "{spec.affinity.additionalPodAntiAffinity}"
              volumeClaimTemplates:
                - metadata: {name: pgdata}
                  spec:
                    accessModes: [ReadWriteOnce]
                    storageClassName: "{spec.storage.storageClass|spec.storage.pvcTemplate.storageClassName}"
                    resources: {requests: {storage: "{spec.storage.size|spec.storage.pvcTemplate.resources.requests.storage}"}}
          - when: spec.affinity.podAntiAffinityType=required
            spec: |
              template:
                spec:
                  affinity:
                    podAntiAffinity:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        - topologyKey: "{spec.affinity.topologyKey|'kubernetes.io/hostname}"
                          labelSelector: {matchLabels: {cnpg.io/cluster: "{metadata.name}", cnpg.io/podRole: instance}}
                        - "{spec.affinity.additionalPodAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution}"

  - group: monitoring.coreos.com
    kinds: [Prometheus]
    podSets:
      - name: prometheus-{metadata.name}
        count: [spec.replicas|1, spec.shards|1]
        selector: app.kubernetes.io/name=prometheus,app.kubernetes.io/instance={metadata.name},prometheus={metadata.name}
        stateful: true
        patches: &prometheus-pod
          - spec: |
              template:
                spec:
                  containers:
                    - {name: prometheus, image: "{spec.image}", resources: "{spec.resources}"}
                    - {name: config-reloader, resources: {requests: {cpu: 10m, memory: 50Mi}}}
                    - "{spec.containers}"
          - &monitoring-pod
            spec: |
              podManagementPolicy: Parallel
              template:
                metadata: "{spec.podMetadata}"
                spec:
                  initContainers: "{spec.initContainers}"
                  volumes: "{spec.volumes}"
                  priorityClassName: "{spec.priorityClassName}"
                  nodeSelector: "{spec.nodeSelector}"
                  affinity: "{spec.affinity}"
                  tolerations: "{spec.tolerations}"
                  topologySpreadConstraints: "{spec.topologySpreadConstraints}"
          - &monitoring-storage
            when: spec.storage.volumeClaimTemplate.spec
            spec: |
              volumeClaimTemplates:
                - metadata: {name: "{spec.storage.volumeClaimTemplate.metadata.name|$claim}"}
                  spec: "{spec.storage.volumeClaimTemplate.spec}"
  - group: monitoring.coreos.com
    kinds: [PrometheusAgent]
    podSets:
      - name: prom-agent-{metadata.name}
        count: [spec.replicas|1, spec.shards|1]
        selector: app.kubernetes.io/name=prometheus-agent,app.kubernetes.io/instance={metadata.name}
        stateful: true
        patches: *prometheus-pod
  - group: monitoring.coreos.com
    kinds: [Alertmanager]
    podSets:
      - name: alertmanager-{metadata.name}
        count: [spec.replicas|1]
        selector: app.kubernetes.io/name=alertmanager,app.kubernetes.io/instance={metadata.name},alertmanager={metadata.name}
        stateful: true
        patches:
          - spec: |
              template:
                spec:
                  containers:
                    - {name: alertmanager, image: "{spec.image}", resources: "{spec.resources}"}
                    - {name: config-reloader, resources: {requests: {cpu: 10m, memory: 50Mi}}}
                    - "{spec.containers}"
          - *monitoring-pod
          - *monitoring-storage
  - group: monitoring.coreos.com
    kinds: [ThanosRuler]
    podSets:
      - name: thanos-ruler-{metadata.name}
        count: [spec.replicas|1]
        selector: app.kubernetes.io/name=thanos-ruler,app.kubernetes.io/instance={metadata.name},thanos-ruler={metadata.name}
        stateful: true
        patches:
          - spec: |
              template:
                spec:
                  containers:
                    - {name: thanos-ruler, image: "{spec.image}", resources: "{spec.resources}"}
                    - {name: config-reloader, resources: {requests: {cpu: 10m, memory: 50Mi}}}
                    - "{spec.containers}"
          - *monitoring-pod
          - *monitoring-storage

  # These hold parts of pods, as schemas, policies, limits or templates for others, and make none.
  - {group: "", kinds: [PodTemplate]}
  - {group: apiextensions.k8s.io, kinds: [CustomResourceDefinition]}
  - {group: argoproj.io, kinds: [WorkflowTemplate, ClusterWorkflowTemplate, AnalysisTemplate, ClusterAnalysisTemplate]}
  - {group: constraints.gatekeeper.sh, kinds: ["*"]}
  - {group: karpenter.sh, kinds: ["*"]}
  - {group: kueue.x-k8s.io, kinds: ["*"]}
  - {group: kyverno.io, kinds: ["*"]}
  - {group: mutations.gatekeeper.sh, kinds: ["*"]}
  - {group: policies.kyverno.io, kinds: ["*"]}
  - {group: serving.kserve.io, kinds: [ServingRuntime, ClusterServingRuntime, ClusterStorageContainer]}
  - {group: tekton.dev, kinds: [Task, ClusterTask, Pipeline]}
  - {group: templates.gatekeeper.sh, kinds: ["*"]}
  - {group: trainer.kubeflow.org, kinds: [TrainingRuntime, ClusterTrainingRuntime]}
