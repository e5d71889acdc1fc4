# To be read with cluster.yaml: a pod that is Pending for more than one reason.
apiVersion: v1
kind: Pod
metadata: {name: cache, namespace: default}
spec:
  nodeSelector: {zone: a}
  containers:
    - name: cache
      image: redis
      resources:
        requests: {cpu: "2", memory: 12Gi}
