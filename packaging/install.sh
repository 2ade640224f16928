#!/bin/sh
# Installs or upgrades clockwarden from this folder. The state and /etc/clockwarden are kept.
#
#   install.sh               install or upgrade, and start the agent
#   install.sh --uninstall   remove it, but keep the state and the settings
#   install.sh --purge       remove those too
set -eu
cd "$(dirname "$0")"
# shellcheck source=packaging/lifecycle.sh
. ./lifecycle.sh

refuse() { echo "install.sh: $*" >&2; exit 2; }
# Each line of "manifest" is a kind (tree, file or config) and a path.
paths_of() { sed -n "s/^$1 //p" manifest; }

install_all() {
  root/usr/lib/clockwarden/node -e 0 || refuse "this build does not run here; it needs $(cat needs)"
  command -v systemd-sysusers >/dev/null || refuse 'systemd is missing'
  if [ -e /usr/bin/clockwarden ]; then occasion=upgrade; else occasion=first; fi
  # Everything is copied before anything is replaced, so a full disk leaves the old version whole.
  for path in $(paths_of tree) $(paths_of file) $(paths_of config); do
    mkdir -p "$(dirname "$path")"
    rm -rf "$path.new"
    cp -R "root$path" "$path.new"
    chmod -R a+rX "$path.new"
  done
  for path in $(paths_of tree); do rm -rf "$path"; done
  for path in $(paths_of tree) $(paths_of file); do mv "$path.new" "$path"; done
  chmod 755 /usr/bin/clockwarden /usr/lib/clockwarden/node
  for path in $(paths_of config); do
    if [ -e "$path" ]; then rm "$path.new"; else mv "$path.new" "$path"; fi
  done
  after_install "$occasion"
  echo 'Installed. Next: clockwarden status'
}

remove_all() {
  before_remove
  for path in $(paths_of tree) $(paths_of file); do rm -rf "$path"; done
  after_remove
}

case $* in
  '' | --uninstall | --purge) ;;
  *) refuse 'usage: install.sh [--uninstall | --purge]' ;;
esac
[ "$(id -u)" = 0 ] || refuse 'run it as root'
if dpkg -S /usr/bin/clockwarden >/dev/null 2>&1 || rpm -qf /usr/bin/clockwarden >/dev/null 2>&1; then
  refuse 'clockwarden was installed as a package; use the package manager'
fi
umask 022
case $* in
  '') install_all ;;
  --uninstall) remove_all ;;
  --purge)
    remove_all
    for path in $(paths_of config); do
      rm -f "$path"
      rmdir "$(dirname "$path")" 2>/dev/null || true
    done
    purge
    ;;
esac
