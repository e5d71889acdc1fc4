apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
spec:
  replicas: 5
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
        - name: checkout
          image: checkout:2.0
          resources:
            requests: {cpu: "2", memory: 2Gi}
