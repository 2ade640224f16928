#!/usr/bin/env bash
# Runs the tests that step a real clock, each file in a fresh guest.
#
#   run.sh [NAME [PATTERN]]   only NAME.guest.ts, and only its tests whose titles match PATTERN
#   run.sh FILE.guest.ts      that file, such as a benchmark
#
# For the matrix, DAEMONS names the daemons, STORY=1 prints each change of the answer, and VM_LAB_OUT keeps the recordings.
# LINUXPTP names a folder with a ptp4l and a phc2sys, to run in place of Debian's.
# For the service, PREVIOUS_DEB names the package of an earlier release, to upgrade from.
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

package() {
  [[ -d $payload/release$1 ]] || node_modules/.bin/tsx packaging/build.ts --out "$payload/release$1" --release "$1"
}

in_guest() {
  VM_LAB_TIMEOUT=${VM_LAB_TIMEOUT:-9000} test/vm/lab.sh run "$payload" \
    env "$@" node --test-reporter=spec --test-name-pattern="$pattern" guest.js
}

status=0
pattern=${2:-.}
files=test/vm/${1:-*}.guest.ts
[[ ${1:-} != *.guest.ts ]] || files=$1
for file in $files; do
  if [[ $file == */service.guest.ts ]]; then
    for release in 1 2; do package $release; done
    [[ -z ${PREVIOUS_DEB:-} ]] || cp "$PREVIOUS_DEB" "$payload/previous.deb"
  elif [[ $file == */go.guest.ts ]]; then
    CGO_ENABLED=0 go test -C clients/go -c -o "$payload/go-driver"
  elif grep -q 'daemons\.ts' "$file"; then
    # Unpacked here, since the guest would take minutes.
    cp -rT "$(bash test/vm/daemons.sh)" "$payload/daemons"
    cp -rT "$(bash test/vm/ptp.sh)" "$payload/ptp"
    [[ -z ${LINUXPTP:-} ]] || cp "$LINUXPTP"/{ptp4l,phc2sys} "$payload/ptp/usr/sbin"
    package 1
    dpkg-deb -x "$payload"/release1/*.deb "$payload/daemons"
  fi
  node_modules/.bin/esbuild "$file" --bundle --platform=node --format=esm --external:koffi --log-level=warning \
    --outfile="$payload/guest.js"
  if [[ $file != */matrix.guest.ts ]]; then
    in_guest STORY="${STORY:-}" || status=$?
    continue
  fi
  # Its guests mostly wait, so they run side by side.
  guests=()
  for daemon in ${DAEMONS:-chrony chrony-default timesyncd ntpsec ntpd-rs ptp4l}; do
    in_guest DAEMON="$daemon" STORY="${STORY:-}" > >(sed -u "s/^/$daemon: /") &
    guests+=($!)
  done
  for guest in "${guests[@]}"; do wait "$guest" || status=$?; done
done
exit "$status"
