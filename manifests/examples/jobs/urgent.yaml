apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: urgent
value: 1000
---
apiVersion: batch/v1
kind: Job
metadata:
  name: retrain
spec:
  parallelism: 3
  completions: 3
  template:
    metadata:
      annotations:
        berth.dev/group-start: together
        berth.dev/group-within: example.com/rack
    spec:
      schedulerName: berth-gpu
      priorityClassName: urgent
      restartPolicy: Never
      containers:
        - name: train
          image: train:1
          resources:
            limits: {nvidia.com/gpu: 8}
