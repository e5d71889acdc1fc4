# An example gate. Either command enforces it:
#
#   berth lint --rules manifests/gate/rules.yaml -f FILE
#   conftest test --combine --policy manifests/gate --data manifests/gate/rules.yaml FILE...

# A workload whose labels match `workloads` needs a required affinity that implies `clusters`.
rules:
  - name: payments-stay-compliant
    workloads:
      matchLabels: {data-class: payments}
    clusters:
      matchLabels: {compliance-level: high}
  - name: personal-data-stays-in-europe
    workloads:
      matchLabels: {data-residency: eu}
    clusters:
      matchExpressions:
        - {key: region, operator: In, values: [eu-west, eu-central]}

# A policy may spread over one of these only if a required affinity lists the values allowed.
protectedLabels: [compliance-level]
