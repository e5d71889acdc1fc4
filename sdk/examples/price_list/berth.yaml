apiVersion: berth.dev/v1
kind: Configuration
profiles:
  - extends: berth
    plugins:
      - name: PriceList
        library: build/price_list.so
        weight: 5
        args: {namespace: default, name: prices}
