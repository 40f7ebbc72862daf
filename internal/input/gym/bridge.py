"""Serves a Gymnasium environment over wary's plant protocol.

Two exchanges come before the protocol's own. The first makes the environment
and describes it, and the second names its variables.

wary_client.Agent runs this module too, on an environment of its caller's.
"""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

MAX_STATES = 512
MAX_VALUES = 256
HUGE = 1e15  # environments write "no bound" as their type's largest number


class Refusal(Exception):
    """The user asked for something that cannot be done."""


class Missing(Exception):
    """Something has to be installed."""


class Link:
    """The pipes to wary, moved out of reach of the environment and its C libraries."""

    def __init__(self) -> None:
        self.input: BinaryIO = os.fdopen(os.dup(0), "rb")
        self.output: BinaryIO = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def requests(self) -> Iterator[Any]:
        return map(json.loads, self.input)

    def send(self, reply: dict[str, Any]) -> None:
        self.output.write(json.dumps(reply).encode() + b"\n")
        self.output.flush()


def install(package: str, extra: str) -> Missing:
    return Missing(
        f"{package} is not installed for {sys.executable}; run "
        f'`{sys.executable} -m pip install "{extra}"`, '
        "or set WARY_PYTHON to a Python that has it"
    )


def untag(value: Any) -> Any:
    """Restores floats, which are tagged so that 1.0 does not arrive as an int."""
    if isinstance(value, list):
        return [untag(v) for v in value]
    if not isinstance(value, dict):
        return value
    if "__float__" in value:
        return float(value["__float__"])
    return {k: untag(v) for k, v in value.items()}


def make(name: str, kwargs: dict[str, Any]) -> Any:
    try:
        import gymnasium
    except ModuleNotFoundError as e:
        raise install(e.name or "gymnasium", "gymnasium") from e

    if name.count(":") > 1 or name.startswith((":", ".")):
        raise Refusal("an ID looks like Pendulum-v1 or module:Env-v0")
    if ".py:" in name:
        raise Refusal("name the module without .py, as in gym:tank:Tank-v0")
    sys.path.insert(0, os.getcwd())
    try:
        return gymnasium.make(name, **kwargs)
    except (gymnasium.error.DependencyNotInstalled, ModuleNotFoundError) as e:
        cause = e.__cause__ if isinstance(e.__cause__, ImportError) else e
        module = str(getattr(cause, "name", None))
        if ":" in name and name.replace(":", ".").startswith(module + "."):
            raise Refusal(
                f"there is no module {module} in {os.getcwd()} or on Python's path"
            ) from e
        if module in ("mujoco", "imageio", "glfw"):
            raise install(module, "gymnasium[mujoco]") from e
        raise Missing(f"{e} (using {sys.executable})") from e
    except gymnasium.error.NameNotFound as e:
        hint = "" if ":" in name else " For your own, write gym:MODULE:ID."
        raise Refusal(f"{e}{hint}") from e
    except gymnasium.error.Error as e:
        raise Refusal(str(e)) from e
    except TypeError as e:
        if "argument" in str(e):
            raise Refusal(f"check plant.kwargs: {e}") from e
        raise


def bounds(box: Any) -> list[dict[str, Any]]:
    def end(value: Any) -> float | None:
        # By way of text, so that float32's 0.4 is 0.4.
        v = float(str(value + 0 if value.dtype.kind == "b" else value))
        return v if abs(v) < HUGE else None

    return [
        {"low": end(a), "high": end(b)} for a, b in zip(box.low.flat, box.high.flat)
    ]


def describe_states(space: Any, key: str = "") -> list[dict[str, Any]]:
    """Lists the bounds and the Dict key of each number in a flattened observation."""
    from gymnasium import spaces

    if isinstance(space, spaces.Dict):
        return [s for k, part in space.items() for s in describe_states(part, str(k))]
    if isinstance(space, spaces.Tuple):
        return [s for part in space for s in describe_states(part, key)]
    if not isinstance(
        space, (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
    ):
        raise Refusal(f"it observes a {type(space).__name__}; wary needs a Box or Dict")
    if space.dtype == "uint8" and len(space.shape or ()) > 1:
        raise Refusal(
            f"it observes an image of shape {space.shape}; wary models states, "
            "so wrap it to observe positions and velocities"
        )
    check_size(spaces.flatdim(space))
    return [{**b, "key": key} for b in bounds(spaces.flatten_space(space))]


def check_size(states: int) -> None:
    if states > MAX_STATES:
        raise Refusal(
            f"it observes {states} numbers, and wary models at most {MAX_STATES}; "
            "wrap it to observe fewer"
        )


def describe_actions(space: Any) -> list[dict[str, Any]]:
    from gymnasium import spaces

    if isinstance(space, spaces.Box) and space.low.dtype.kind == "f":
        return bounds(space)
    if isinstance(space, spaces.Box):
        ends = [(int(a), int(b) + 1) for a, b in zip(space.low.flat, space.high.flat)]
    elif isinstance(space, spaces.Discrete):
        ends = [(int(space.start), int(space.start) + int(space.n))]
    elif isinstance(space, spaces.MultiDiscrete):
        pairs = zip(space.start.flat, space.nvec.flat)
        ends = [(int(start), int(start) + int(n)) for start, n in pairs]
    elif isinstance(space, spaces.MultiBinary):
        ends = [(0, 2)] * math.prod(space.shape)
    else:
        raise Refusal(
            f"its actions are a {type(space).__name__}; "
            "wary needs a Box, Discrete, MultiDiscrete or MultiBinary"
        )
    if any(stop - start > MAX_VALUES for start, stop in ends):
        raise Refusal(f"one of its actions has more than {MAX_VALUES} values")
    return [{"values": list(range(start, stop))} for start, stop in ends]


def describe(env: Any) -> dict[str, Any]:
    states = describe_states(env.observation_space)
    check_size(len(states))
    return {"states": states, "actions": describe_actions(env.action_space)}


def layers(env: Any) -> list[Any]:
    """Lists the wrappers from the outermost in, and then the environment itself."""
    from gymnasium import Wrapper

    return [env, *layers(env.env)] if isinstance(env, Wrapper) else [env]


def may_skip_frames(env: Any) -> bool:
    from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

    plain = (OrderEnforcing, PassiveEnvChecker, TimeLimit)
    return any(type(wrapper) not in plain for wrapper in layers(env)[:-1])


def count_frames(env: Any) -> list[int]:
    """Takes one step, and counts those of each layer. It spoils the environment."""
    counts = [0] * len(layers(env))

    def watch(i: int, layer: Any) -> None:
        step = layer.step

        def counted(action: Any) -> Any:
            counts[i] += 1
            return step(action)

        layer.step = counted

    env.reset(seed=0)
    for i, layer in enumerate(layers(env)):
        watch(i, layer)
    env.action_space.seed(0)
    env.step(env.action_space.sample())
    return [max(n, 1) for n in counts]


def period(env: Any, frames: list[int]) -> float:
    """Returns the seconds of a step, from the outermost layer that has a dt, or 0."""
    import numpy as np

    for layer, n in zip(layers(env), frames):
        dt = getattr(layer, "dt", None)
        if isinstance(dt, (int, float, np.number, np.ndarray)) and np.size(dt) == 1:
            # By way of text, so that float32's 0.02 is 0.02, and 3 of them 0.06.
            seconds = float(f"{n * float(str(np.ravel(dt)[0] * 1)):.15g}")
            return seconds if 0 < seconds < HUGE else 0
    return 0


def limit_episodes(env: Any, frames: list[int], steps: int) -> int:
    """Returns an episode's length, or 0. Given steps override each inner TimeLimit."""
    from gymnasium.wrappers import TimeLimit

    lengths = []
    for layer, n in zip(layers(env), frames):
        if isinstance(layer, TimeLimit):
            if steps and layer is not env:
                layer._max_episode_steps = sys.maxsize  # the outermost one decides
            lengths.append(-(-int(layer._max_episode_steps) // n))
    return min(lengths, default=0)


def describe_borrowed(env: Any) -> dict[str, Any]:
    """Describes an environment that may not be spoiled, so frames go uncounted."""
    from gymnasium.vector import VectorEnv

    if isinstance(env, VectorEnv):
        raise Refusal("it is a vector of environments, and an agent controls one")
    frames = [1] * len(layers(env))
    return {
        **describe(env),
        "step": 0 if may_skip_frames(env) else period(env, frames),
        "episode_steps": limit_episodes(env, frames, 0),
    }


class Plant:
    """An environment whose variables have names."""

    def __init__(self, env: Any, states: list[str], actions: list[str]) -> None:
        self.env, self.states, self.actions = env, states, actions
        self.observed, self.space = env.observation_space, env.action_space

    def state(self, observation: Any) -> dict[str, float]:
        import numpy as np
        from gymnasium.spaces import flatten

        values = np.asarray(flatten(self.observed, observation), float).tolist()
        if len(values) != len(self.states):
            raise ValueError(
                f"{len(values)} numbers do not fit the space {self.observed}"
            )
        return dict(zip(self.states, values))

    def action(self, named: dict[str, float]) -> Any:
        import numpy as np
        from gymnasium.spaces import Discrete

        action = np.array([named[a] for a in self.actions], self.space.dtype)
        if isinstance(self.space, Discrete):
            return int(action[0])
        return action.reshape(self.space.shape)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        import numpy as np

        if request["op"] == "reset":
            observation, _ = self.env.reset(seed=request["seed"])
            return {"state": self.state(observation)}
        action = self.action(request["action"])
        observation, reward, terminated, truncated, _ = self.env.step(action)
        return {
            "state": self.state(observation),
            "reward": float(np.asarray(reward).item()),
            "terminated": bool(terminated),
            "truncated": bool(truncated),
        }


def serve(env: Any, link: Link) -> None:
    plant = None
    for request in link.requests():
        if plant is None:
            plant = Plant(env, request["states"], request["actions"])
            link.send({})
        else:
            link.send(plant.answer(request))


def main() -> None:
    link = Link()
    link.send({})  # until now, a request would have gone to sys.stdin's buffer
    env = None
    try:
        request = next(link.requests())
        name, kwargs = request["id"], request["kwargs"]
        env = make(name, untag(kwargs))
        description = describe(env)
        frames = [1] * len(layers(env))
        if may_skip_frames(env):
            frames = count_frames(env)
            env.close()
            env = make(name, untag(kwargs))
        description["step"] = period(env, frames)
        description["episode_steps"] = limit_episodes(env, frames, request["steps"])
        link.send(description)
        serve(env, link)
    except Refusal as e:
        link.send({"refusal": str(e)})
    except Missing as e:
        link.send({"missing": str(e)})
    finally:
        if env is not None:
            env.close()


if __name__ == "__main__":
    main()
