#!/usr/bin/env bash
# Builds the image, and tests it and the chart in network and mount namespaces of their own.
# IMAGE names an archive that is built already. CRDS names a folder with the Prometheus Operator's real definitions.
set -euo pipefail
cd "$(dirname "$0")/../.."
((EUID == 0)) || { echo 'runc and the namespaces need root' >&2; exit 2; }
command -v ip >/dev/null || { echo 'ip is missing; run: apt-get install iproute2' >&2; exit 2; }

KUBERNETES_WORK=$(mktemp -d)
trap 'rm -rf "$KUBERNETES_WORK"' EXIT
IMAGE=${IMAGE:-$(tsx packaging/image/build.ts --out "$KUBERNETES_WORK" | grep '\.oci\.tar$')}
export KUBERNETES_WORK IMAGE
tsx test/kubernetes/prepare.ts

sh scripts/with-conda.sh 'kubernetes-helm=4 kubernetes-server=1.34 kubernetes-client=1.34 etcd' \
  unshare --net --mount sh -ec 'mount -t tmpfs tmpfs /run; ip link set lo up; exec vitest run test/kubernetes "$@"' sh "$@"
