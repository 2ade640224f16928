"""Reads a JSON list of the names and arguments of slot helpers, and prints each slot in milliseconds."""

import json
import sys

import clockwarden

slots = (getattr(clockwarden, name)(*args, now=now) for name, args, now in json.load(sys.stdin))
print(json.dumps([int(slot.timestamp()) * 1000 for slot in slots]))
