#!/usr/bin/env bash
# Packs what build/ holds as a .deb and an OCI image archive. Needs neither root nor a container
# engine. Run it through `make package`.
#
#   hack/package.sh [FOLDER]                      default: build/packages
#   hack/package.sh --image-of PROGRAM [FOLDER]   only the image, of a berth that is already built
set -euo pipefail
umask 022
export LC_ALL=C

program=
if [[ ${1:-} == --image-of ]]; then
  program=${2:?give the path of a berth program}
  shift 2
fi
source=$(realpath "$(dirname "$0")/..")
out=$(realpath -m "${1:-$source/build/packages}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
installed=$work/debian/berth # Where dpkg-shlibdeps looks for a package.
root=$work/root
architecture=$(dpkg --print-architecture)
nonroot=65532
summary='kube-scheduler extender and multi-cluster replica allocator'
# One build always packs to the same bytes.
: "${SOURCE_DATE_EPOCH:=$(git -C "$source" log -1 --format=%ct 2>/dev/null || date +%s)}"
export SOURCE_DATE_EPOCH

write() { install -D -m 644 /dev/stdin "$1"; }

install_berth() {
  local berth=$installed/usr/bin/berth share=$installed/usr/share
  DESTDIR=$installed cmake --install "$source/build" --prefix /usr --strip >/dev/null
  "$berth" completion bash | write "$share/bash-completion/completions/berth"
  "$berth" completion zsh | write "$share/zsh/vendor-completions/_berth"
  "$berth" completion fish | write "$share/fish/vendor_completions.d/berth.fish"
  write "$share/doc/berth/copyright" <"$source/LICENSE"
}

make_deb() {
  local depends size
  mkdir "$installed/DEBIAN"
  touch "$work/debian/control"
  depends=$(cd "$work" && dpkg-shlibdeps -O "$installed/usr/bin/berth")
  size=$(du -sk --apparent-size "$installed/usr" | cut -f1)
  (cd "$installed" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  write "$installed/DEBIAN/control" <<END
Package: berth
Version: $version
Architecture: $architecture
Maintainer: The Berth project
Installed-Size: $size
Depends: ${depends#shlibs:Depends=}
Recommends: ca-certificates
Suggests: cmake, g++, libabsl-dev, libgmock-dev, libprotobuf-dev, libspdlog-dev, protobuf-compiler
Section: admin
Priority: optional
Description: $summary
 Berth places pods by GPU links, room for volumes and spread, says why a pod
 is Pending, and divides replicas among clusters. This package also holds the
 manifests and the plugin SDK, which needs the suggested packages.
END
  dpkg-deb --root-owner-group -Zgzip --build "$installed" "$1" >/dev/null
}

# What the loader maps for berth, and what is opened later.
libraries() {
  local linked libc
  linked=$(ldd "$installed/usr/bin/berth")
  if grep 'not found' <<<"$linked" >&2; then return 1; fi
  grep -o '/[^ ]*' <<<"$linked"
  # The nvidia-smi that a runtime mounts for the agent still asks for glibc's old parts.
  libc=$(grep -o '/[^ ]*/libc\.so\.6' <<<"$linked")
  printf '%s\n' "${libc%/*}"/{libdl.so.2,libpthread.so.0,librt.so.1}
  # iconv, for files saved as UTF-16.
  printf '%s\n' "$(realpath "${libc%/*}")"/gconv/{gconv-modules,UTF-16.so}
}

# The licence of each package that a file came from, and the record that image scanners read.
credit() {
  local patterns package
  # dpkg knows a library by its path either with /usr or without.
  mapfile -t patterns < <(realpath "$@" | sed -E 's|^(/usr)?|*|')
  dpkg-query --search "${patterns[@]}" | grep -v '^diversion' | sed 's/: .*//' | sort -u |
    while read -r package; do
      dpkg-query --status "$package" | write "$root/var/lib/dpkg/status.d/${package%:*}"
      write "$root/usr/share/doc/${package%:*}/copyright" <"/usr/share/doc/${package%:*}/copyright"
    done
}

fill_root() {
  local files file
  install -D "$installed/usr/bin/berth" "$root/usr/bin/berth"
  write "$root/usr/share/doc/berth/copyright" <"$source/LICENSE"
  libraries >"$work/libraries"
  mapfile -t files <"$work/libraries"
  for file in "${files[@]}"; do install -D "$file" "$root$file"; done
  # Not this machine's bundle, which holds whatever its owner chose to trust.
  local authorities=(/usr/share/ca-certificates/mozilla/*.crt)
  awk 1 "${authorities[@]}" | write "$root/etc/ssl/certs/ca-certificates.crt"
  credit "${files[@]}" "${authorities[0]}"
  cp -r /usr/share/common-licenses "$root/usr/share"
  write "$root/etc/os-release" </etc/os-release
  printf '%s\n' 'passwd: files' 'group: files' 'hosts: files dns' | write "$root/etc/nsswitch.conf"
  printf '%s\n' '127.0.0.1 localhost' '::1 localhost' | write "$root/etc/hosts"
  printf '%s:/:/sbin/nologin\n' root:x:0:0: "nonroot:x:$nonroot:$nonroot:" | write "$root/etc/passwd"
  printf '%s\n' root:x:0: "nonroot:x:$nonroot:" | write "$root/etc/group"
  install -d -m 1777 "$root/tmp"
}

archive() {
  tar --create --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" "$@"
}

make_image() {
  local image=$work/image:berth:$version created
  created=$(date -u -d "@$SOURCE_DATE_EPOCH" +%FT%TZ)
  fill_root
  archive -f "$work/layer.tar" -C "$root" .
  umoci init --layout "$work/image"
  umoci new --image "$image"
  umoci raw add-layer --image "$image" --history.created "$created" "$work/layer.tar"
  umoci config --image "$image" --no-history --created "$created" \
    --config.user "$nonroot:$nonroot" --config.entrypoint /usr/bin/berth \
    --config.env PATH=/usr/local/bin:/usr/bin \
    --config.label org.opencontainers.image.title=berth \
    --config.label "org.opencontainers.image.description=$summary" \
    --config.label "org.opencontainers.image.version=$version" \
    --config.label org.opencontainers.image.licenses=Apache-2.0
  umoci gc --layout "$work/image"
  # containerd imports it under this name, which is how it reads a pod's "berth:VERSION".
  jq --compact-output --arg name "docker.io/library/berth:$version" \
    '.manifests[].annotations["io.containerd.image.name"] = $name' \
    "$work/image/index.json" >"$work/index.json"
  mv "$work/index.json" "$work/image"
  archive -f "$1" --mode=a+rX -C "$work/image" oci-layout index.json blobs
}

if [[ -n $program ]]; then
  install -D --strip "$program" "$installed/usr/bin/berth"
else
  install_berth
fi
version=$("$installed/usr/bin/berth" --version)
version=${version#berth }
name=berth_${version}_$architecture
[[ -n $program ]] || make_deb "$work/$name.deb"
make_image "$work/$name.oci.tar"
mkdir -p "$out"
for file in "$work/$name".*; do
  mv "$file" "$out"
  echo "$out/${file##*/}"
done
