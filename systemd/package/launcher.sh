#!/bin/sh
# The heap's limits keep the agent well inside the unit's MemoryMax.
exec /usr/lib/clockwarden/node --max-semi-space-size=1 --max-old-space-size=128 \
  /usr/lib/clockwarden/dist/agent/cli/main.js "$@"
