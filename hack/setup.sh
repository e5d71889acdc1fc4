#!/usr/bin/env bash
# Installs what is missing: libraries and linters from Debian, the control plane from conda-forge.
#
#   hack/setup.sh build            compiler and libraries
#   hack/setup.sh control-plane    etcd, Kubernetes, helm, Prometheus, grpcurl, conftest and pytest
#   hack/setup.sh lint             formatters and linters
#   hack/setup.sh node             QEMU, and what makes the disk of its guest
#   hack/setup.sh package          what makes the .deb and the image
#   hack/setup.sh sanitizers       clang, its sanitizers and libFuzzer
set -euo pipefail

tools=${BERTH_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/berth/tools}
PATH=$PATH:$tools/bin
kubernetes='kubernetes-server=1.34.3'
as_root=()
((EUID == 0)) || as_root=(sudo)

update_debian_index() { "${as_root[@]}" apt-get -qq update; }

debian() {
  local missing=() package
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q ' installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  update_debian_index
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

# Takes one program out of a package that would start a service if it were installed.
debian_program() {
  local program=$1 package=$2 scratch
  command -v "$program" >/dev/null && return 0
  echo "Unpacking $program into $tools"
  scratch=$(mktemp -d)
  (cd "$scratch" && apt-get -qq download "$package" 2>/dev/null) || {
    update_debian_index
    (cd "$scratch" && apt-get -qq download "$package")
  }
  dpkg-deb --extract "$scratch"/*.deb "$scratch/root"
  install -D "$scratch/root/usr/bin/$program" "$tools/bin/$program"
  # Without this, conda would refuse to add to a folder that it did not make.
  mkdir -p "$tools/conda-meta" && touch "$tools/conda-meta/history"
  rm -r "$scratch"
}

# Takes PROGRAM:PACKAGE pairs, and installs the packages whose program is not on PATH.
conda_forge() {
  local missing=() pair
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  ((${#missing[@]} == 0)) || conda_install "$tools" "${missing[@]}"
}

other_kubernetes() {
  [[ -x $tools-$1/bin/kube-scheduler ]] ||
    conda_install "$tools-$1" "kubernetes-server=$1" "kubernetes-client=$1"
}

conda_install() {
  local prefix=$1 installer verb=create
  shift
  installer=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "Cannot install $*: put micromamba, mamba or conda on PATH, or the programs themselves." >&2
    return 1
  }
  [[ -d $prefix/conda-meta ]] && verb=install
  echo "Installing $* into $prefix"
  "$installer" "$verb" --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null
}

for part in "$@"; do
  case $part in
    build)
      debian g++ cmake ninja-build ccache mold pkg-config \
        libgrpc++-dev grpc-proto libprotobuf-dev protobuf-compiler protobuf-compiler-grpc libabsl-dev \
        libcpp-httplib-dev libcurl4-openssl-dev libssl-dev zlib1g-dev libsimdjson-dev \
        nlohmann-json3-dev libyaml-dev prometheus-cpp-dev libcli11-dev libspdlog-dev \
        libre2-dev libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev
      ;;
    control-plane)
      debian openssl time python3-pytest python3-yaml python3-grpcio python3-protobuf
      conda_forge etcd:etcd=3.4.16 "kube-apiserver:$kubernetes" "kube-scheduler:$kubernetes" \
        "kube-controller-manager:$kubernetes" kubectl:kubernetes-client=1.34.3 grpcurl:grpcurl=1.9.3 \
        conftest:conftest=0.68.0 helm:kubernetes-helm=4.2.0
      debian_program promtool prometheus
      debian_program prometheus prometheus
      [[ -z ${KUBERNETES:-} ]] || other_kubernetes "$KUBERNETES"
      ;;
    lint)
      debian clang-format-19 clang-tidy-19 shellcheck mypy python3-typeshed
      conda_forge ruff:ruff=0.16.9
      ;;
    node)
      debian busybox-static debian-archive-keyring debootstrap e2fsprogs protobuf-compiler \
        qemu-system-x86 socat
      conda_forge "kubelet:$kubernetes"
      ;;
    package)
      debian ca-certificates dpkg-dev file fish jq umoci zsh
      ;;
    sanitizers)
      debian clang-19 libclang-rt-19-dev llvm-19
      ;;
    *)
      echo "Unknown part '$part'. Use build, control-plane, lint, node, package or sanitizers." >&2
      exit 2
      ;;
  esac
done
