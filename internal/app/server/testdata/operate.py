"""Operates a server that has a model. The arguments are its URL and its folder."""

import math
import sys

from wary_client import Client, Refused

with Client(sys.argv[1]) as wary:
    wary.set_learning("frozen")
    wary.set_mode("advise", "pump")
    assert wary.modes() == {"pump": "advise"}
    level = 20
    for pump in [10, 60, 30] * 10:
        decision = wary.step({"level": level}, applied={"pump": pump}, learn=pump != 60)
        level += 0.1
    assert decision.advisory == ["pump"] and decision.action and not decision.commands
    assert wary.forecasts()[0].state == "level"
    last = wary.health()["seq"]
    assert wary.exclude(seq=(last - 5, last)) == 4

    wary.set_mode("auto")
    assert not wary.step({"level": level}, permit=False).commands
    assert "pump" in wary.step({"level": level}).commands

    wary.tune({"state.level.limit": (-math.inf, 90), "planner.caution": 1})
    assert wary.settings()["state.level.limit"] == ["-inf", 90]
    try:
        wary.tune({"planner.caution": 2, "reward": "-depth"})
        raise AssertionError("a bad change was accepted")
    except Refused as refusal:
        assert refusal.status == 400 and wary.settings()["planner.caution"] == 1

    wary.tune({"planner.allow_unidentified": True})
    number = wary.load_model(sys.argv[2] + "/model.safetensors")
    assert [m.number for m in wary.models() if m.in_use] == [number]
    wary.use_model(1)
    assert wary.models()[0].in_use
