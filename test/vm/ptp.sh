#!/usr/bin/env bash
# Prints a folder that holds linuxptp, and two modules for the guest's kernel: veth, and a card with hardware stamps.
# They are for the guest, and never run here.
set -euo pipefail
source=$(realpath "$(dirname "$0")/ptp-card.c")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/clockwarden
kernel=$(grep -aoEm1 '[0-9.]+-[0-9]+-cloud-amd64' "${VM_LAB_CACHE:-$cache/vm-lab}/vmlinuz" | sed -n 1p)
root=$cache/guest-ptp-$kernel-$(cksum <"$source" | cut -d' ' -f1)
if [[ ! -d $root ]]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  common=linux-headers-${kernel%-cloud-amd64}-common
  apt-get -qq -o APT::Sandbox::User=root download linuxptp kmod linux-{image,headers}-"$kernel" "$common" \
    "linux-kbuild-${kernel%.*}" >&2
  for package in linuxptp*.deb kmod*.deb; do dpkg-deb -x "$package" root; done
  for package in linux-[hk]*.deb; do dpkg-deb -x "$package" kernel; done
  dpkg-deb --fsys-tarfile linux-image-*.deb | tar -xO --wildcards '*/veth.ko' >root/veth.ko
  mkdir module
  cp "$source" module
  echo 'obj-m := ptp-card.o' >module/Kbuild
  make -s -f "$work/kernel/usr/src/$common/Makefile" -C "kernel/usr/src/linux-headers-$kernel" M="$work/module" \
    CONFIG_DEBUG_INFO_BTF_MODULES= modules >&2
  mv module/ptp-card.ko root
  mv root "$root"
fi
echo "$root"
