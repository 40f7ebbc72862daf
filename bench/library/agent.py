"""Times three ways to control Pendulum-v1, by the environment's own clock."""

import json
import logging
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np
from wary_client import Agent

STEPS, REPEATS = 200, 10
SETTINGS = {  # short decisions and no refits, whose jitter would drown the difference
    "planner.kind": "icem",
    "planner.horizon": 10,
    "planner.population": 32,
    "learn.retrain_every": 0,
}


class Timed(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Writes the seeds, and each step's time and action, when it is closed."""

    def __init__(self) -> None:
        super().__init__(gymnasium.make("Pendulum-v1"))
        self.log: dict[str, list[Any]] = {"seeds": [], "times": [], "actions": []}

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.log["seeds"].append(seed)
        return self.env.reset(seed=seed)

    def step(self, action: Any) -> Any:
        self.log["times"].append(perf_counter())
        self.log["actions"].append(action.item())
        return self.env.step(action)

    def close(self) -> None:
        Path(os.environ["TIMED_LOG"]).write_text(json.dumps(self.log))


gymnasium.register("Timed-v0", lambda **_: Timed())


def command(_: list[int]) -> None:
    args = [os.environ["WARY_BINARY"], "run", "gym:agent:Timed-v0", "--episodes=1"]
    args += [f"--set={key}={value}" for key, value in SETTINGS.items()]
    subprocess.run(args, cwd=Path(__file__).parent, capture_output=True, check=True)


def run(_: list[int]) -> None:
    with gymnasium.make("Timed-v0") as env, Agent(env, set=SETTINGS) as agent:
        agent.run(1)


def act(seeds: list[int]) -> None:
    with gymnasium.make("Timed-v0") as env, Agent(env, set=SETTINGS) as agent:
        for seed in seeds:
            action = agent.act(env.reset(seed=seed)[0])
            while action is not None:
                seen, reward, _, truncated, _ = env.step(action)
                action = agent.act(seen, reward=reward, truncated=truncated)


def main(path: Path) -> None:
    logging.disable()
    os.environ["TIMED_LOG"] = str(path)
    logs: dict[str, list[Any]] = {}
    seeds: list[int] = []
    for way in (command, run, act) * REPEATS:
        way(seeds)
        log = json.loads(path.read_text())
        logs.setdefault(way.__name__, []).append(log)
        seeds = log["seeds"]
    results = {}
    for name, repeats in logs.items():
        # Each repeat does the same work at a step, so the least is the least disturbed.
        times = np.reshape([log["times"] for log in repeats], (REPEATS, 2, STEPS))
        ms = 1000 * np.diff(times).min(axis=0).mean(axis=1)  # base, then planned
        same = all(log["actions"] == logs["command"][0]["actions"] for log in repeats)
        results[name] = {"ms": ms.tolist(), "same": same}
    print(json.dumps(results))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder, "log.json"))
