#!/bin/sh
# Stands in for NVIDIA's runtime: it is runc, but gives nvidia-smi to a container that asks.
set -eu

previous=
for argument; do
  if [ "$previous" = --bundle ]; then
    jq 'if .process.env | contains(["NVIDIA_VISIBLE_DEVICES=all", "NVIDIA_DRIVER_CAPABILITIES=utility"])
        then .mounts += [{source: "/lab/smi", destination: "/usr/local/bin", options: ["bind", "ro"]}]
        else . end' "$argument/config.json" >"$argument/new.json"
    mv "$argument/new.json" "$argument/config.json"
  fi
  previous=$argument
done
exec runc "$@"
