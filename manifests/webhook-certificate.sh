#!/usr/bin/env bash
# Gives the webhook of manifests/plain/federation a self-signed certificate for ten years, or renews
# it. The key is kept only in the cluster. Any arguments go to kubectl, such as --context=hub.
set -euo pipefail

namespace=kube-federation-system
host=berth-federate.$namespace.svc
kubectl=(kubectl "$@" --namespace "$namespace")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

webhooks=$("${kubectl[@]}" get validatingwebhookconfiguration berth -o 'jsonpath={.webhooks[*].name}')
openssl ecparam -name prime256v1 -genkey -noout -out "$scratch/tls.key"
openssl req -x509 -days 3650 -subj "/CN=$host" -addext "subjectAltName=DNS:$host" \
  -key "$scratch/tls.key" -out "$scratch/tls.crt"

# The old certificate stays trusted, since the pods serve it until the kubelet brings them the new one.
old=$("${kubectl[@]}" get secret berth-federate-tls --ignore-not-found -o 'jsonpath={.data.tls\.crt}')
bundle=$({ cat "$scratch/tls.crt"; printf %s "$old" | openssl base64 -d -A; } | openssl base64 -A)
entries=
for webhook in $webhooks; do
  entries+="${entries:+,}{\"name\":\"$webhook\",\"clientConfig\":{\"caBundle\":\"$bundle\"}}"
done
"${kubectl[@]}" patch validatingwebhookconfiguration berth --patch "{\"webhooks\":[$entries]}"

# Server-side, so that no annotation repeats the key.
"${kubectl[@]}" create secret tls berth-federate-tls --dry-run=client -o yaml \
  --cert "$scratch/tls.crt" --key "$scratch/tls.key" |
  "${kubectl[@]}" label --local -f - -o yaml app.kubernetes.io/part-of=berth |
  "${kubectl[@]}" apply --server-side --force-conflicts -f -
