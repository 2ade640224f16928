#!/bin/sh
# clockwarden-copy DIR: makes DIR/clockwarden, a command that runs in any image with a /bin/sh, whatever its libc.
set -eu
cd "${1:?usage: clockwarden-copy DIR}"
mkdir -p app lib
cp -Rf /usr/lib/clockwarden/. app
cp -RLf /usr/lib/*-linux-gnu/. lib
# The loader's flag, unlike LD_LIBRARY_PATH, does not reach the job's own command.
cat >clockwarden <<'END'
#!/bin/sh
here=${0%/*}
exec "$here"/lib/ld-linux-* --library-path "$here/lib" "$here/app/node" "$here/app/dist/agent/cli/main.js" "$@"
END
chmod 755 clockwarden
