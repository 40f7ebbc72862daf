"""An agent in a private wary process."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from math import isnan
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

from ._client import Decision, NoAction, _decision
from ._model import Model, model_file
from ._problem import Problem, arguments
from ._process import InputError, Process


class Agent:
    """Learns to control one plant. Use it in a `with` block, or close it.

    `problem` is a built-in task, "gym:ID", a problem file's path or text, or a
    dict with the file's keys. A Gymnasium environment may take its place, or come
    beside it as `env`, and stays yours to close. `set` changes settings, as in
    {"planner.horizon": 30}. The rest are as the flags of `wary run`.
    """

    def __init__(
        self,
        problem: Problem | Any,
        env: Any = None,
        *,
        seed: int = 0,
        workers: int = 0,
        set: Mapping[str, Any] | None = None,
        model: Model | str | os.PathLike[str] | None = None,
        out: str | os.PathLike[str] | None = None,
        resume: bool = False,
    ) -> None:
        if env is None and hasattr(problem, "observation_space"):
            problem, env = f"gym:{_name(problem)}", problem
        if env is not None:
            set = {"plant.gym": _name(env), **(set or {})}
        options = arguments(problem, set)
        options.update(seed=seed, workers=workers, resume=resume)
        options["out"] = out and os.fspath(out)
        self._process, self._plant, self._workers = Process(), None, workers
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            if env is not None:
                bridge = ModuleType("bridge")
                code = compile(self._process.call("bridge"), "bridge.py", "exec")
                exec(code, vars(bridge))  # noqa: S102 (wary's own, as `wary run` uses)
                try:
                    options["environment"] = bridge.describe_borrowed(env)
                except bridge.Refusal as refusal:
                    raise InputError(f"{_name(env)}: {refusal}") from None
            with model_file(model) as path:
                opened = self._process.call("open", {**options, "path": path})
            on_failure.pop_all()
        self.states: list[str] = opened["states"]
        self.actions: list[str] = opened["actions"]
        self.disturbances: list[str] = opened["disturbances"] or []
        if env is not None:
            self._plant = bridge.Plant(env, self.states, self.actions)
        self._seq: int = opened["seq"] or 0
        self._in_doubt = opened["seq"] is not None  # the last action may not have come

    def step(self, state: Mapping[str, Any] | Any, **fields: Any) -> Decision:
        """Report this period's state, and return the decision.

        The state is by name, or a sequence in the problem's order, or what `env`
        observes. The keywords are those of `Client.step`, such as `setpoint`,
        `reward` and `terminated`. If the episode has ended, there is no action.
        """
        given = {key: value for key, value in fields.items() if value is not None}
        given["state"] = self._named(state)
        # A skipped number tells wary to infer no transition across a failed step.
        self._seq += 2 if self._in_doubt and "applied" not in given else 1
        self._in_doubt = True
        reply = self._process.call("step", {"seq": self._seq, **given})
        self._in_doubt = False
        return _decision(reply)

    def act(self, state: Mapping[str, Any] | Any, **fields: Any) -> Any:
        """Call `step`, and return the action alone, or None if the episode has ended.

        It is as `env` takes it or, with no environment, a NumPy array.
        """
        import numpy as np

        decision = self.step(state, **fields)
        if decision.ended:
            return None
        if decision.advisory:
            raise NoAction(0, f"{decision.advisory} must not be applied; use step")
        if self._plant:
            return self._plant.action(decision.action)
        return np.array([decision.action[name] for name in self.actions])

    def run(self, episodes: int = 5) -> list[dict[str, Any]]:
        """Control `env`, or the problem's plant, for so many more planned episodes.

        It returns them, after any of the base policy, as `wary run --json` does.
        """
        answer = self._plant and self._plant.answer
        self._in_doubt = True
        return list(self._process.call("run", {"episodes": episodes}, answer))

    def progress(self) -> dict[str, Any]:
        """Return the counts of steps and fits, and whether there is a model."""
        return dict(self._process.call("progress"))

    def model(self) -> Model | None:
        """Return a copy of the model in use, or None before the first fit."""
        if not self.progress()["model"]:
            return None
        with TemporaryDirectory() as folder:
            path = os.path.join(folder, "model.safetensors")
            self._process.call("save", {"path": path})
            return Model(path, workers=self._workers)

    def set_model(self, model: Model | str | os.PathLike[str]) -> None:
        """Plan on another model from the next step. Refits go on from it."""
        with model_file(model) as path:
            self._process.call("set_model", {"path": path})

    def close(self) -> None:
        """End the process. The run's folder, if there is one, is complete."""
        self._process.close()

    def __enter__(self) -> Agent:  # noqa: PYI034 (Self needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _named(self, state: Any) -> dict[str, Any]:
        """Return a state by name, with None in place of NaN."""
        by_name = hasattr(state, "keys")  # a pandas Series too
        if self._plant and not (by_name and sorted(state) == sorted(self.states)):
            try:
                state = self._plant.state(state)
            except ValueError as cause:
                raise InputError(str(cause)) from None
        elif not by_name:
            values = list(state) if isinstance(state, Iterable) else [state]
            if len(values) != len(self.states):
                raise InputError(
                    f"the state has {len(values)} values, "
                    f"and the problem has {', '.join(self.states)}"
                )
            state = dict(zip(self.states, values))
        return {name: _reading(value) for name, value in state.items()}


def _reading(value: Any) -> Any:
    value = value.item() if getattr(value, "size", 0) == 1 else value
    return None if isinstance(value, float) and isnan(value) else value


def _name(env: Any) -> str:
    spec = getattr(env, "spec", None)
    return str(spec.id if spec else type(getattr(env, "unwrapped", env)).__name__)
