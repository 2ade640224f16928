#!/bin/sh
app=/usr/lib/clockwarden
# The heap's limits keep the agent well inside the unit's MemoryMax. Other commands start sooner without them.
[ "${1:-}" != agent ] || exec $app/node --max-semi-space-size=1 --max-old-space-size=128 $app/dist/agent/cli/main.js "$@"
exec $app/node $app/dist/agent/cli/main.js "$@"
