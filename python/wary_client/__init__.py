"""wary from Python. Only the arrays need NumPy.

An Agent or a Model runs in a private wary process:

with Agent(gymnasium.make("Pendulum-v1")) as agent:
    episodes = agent.run(3)

A Client talks to `wary serve`:

with Client("http://127.0.0.1:8080") as wary:
    while True:
        decision = wary.step({"T": read_sensor()}, setpoint={"target": 45})
        set_heater(decision.action["Q"])
        wait_for_next_period()
"""

from ._agent import Agent
from ._client import (
    Client,
    Decision,
    Estimate,
    Fault,
    KeptModel,
    Late,
    NoAction,
    Path,
    Plan,
    Refused,
    Score,
    Unreachable,
    WaryError,
)
from ._model import Forecast, Model
from ._process import InputError

__all__ = [
    "Agent",
    "Client",
    "Decision",
    "Estimate",
    "Fault",
    "Forecast",
    "InputError",
    "KeptModel",
    "Late",
    "Model",
    "NoAction",
    "Path",
    "Plan",
    "Refused",
    "Score",
    "Unreachable",
    "WaryError",
]
