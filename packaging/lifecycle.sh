#!/bin/sh
# What the .deb, the .rpm and the tarball's script all do around their files.

# There is none in a chroot, or while an image is being built.
systemd_runs() { [ -d /run/systemd/system ]; }

# $1 is "first" or "upgrade". An upgrade leaves a stopped or disabled agent as it is.
after_install() {
  systemd-sysusers /usr/lib/sysusers.d/clockwarden.conf
  if [ "$1" = first ]; then systemctl enable --quiet clockwarden.service || true; fi
  systemd_runs || return 0
  systemctl daemon-reload
  if [ "$1" = first ]; then verb=restart; else verb=try-restart; fi
  systemctl "$verb" clockwarden.service || echo 'clockwarden did not start; see: journalctl -u clockwarden' >&2
}

before_remove() {
  if systemd_runs; then
    for unit in $(systemctl show --value -p RequiredBy clockwarden-wait.service); do
      echo "$unit requires clockwarden-wait.service: it is left running, but cannot start again without it" >&2
    done
    # To stop this one would stop every service that requires it. A wait that is under way only fails.
    systemctl kill --signal=KILL clockwarden-wait.service 2>/dev/null || true
    systemctl stop clockwarden.socket clockwarden.service || true
  fi
  systemctl disable --quiet clockwarden.service || true
  if systemd_runs; then systemctl stop clockwarden-audit-collect.timer || true; fi
  systemctl disable --quiet clockwarden-audit-collect.timer || true
}

after_remove() {
  rm -rf /run/clockwarden
  if systemd_runs; then systemctl daemon-reload; fi
}

purge() {
  rm -rf /var/lib/clockwarden
  if getent passwd clockwarden >/dev/null; then userdel clockwarden || true; fi
}
