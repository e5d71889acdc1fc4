# Between them these have each field of proto/kube_core.proto that Kubernetes 1.34 stores.
apiVersion: v1
kind: Node
metadata:
  name: full
  labels: {kubernetes.io/hostname: full, empty: ""}
spec:
  unschedulable: true
  taints: [{key: reserved, value: gpu, effect: NoSchedule}]
status:
  capacity: {cpu: "8", memory: 16Gi, pods: "110"}
  allocatable: {cpu: 7500m, memory: 15Gi, pods: "110"}
  conditions: [{type: Ready, status: "False", reason: Down, message: gone, lastTransitionTime: "2026-01-02T03:04:05Z"}]
  addresses: [{type: InternalIP, address: 10.0.0.1}]
  nodeInfo: {kubeletVersion: v1.34.3}
  images: [{names: ["web:1"], sizeBytes: 5000000000}]
---
apiVersion: v1
kind: Node
metadata: {name: bare}
---
apiVersion: v1
kind: Pod
metadata: {name: bare}
spec:
  containers: [{name: main, image: web}]
---
apiVersion: v1
kind: Pod
metadata:
  name: rules
  labels: {app: web, tier: front}
  annotations: {note: "naïve \"text\"\n\\ <\u0001>"}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: uid-web, controller: true}]
spec:
  schedulerName: nobody
  priorityClassName: system-cluster-critical
  runtimeClassName: sandboxed
  hostNetwork: true
  activeDeadlineSeconds: 3600
  nodeSelector: {pool: general}
  schedulingGates: [{name: example.com/wait}]
  tolerations: [{key: reserved, operator: Equal, value: gpu, effect: NoExecute, tolerationSeconds: 0}]
  resourceClaims:
    - {name: shared, resourceClaimName: shared}
    - {name: own, resourceClaimTemplateName: one-gpu}
  containers:
    - name: main
      image: web:1
      ports: [{containerPort: 80, hostPort: 80, hostIP: 10.0.0.1, protocol: UDP}]
      resources: {requests: {cpu: 250m}, limits: {memory: 1Gi, nvidia.com/gpu: "1"}}
  initContainers:
    - {name: proxy, image: proxy, restartPolicy: Always, resources: {requests: {cpu: "1"}}}
  topologySpreadConstraints:
    - maxSkew: 2
      minDomains: 3
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector: {}
      matchLabelKeys: [app]
      nodeAffinityPolicy: Ignore
      nodeTaintsPolicy: Honor
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: pool, operator: In, values: [general]}]
          - matchFields: [{key: metadata.name, operator: In, values: [full]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 5, preference: {matchExpressions: [{key: ssd, operator: Exists}]}}
    podAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 7, podAffinityTerm: {topologyKey: rack, namespaceSelector: {}}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector: {matchLabels: {app: web}}
          namespaces: [shop]
          matchLabelKeys: [tier]
          mismatchLabelKeys: [tenant]
status:
  nominatedNodeName: full
  conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: 0/2 nodes}]
---
apiVersion: v1
kind: Pod
metadata: {name: running}
spec:
  nodeName: full
  hostUsers: false
  resources: {requests: {cpu: "2"}}
  resourceClaims: [{name: own, resourceClaimTemplateName: one-gpu}]
  containers: [{name: main, image: web, resources: {requests: {cpu: "1"}}}]
  initContainers: [{name: first, image: web}]
  volumes:
    - {name: host, hostPath: {path: /data}}
    - {name: scratch, emptyDir: {}}
    - {name: gce, gcePersistentDisk: {pdName: disk, readOnly: true}}
    - {name: ebs, awsElasticBlockStore: {volumeID: vol-1}}
    - {name: iscsi, iscsi: {targetPortal: "10.0.0.2:3260", iqn: "iqn.2001-04.com.example:disk", lun: 0, readOnly: true}}
    - {name: claim, persistentVolumeClaim: {claimName: data}}
    - {name: rbd, rbd: {monitors: ["10.0.0.3:6789"], image: disk, pool: fast, readOnly: true}}
    - {name: cinder, cinder: {volumeID: vol-2}}
    - {name: azure, azureDisk: {diskName: disk, diskURI: "https://example.com/disk.vhd"}}
    - {name: portworx, portworxVolume: {volumeID: vol-3}}
    - {name: secrets, csi: {driver: secrets.example.com, readOnly: true}}
    - {name: unread, configMap: {name: settings}}
    - name: ephemeral
      ephemeral:
        volumeClaimTemplate:
          metadata: {labels: {kind: scratch}}
          spec:
            accessModes: [ReadWriteOnce]
            resources: {requests: {storage: 1Gi}}
            selector: {matchLabels: {disk: ssd}}
            storageClassName: ""
            volumeMode: Block
            volumeName: pv-1
status:
  phase: Running
  startTime: "2026-01-02T03:04:05Z"
  conditions:
    - {type: PodScheduled, status: "True", lastTransitionTime: "2026-01-02T03:04:00Z"}
    - {type: Ready, status: "False"}
  resourceClaimStatuses: [{name: own, resourceClaimName: running-own-x}]
  initContainerStatuses: [{name: first, image: web, imageID: "", ready: true, restartCount: 0}]
  containerStatuses:
    - name: main
      image: web
      imageID: ""
      ready: false
      restartCount: 0
      state: {waiting: {reason: ImagePullBackOff}}
      allocatedResources: {cpu: 1500m}
      resources: {requests: {cpu: 1200m}}
