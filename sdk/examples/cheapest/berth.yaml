apiVersion: berth.dev/v1
kind: Configuration
strategies:
  - {name: Cheapest, library: build/cheapest.so}
