"""A model in a private wary process."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ._logs import write_logs
from ._problem import Problem, arguments
from ._process import InputError, Process

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Forecast:
    """The states over some steps. Each array but the last is [step, state]."""

    mean: NDArray[np.float64]
    low: NDArray[np.float64]  # the ends of the calibrated 90% band
    high: NDArray[np.float64]
    aleatoric: NDArray[np.float64]  # the variance due to the plant's noise
    epistemic: NDArray[np.float64]  # the variance of the members' paths
    members: NDArray[np.float64]  # [member, step, state]: each path without noise


class Model:
    """A fitted ensemble: from a file, `Model.fit` or `Agent.model`.

    Its methods take as `data` any of these, or a list of them for several logs:

    - a log's path, a pandas DataFrame or a dict of columns, read as the command
      reads a log. A named index, or one of times, is a column;
    - an array [row, variable] of the states, actions and disturbances, a step apart.

    `start` and `stop` count each log's rows from 0.
    """

    states: list[str]
    actions: list[str]
    disturbances: list[str]
    history: int  # rows that a prediction reads
    members: int
    finding: str  # what the training data left open, if anything

    def __init__(self, path: str | os.PathLike[str], *, workers: int = 0) -> None:
        self._process = Process()
        self._adopt("load", {"path": os.fspath(path), "workers": workers})

    @classmethod
    def fit(
        cls,
        problem: Problem,
        data: Any,
        *,
        start: int = 0,
        stop: int | None = None,
        seed: int = 0,
        workers: int = 0,
        set: Mapping[str, Any] | None = None,
    ) -> Model:
        """Train an ensemble, as `wary fit` does. The problem is as for an Agent."""
        options = {**arguments(problem, set), "workers": workers}
        model = cls.__new__(cls)
        model._process = Process()
        model._adopt("prepare", options)
        with model._logs(data) as logs:
            model._adopt("fit", {**logs, "start": start, "stop": stop, "seed": seed})
        return model

    def evaluate(
        self,
        data: Any,
        *,
        start: int = 0,
        stop: int | None = None,
        horizons: Sequence[int] | None = None,
    ) -> dict[str, Any]:
        """Score the model, and return what `wary eval --json` prints."""
        with self._logs(data) as logs:
            options = {**logs, "start": start, "stop": stop, "horizons": horizons}
            return dict(self._process.call("evaluate", options))

    def predict(self, data: Any, start: int, steps: int = 20) -> Forecast:
        """Forecast a log from the row `start`, under its actions and disturbances."""
        with self._logs(data) as logs:
            options = {**logs, "start": start, "steps": steps}
            return _forecast(self._process.call("predict", options))

    def forecast(
        self, state: ArrayLike, action: ArrayLike, disturbance: ArrayLike | None = None
    ) -> Forecast:
        """Forecast what some actions would do.

        Each argument is [row, variable], and all start at the same row. `state`
        holds the past, up to now: give `history` rows if you have them. The others
        run on into the future. The first step is the state after now.
        """
        options = {
            "state": _rows("state", state, self.states),
            "action": _rows("action", action, self.actions),
        }
        if disturbance is not None:
            options["disturbance"] = _rows(
                "disturbance", disturbance, self.disturbances
            )
        elif self.disturbances:
            raise InputError(f"give disturbance, for {', '.join(self.disturbances)}")
        return _forecast(self._process.call("forecast", options))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model's file, which holds a sample of the training rows."""
        if os.fspath(path).lower().endswith(".onnx"):
            raise InputError("save writes safetensors; for ONNX, call export")
        self._process.call("save", {"path": os.path.abspath(path)})

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write one step of the model as ONNX, as `wary export` does."""
        self._process.call("export", {"path": os.path.abspath(path)})

    def close(self) -> None:
        """End the process now, and not when the model is collected."""
        self._process.close()

    def __enter__(self) -> Model:  # noqa: PYI034 (Self needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _adopt(self, operation: str, options: dict[str, Any]) -> None:
        try:
            d = self._process.call(operation, options)
        except BaseException:
            self.close()
            raise
        self.states, self.actions = d["states"], d["actions"]
        self.disturbances, self._decimal = d["disturbances"] or [], d["decimal"] or "."
        self.history, self.members = d["history"], d["members"]
        self.finding, self._timed = d["finding"], d["timed"]

    @contextmanager
    def _logs(self, data: Any) -> Iterator[dict[str, Any]]:
        names = self.states + self.actions + self.disturbances
        with TemporaryDirectory() as folder:
            self._process.scratch = folder
            paths, bare = write_logs(folder, data, names, self._decimal, self._timed)
            yield {"logs": paths, "bare": bare}


@contextmanager
def model_file(model: Model | str | os.PathLike[str] | None) -> Iterator[str | None]:
    """Give the path of a model for a while."""
    if not isinstance(model, Model):
        yield None if model is None else os.path.abspath(model)
        return
    with TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.safetensors")
        model.save(path)
        yield path


def _rows(what: str, values: Any, names: list[str]) -> Any:
    """Return [row][variable], with None in place of what is not a finite number."""
    import numpy as np

    if hasattr(values, "keys") and all(name in values for name in names):
        values = np.column_stack([values[name] for name in names])
    rows = np.asarray(values, float)
    if rows.ndim < 2:  # one variable's rows, or one row
        rows = rows.reshape((-1, 1) if len(names) == 1 else (1, -1))
    if rows.ndim != 2 or rows.shape[1] != len(names):
        raise InputError(
            f"{what} has the shape {np.shape(values)}; "
            f"give rows with a column for each of {names}"
        )
    return np.where(np.isfinite(rows), rows.astype(object), np.array(None)).tolist()


def _forecast(reply: dict[str, Any]) -> Forecast:
    import numpy as np

    return Forecast(**{key.lower(): np.array(v, float) for key, v in reply.items()})
