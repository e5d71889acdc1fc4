# Small pods on two nodes of rack b.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: notebook, namespace: default}
    spec:
      nodeName: b1
      priority: 0
      containers:
        - name: main
          image: main:1
          resources:
            limits: {nvidia.com/gpu: 2}
  - apiVersion: v1
    kind: Pod
    metadata: {name: eval, namespace: default}
    spec:
      nodeName: b2
      priority: 0
      containers:
        - name: main
          image: main:1
          resources:
            limits: {nvidia.com/gpu: 2}
