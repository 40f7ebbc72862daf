"""Gymnasium's pendulum, with its own limit of 200 steps, inside further wrappers."""

from typing import Any

import gymnasium
import numpy as np


class Repeat(gymnasium.Wrapper[Any, Any, Any, Any]):
    def step(self, action: Any) -> Any:
        self.env.step(action)
        self.env.step(action)
        return self.env.step(action)


def make(skip: str = "") -> Any:
    env: Any = gymnasium.make("Pendulum-v1")
    env.unwrapped.dt = np.float32(0.05)
    if skip == "stock":
        return gymnasium.wrappers.MaxAndSkipObservation(env, skip=4)
    return Repeat(env) if skip else env


gymnasium.register("Wrapped-v0", entry_point=make)
