"""once.py URL: with no agent, answers each line of JSON on standard input, which holds the arguments of `once`.

With `holds`, it stays in the block until the next line. With `short_ttl`, the TTL of gates is 1 s.
"""

import json
import sys

import psycopg

from clockwarden import AlreadyClaimedError, DeferredError, Jobs, _gate, postgres_store

jobs = Jobs(postgres_store(lambda: psycopg.connect(sys.argv[1], autocommit=True)))
while line := sys.stdin.readline():
    options = json.loads(line)
    holds = options.pop("holds", False)
    if options.pop("short_ttl", False):
        _gate.TTL //= 30
    try:
        with jobs.once(**options):
            print("ran", flush=True)
            if holds:
                sys.stdin.readline()
    except AlreadyClaimedError:
        print("already_claimed", flush=True)
    except DeferredError as error:
        print(error.reason, error, flush=True)
