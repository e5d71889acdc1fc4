apiVersion: batch/v1
kind: Job
metadata:
  name: tune
  labels:
    kueue.x-k8s.io/queue-name: research
spec:
  completionMode: Indexed
  parallelism: 3
  completions: 3
  template:
    metadata:
      annotations:
        berth.dev/group-start: together
        kueue.x-k8s.io/podset-required-topology: example.com/rack
    spec:
      schedulerName: berth-gpu
      restartPolicy: Never
      containers:
        - name: tune
          image: tune:1
          resources:
            limits: {nvidia.com/gpu: 8}
