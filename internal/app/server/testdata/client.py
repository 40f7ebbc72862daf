"""Drives the tank's server through a proxy that loses replies; see python_test.go."""

import importlib.resources
import socket
import sys
import threading
import time
from contextlib import suppress
from decimal import Decimal
from typing import Any

from wary_client import Client, NoAction, Refused, Unreachable

url, lossy_url, idle_url, planning_url = sys.argv[1:]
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
    assert decision.faults == [] and decision.plan is None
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

with Client(url) as wary, Client(url) as other:
    wary.step({"level": 9})
    other.step({"level": 10})
    wary.step({"level": 11})  # gets 409, and makes no transition from 10
    wary.step({"level": 12})


def trickle(listener: socket.socket) -> None:
    with suppress(OSError), listener.accept()[0] as peer:
        peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n")
        while True:
            peer.sendall(b" ")
            time.sleep(0.05)


with socket.create_server(("127.0.0.1", 0)) as listener:
    threading.Thread(target=trickle, args=[listener], daemon=True).start()
    slow = Client(f"http://127.0.0.1:{listener.getsockname()[1]}", deadline=0.2)
    began = time.monotonic()
    assert "within 0.2 s" in str(failure(slow, {"level": 0}))
    assert time.monotonic() - began < 25  # the whole reply would take 50 s

with Client(idle_url) as wary:
    assert isinstance(failure(wary, {"level": 0}), NoAction)

with Client(planning_url) as wary:
    assert wary.step({"level": -9999}).faults[0].variable == "level"
    decision = wary.step({"level": 20}, plan=True)
    assert decision.cleared[0].cleared == decision.cleared[0].step + 1, decision
    assert decision.plan and decision.plan.action["pump"][0] == decision.action["pump"]
    assert decision.plan.state["level"].low < decision.plan.state["level"].high
