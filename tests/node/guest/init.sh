#!/bin/sh
# The guest's first process. This folder is /lab there, with what machine.py adds.
set -eu
[ $$ = 1 ] || { echo "This runs only as the init of the emulated machine." >&2; exit 1; }
export PATH=/lab/bin:/usr/sbin:/usr/bin

mount -o remount,rw /
mount --make-rshared /
mount -t cgroup2 none /sys/fs/cgroup
mkdir -p /dev/shm
mount -t tmpfs none /dev/shm
modprobe -a overlay virtio_net bridge veth
hostname real
echo 00000000000000000000000000000001 >/etc/machine-id

ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
echo 1 >/proc/sys/net/ipv4/ip_forward
# In place of kube-proxy. QEMU leads 10.0.2.100:443 to the API server.
for chain in OUTPUT PREROUTING; do
  iptables -t nat -A "$chain" -d 10.96.0.1 -j DNAT --to-destination 10.0.2.100
done
iptables -t nat -A POSTROUTING -o eth0 -j MASQUERADE
# The API server's way to the kubelet and the pods.
tinyproxy -c /lab/tinyproxy.conf

# Each GPU's device is another /dev/null.
for minor in $(jq '.[]' /lab/gpus.json); do mknod -m 666 "/dev/nvidia$minor" c 1 3; done

install -D /lab/cni.conflist /etc/cni/net.d/lab.conflist
containerd --config /lab/containerd.toml &
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
for image in /lab/images/*; do ctr --namespace k8s.io images import "$image"; done

# This shell stays, to reap orphans. When it ends, so does QEMU.
kubelet --config /lab/kubelet.yaml --kubeconfig /lab/kubeconfig --node-ip 10.0.2.15 \
  --node-labels nvidia.com/gpu.present=true
