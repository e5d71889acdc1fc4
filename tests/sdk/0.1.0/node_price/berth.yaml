apiVersion: berth.dev/v1
kind: Configuration
profiles:
  - schedulerName: berth
    plugins:
      - name: NodePrice
        library: build/node_price.so
        weight: 2
        args: {label: example.com/price}
