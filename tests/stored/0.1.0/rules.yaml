rules:
  - name: stay-in-the-east
    workloads: {matchLabels: {residency: east}}
    clusters: {matchLabels: {region: us-east}}
protectedLabels: [region]
