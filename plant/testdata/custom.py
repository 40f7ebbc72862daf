"""An environment that echoes its action, and prints in every way that it can."""

import os
import sys
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

print("imported")
LARGEST = np.finfo(np.float32).max
ACTIONS: dict[str, Any] = {
    "box": spaces.Box(-0.7, 0.7, (1, 2)),
    "unbounded": spaces.Box(-np.inf, np.inf, (1,)),
    "discrete": spaces.Discrete(3, start=-1),
    "multi": spaces.MultiDiscrete([2, 3], start=[0, -1]),
    "binary": spaces.MultiBinary(2),
    "text": spaces.Text(3),
}
OBSERVATIONS: dict[str, Any] = {
    "dict": spaces.Dict(
        {
            "sum": spaces.Box(-LARGEST, LARGEST, (1,)),
            "mode": spaces.Discrete(2),
            "age": spaces.Box(0, np.inf, (1,)),
        }
    ),
    "image": spaces.Box(0, 255, (8, 8, 3), np.uint8),
    "wide": spaces.Box(0, 1, (100_000,)),
}


class Echo(gymnasium.Env[Any, Any]):
    dt = 0.25

    def __init__(
        self,
        actions: str = "box",
        observations: str = "dict",
        gain: float = 1.0,
        healthy: tuple[float, float] = (0, 1.0),
        fault: str = "",
    ) -> None:
        assert [type(v) for v in (gain, *healthy)] == [float, int, float]
        assert sys.stdin.read() == ""
        self.action_space = ACTIONS[actions]
        self.observation_space = OBSERVATIONS[observations]
        self.gain, self.fault, self.age = gain, fault, 0

    def observe(self, total: float) -> dict[str, Any]:
        print('{"state": {}}')
        os.write(1, b"as C would\n")
        values = np.array([[total], [self.age]], np.float32)
        return {"sum": values[0], "mode": 1, "age": values[1]}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        self.age = 0
        return self.observe(0), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Any]:
        assert self.action_space.contains(action)
        if self.fault == "raise":
            raise RuntimeError("the simulation broke")
        self.age += 1
        total = np.nan if self.fault == "nan" else float(np.sum(action))
        return self.observe(total), self.gain, total < 0, False, {}


gymnasium.register("Echo-v0", entry_point="custom:Echo", max_episode_steps=2)
