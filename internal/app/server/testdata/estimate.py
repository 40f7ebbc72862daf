"""Drives a server whose tank is measured only sometimes; see python_test.go."""

import sys

from wary_client import Client, Late

with Client(sys.argv[1]) as wary:
    wary.step({"level": 20}, first=True)
    wary.step({"level": None})
    silent = wary.step({}).estimate["level"]
    late = wary.step({"level": Late(silent.value, age=1)}).estimate["level"]
    assert silent.deviation > late.deviation > 0, (silent, late)
