apiVersion: berth.dev/v1
kind: Configuration
profiles:
  - schedulerName: berth
    plugins:
      - name: Maintenance
        grpc: {address: "127.0.0.1:9000", timeout: 1s}
        onFailure: skip
        args: {horizonHours: 168}
