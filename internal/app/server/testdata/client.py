"""Drives the tank's server through a proxy that loses replies; see python_test.go."""

import importlib.resources
import sys
from decimal import Decimal
from typing import Any

from wary_client import Client, NoAction, Refused, Unreachable

url, lossy_url, idle_url = sys.argv[1:]
assert (importlib.resources.files("wary_client") / "py.typed").is_file()


def failure(client: Client, state: dict[str, float]) -> Exception:
    try:
        client.step(state)
    except (Refused, Unreachable) as error:
        return error
    raise AssertionError(f"{state} was accepted")


with Client(url, token="wrong") as wary:
    assert "401" in str(failure(wary, {"level": 0}))

with Client(url) as wary:
    decision = wary.step({"level": 1})
    assert (decision.action, decision.source) == ({"pump": 100.0}, "base"), decision
    assert decision.novelty is None and not decision.ended
    odd: Any = Decimal(2)
    wary.step({"level": odd}, applied={"pump": 60}, setpoint={"target": range(20, 23)})
    assert "state.level" in str(failure(wary, {"level": float("nan")}))
    wary.step({"level": 4})

with Client(lossy_url) as wary:  # a new client: no transition from 4 to 5
    wary.step({"level": 5})
    wary.step({"level": 6})  # the first reply is lost
    assert isinstance(failure(wary, {"level": 7}), Unreachable)  # and here every one
    wary.step({"level": 8})  # the plant never got the action at 7
    assert wary.step({"level": 50}, terminated=True).excess == {"level": 5}

with Client(idle_url) as wary:
    assert isinstance(failure(wary, {"level": 0}), NoAction)
