"""A client for `wary serve`, which needs only the standard library.

with Client("http://127.0.0.1:8080") as wary:
    while True:
        decision = wary.step({"T": read_sensor()}, setpoint={"target": 45})
        set_heater(decision.action["Q"])
        wait_for_next_period()
"""

from ._client import (
    Client,
    Decision,
    Estimate,
    Fault,
    Late,
    NoAction,
    Path,
    Plan,
    Refused,
    Unreachable,
    WaryError,
)

__all__ = [
    "Client",
    "Decision",
    "Estimate",
    "Fault",
    "Late",
    "NoAction",
    "Path",
    "Plan",
    "Refused",
    "Unreachable",
    "WaryError",
]
