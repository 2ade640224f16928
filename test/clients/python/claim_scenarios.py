"""Reads a JSON list of the inputs of test/spec/claim-scenarios.ts, and prints the answer to each."""

import json
import sys

from clockwarden._claim_rules import Request, decide
from clockwarden._clocks import MS
from clockwarden._ledger import parse_ledger
from clockwarden._owner import new_owner
from clockwarden._watch import Watch


def answer(ledger, looks, request):
    stored, watch = parse_ledger(json.dumps(ledger)), Watch()
    for look in looks:
        heartbeats = {entry["owner"]["id"]: look["heartbeatMs"] for entry in stored["entries"] if look["heartbeatMs"]}
        seen = watch.look(stored, heartbeats, look["storeMs"], look["atMs"] * MS)
    wanted = Request("job", request["slotMs"], request["retry"], request["keep"], request["transaction"])
    outcome, entry, changed = decide(seen, watch, wanted, new_owner(), request["slotMs"])
    return {"outcome": outcome, "slotMs": entry and entry["slotMs"], "ledger": changed}


print(json.dumps([answer(**each) for each in json.load(sys.stdin)]))
