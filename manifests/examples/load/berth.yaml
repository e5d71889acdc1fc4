apiVersion: berth.dev/v1
kind: Configuration
prometheus:
  url: http://prometheus-operated.monitoring:9090
profiles:
  - extends: berth
    plugins:
      - {name: LoadAware, weight: 5}
