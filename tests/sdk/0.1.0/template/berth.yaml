apiVersion: berth.dev/v1
kind: Configuration
profiles:
  - schedulerName: berth
    plugins:
      - name: MyPlugin
        library: build/my_plugin.so
        args: {resource: cpu}
