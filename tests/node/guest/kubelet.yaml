apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
# The lab's API server has no client certificate.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# Measuring disk use is slow under emulation.
localStorageCapacityIsolation: false
# An image cannot be pulled again.
imageGCHighThresholdPercent: 100
