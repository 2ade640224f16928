#!/usr/bin/env bash
# Runs the tests that step a real clock, each file in a fresh guest.
#
#   run.sh [NAME [PATTERN]]   only NAME.guest.ts, and only its tests whose titles match PATTERN
#   run.sh FILE.guest.ts      that file, such as a benchmark
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=$PATH:/usr/sbin:/sbin

for program in qemu-system-x86_64 debootstrap mke2fs; do
  command -v "$program" >/dev/null ||
    { echo "$program is missing; run: apt-get install qemu-system-x86 debootstrap e2fsprogs" >&2; exit 2; }
done
test/vm/lab.sh build

payload=$(mktemp -d)
trap 'rm -rf "$payload"' EXIT
cp -r dist package.json package-lock.json "$payload"
npm ci --prefix "$payload" --omit=dev --ignore-scripts --no-audit --no-fund --prefer-offline --loglevel=error

status=0
files=test/vm/${1:-*}.guest.ts
[[ ${1:-} != *.guest.ts ]] || files=$1
for file in $files; do
  if [[ $file == */service.guest.ts ]]; then
    for release in 1 2; do node_modules/.bin/tsx systemd/package/build.ts --out "$payload/release$release" --release $release; done
  fi
  node_modules/.bin/esbuild "$file" --bundle --platform=node --format=esm --packages=external --log-level=warning \
    --outfile="$payload/guest.js"
  VM_LAB_TIMEOUT=${VM_LAB_TIMEOUT:-1800} test/vm/lab.sh run "$payload" \
    node --test-reporter=spec --test-name-pattern="${2:-.}" guest.js || status=$?
done
exit "$status"
