"""Steps an agent from your own loop, and then questions the model that it learned.

The plant is a simulated tank, which drains faster when it is fuller.
"""

import math

from wary_client import Agent

PROBLEM = {
    "reward": "-(next.level - target)^2 - 0.1*(pump - prev.pump)^2",
    "state": [{"name": "level"}],
    "action": [{"name": "pump", "range": [0, 1]}],
    "setpoint": [{"name": "target", "value": 2}],
    "model": {"history": 1},  # the level is the whole state
    "learn": {"base": "random", "base_steps": 60},
}


def tank(level: float, pump: float) -> float:
    return max(level + 0.5 * pump - 0.2 * math.sqrt(level), 0)


level = 1.0
with Agent(PROBLEM, seed=1) as agent:
    for step in range(120):
        target = 2 if step < 90 else 1.5
        decision = agent.step({"level": level}, setpoint={"target": target})
        level = tank(level, decision.action["pump"])
        print(f"{step:3}  {decision.source:7}  level {level:.2f}")
    model = agent.model()

assert model is not None
with model:
    ahead = model.forecast(state=[level], action=[0.7] * 5)
low, high = ahead.low[-1, 0], ahead.high[-1, 0]
print(f"five steps at 0.7 would bring it to between {low:.2f} and {high:.2f}")
