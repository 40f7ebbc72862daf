"""Times three ways to control Pendulum-v1, and compares their transitions."""

import csv
import json
import logging
import subprocess
import sys
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import gymnasium
from wary_client import Agent

NAME, STEPS, EPISODES = "Pendulum-v1", 200, 5
SETTINGS = {"learn.retrain_every": 0}  # refits would drown the difference
binary, scratch = sys.argv[1:]
seeds: list[int] = []


class Seeds(gymnasium.Wrapper[Any, Any, Any, Any]):
    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        seeds.append(seed or 0)
        return self.env.reset(seed=seed)


def durations(episodes: list[dict[str, Any]]) -> list[float]:
    ends = [e["seconds"] for e in episodes]
    return [b - a for a, b in zip(ends[1:], ends[2:])]  # after the fit


def command(out: str) -> list[float]:
    args = [binary, "run", f"gym:{NAME}", f"--episodes={EPISODES}", f"--out={out}"]
    args += ["--json", *(f"--set={k}={v}" for k, v in SETTINGS.items())]
    printed = subprocess.run(args, capture_output=True, check=True).stdout
    return durations([json.loads(line) for line in printed.splitlines()])


def run(out: str) -> list[float]:
    seeds.clear()
    with Agent(Seeds(gymnasium.make(NAME)), set=SETTINGS, out=out) as agent:
        return durations(agent.run(EPISODES))


def act(out: str) -> list[float]:
    env, episodes = gymnasium.make(NAME), []
    with Agent(env, set=SETTINGS, out=out) as agent:
        for seed in seeds:
            action = agent.act(env.reset(seed=seed)[0])
            while action is not None:
                seen, reward, _, truncated, _ = env.step(action)
                action = agent.act(seen, reward=reward, truncated=truncated)
            episodes.append({"seconds": perf_counter()})
    return durations(episodes)


def actions(out: str) -> list[str]:
    with Path(out, "transitions.csv").open() as file:
        return [row["a0"] for row in csv.DictReader(file)]


logging.disable()
seconds: dict[str, list[float]] = {}
for repeat in range(3):
    for way in (command, run, act):
        seconds.setdefault(way.__name__, []).extend(
            way(f"{scratch}/{way.__name__}{repeat}")
        )
want = actions(f"{scratch}/command0")
results = {
    name: {
        "ms": 1000 * median(s) / STEPS,
        "same": actions(f"{scratch}/{name}0") == want,
    }
    for name, s in seconds.items()
}
print(json.dumps(results))
