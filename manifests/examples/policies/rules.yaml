rules:
  - name: payments-stay-compliant
    workloads:
      matchLabels: {data-class: payments}
    clusters:
      matchLabels: {compliance-level: high}
protectedLabels: [compliance-level]
