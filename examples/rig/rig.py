"""A simulated tank that a pump fills and an open valve drains."""

import json
import random
import signal
import sys

# By default SIGTERM ends Python at once, and skips the `finally` below.
signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))

level, pump, period = 0.0, 0.0, 1.0
try:
    for line in sys.stdin:
        request = json.loads(line)
        if request["op"] == "reset":
            random.seed(request["seed"])
            level, pump, period = random.uniform(5, 35), 0.0, request["step"]
        else:  # a real rig sets its pump here, and waits until the period is over
            pump = request["action"]["pump"]
            level = min(max(level + period * (0.02 * pump - 0.2 * level**0.5), 0), 50)
        measured = level + random.gauss(0, 0.05)
        print(json.dumps({"state": {"level": measured}}), flush=True)
finally:  # wary has stopped: make the rig safe
    pump = 0.0
    print("the pump is off", file=sys.stderr)
