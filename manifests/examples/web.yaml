# To be read with cluster.yaml: a release to rehearse.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 6
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      schedulerName: berth
      containers:
        - name: web
          image: nginx
          resources:
            requests: {cpu: "4", memory: 4Gi}
