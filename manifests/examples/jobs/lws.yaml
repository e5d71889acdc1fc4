apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: llm
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      metadata:
        annotations:
          berth.dev/group-start: together
          berth.dev/group-within: example.com/rack
      spec:
        schedulerName: berth-gpu
        containers:
          - name: serve
            image: llm:1
            resources:
              limits: {nvidia.com/gpu: 8}
