#!/usr/bin/env bash
# Makes the guest's disk, kernel and initrd from Debian's packages. Run it as root.
#
#   tests/node/make_disk.sh FOLDER
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin:/sbin

# Debian 13, since Debian 12's containerd 1.6 knows no CDI.
suite=trixie
packages=containerd,runc,containernetworking-plugins,iproute2,iptables,kmod,linux-image-cloud-amd64
packages+=,jq,tinyproxy-bin

work=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root
in_root() { DEBIAN_FRONTEND=noninteractive LC_ALL=C chroot "$root" "$@"; }

debootstrap --arch=amd64 --variant=minbase --include="$packages" "$suite" "$root"
# debootstrap cannot resolve the virtual packages that these depend on.
in_root apt-get -qq update
in_root apt-get -qq install --no-install-recommends python3-grpcio python3-protobuf
in_root apt-get clean
# debootstrap copied this machine's.
: >"$root/etc/resolv.conf"
# What differs from run to run is on a second disk.
mkdir "$root/lab"
printf '%s\n' '#!/bin/sh' 'mount -o ro /dev/vdb /lab && exec /lab/init.sh' >"$root/start"
chmod +x "$root/start"

mkdir "$work/out"
install -m 644 "$root"/boot/vmlinuz-* "$work/out/kernel"
install -m 644 "$root"/boot/initrd.img-* "$work/out/initrd"
mke2fs -q -t ext4 -d "$root" "$work/out/disk" 4G
mv -T "$work/out" "$1"
