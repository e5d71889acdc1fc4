apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
spec:
  replicatedJobs:
    - name: workers
      template:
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
              containers:
                - name: train
                  image: train:1
                  resources:
                    limits: {nvidia.com/gpu: 8}
