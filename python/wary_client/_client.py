"""The HTTP client, and the decisions and errors that it shares with the Agent."""

from __future__ import annotations

import json
import os
import socket
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from math import inf
from threading import Timer
from time import monotonic, sleep
from typing import Any, Literal
from urllib.parse import urlsplit

Rows = Iterable[Iterable[float]]
Columns = Mapping[str, Iterable[float]]


class WaryError(Exception):
    """A call gave no action: the caller must keep the plant safe for this period."""


class Unreachable(WaryError):
    """No reply came, even after retries, or none before the deadline."""


class Refused(WaryError):
    """The server answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} (HTTP {self.status})" if self.status else self.message


class NoAction(Refused):
    """The observation is recorded, but there is no model, base policy or fallback."""


@dataclass(frozen=True)
class Late:
    """A result for an earlier moment. Give its age in steps, or its time."""

    value: float
    age: int | None = None
    time: float | None = None  # on the clock of the step's own `time`


@dataclass(frozen=True)
class Estimate:
    """What the model takes a state to be, where it has no exact reading."""

    value: float
    deviation: float


@dataclass(frozen=True)
class Fault:
    """Something wrong with a variable's readings, or with the model of a state."""

    variable: str
    kind: str  # impossible, implausible, frozen, silent, drift or mismatch
    message: str
    step: int  # of the episode, at which it was found
    cleared: int | None  # the step at which it ended


@dataclass(frozen=True)
class Path:
    """A state after each planned step: the members' mean, and the 90% band."""

    mean: list[float]
    low: list[float]
    high: list[float]


@dataclass(frozen=True)
class Plan:
    """Each action from this step to the horizon, and what the model expects."""

    action: dict[str, list[float]]
    state: dict[str, Path]


@dataclass(frozen=True)
class Decision:
    """The answer to an observation."""

    action: dict[str, float]
    source: Literal["base", "planner", "fallback", "none"]
    expected_return: float | None  # None if no plan was made
    novelty: float | None
    reason: str | None  # why the fallback acts, or nothing does
    excess: dict[str, float]  # the limits and constraints that are passed, and how far
    ended: bool  # the next observation starts another episode
    faults: list[Fault] = field(default_factory=list)  # what is wrong now
    cleared: list[Fault] = field(default_factory=list)  # what has just come right
    tied: bool = False  # every plan that was tried did equally well
    plan: Plan | None = None  # if it was asked for, and one was made
    estimate: dict[str, Estimate] = field(default_factory=dict)
    advisory: list[str] = field(default_factory=list)  # actions not to be applied

    @property
    def commands(self) -> dict[str, float]:
        """The actions to apply: all but the advisory ones."""
        return {k: v for k, v in self.action.items() if k not in self.advisory}


@dataclass(frozen=True)
class Score:
    """How forecasts of a state came true, in its own units."""

    state: str
    ahead: int  # steps
    count: int
    rmse: float
    bias: float  # the mean of the forecast less the reading
    unchanged: float  # the RMSE of taking the state to stay as it was


@dataclass(frozen=True)
class KeptModel:
    """A model that the server can go back to."""

    number: int
    time: str  # as in RFC 3339
    origin: str  # start, equations, refit or loaded
    step: int  # transitions of the run at that time
    rows: int  # that it was fitted on
    in_use: bool
    proposed: bool  # it awaits approval
    finding: str | None  # why wary will not plan on it
    scores: list[Score]  # for each state, over all the steps of its forecasts


class Client:
    """One plant's connection to its controller. Use it from one thread.

    The client numbers its steps, so a retry records nothing twice, and a step
    that fails makes no false transition. The token is WARY_TOKEN by default.
    The timeout, in seconds, applies to each try, and the deadline to a whole
    call. By default the deadline leaves each try its timeout.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8080",
        *,
        token: str | None = None,
        timeout: float = 10.0,
        retries: int = 3,
        deadline: float | None = None,
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"{url!r} is not a URL such as http://127.0.0.1:8080")
        connection = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._connection = connection(parts.netloc)
        self._url, self._prefix = url, parts.path.rstrip("/")
        self._headers = {"Content-Type": "application/json"}
        if token := token or os.environ.get("WARY_TOKEN"):
            self._headers["Authorization"] = f"Bearer {token.strip()}"
        self._timeout, self._retries = timeout, retries
        self._deadline = timeout * (retries + 1) if deadline is None else deadline
        self._seq: int | None = None  # of the last step
        self._in_doubt = False  # the server may have given an action that never came

    def step(
        self,
        state: Mapping[str, float | Late | None],
        *,
        disturbance: Mapping[str, float | Iterable[float]] | None = None,
        setpoint: Mapping[str, float | Iterable[float]] | None = None,
        table: Mapping[str, Rows | Columns] | None = None,
        applied: Mapping[str, float] | None = None,
        reward: float | None = None,
        time: float | None = None,
        first: bool = False,
        terminated: bool = False,
        truncated: bool = False,
        plan: bool = False,
        learn: bool = True,
        permit: bool = True,
    ) -> Decision:
        """Report this period's measurement, and return the action to apply.

        Call it once a period. Give `applied` whenever the plant did anything but
        the last action, and `time`, in seconds, if a period can go by uncalled.
        A `table`, such as a new path, stands until another is sent; after an
        error, send it again. A state that is measured sometimes may be None, or Late.
        `learn=False` keeps the step that led here out of training, and `permit=False`
        makes every action advisory.
        """
        end = monotonic() + self._deadline
        fields = {
            "time": time,
            "state": state,
            "disturbance": disturbance,
            "setpoint": setpoint,
            "table": table,
            "applied": applied,
            "reward": reward,
            "first": bool(first),
            "terminated": bool(terminated),
            "truncated": bool(truncated),
            "plan": True if plan else None,  # an older server does not know the key
            "learn": None if learn else False,
            "permit": None if permit else False,
        }
        given = {key: value for key, value in fields.items() if value is not None}
        status, reply = self._post(given, end)
        if status == 409:  # another client has stepped: number on from its seq
            self._seq = None
            status, reply = self._post(given, end)
        if status != 200:
            refusal = NoAction if status == 503 else Refused
            raise refusal(status, reply.get("error", "no reason given"))
        self._in_doubt = False
        return _decision(reply)

    def health(self) -> dict[str, Any]:
        """Return the server's status, last seq and counts of steps and fits."""
        return self._health(monotonic() + self._deadline)

    def modes(self) -> dict[str, str]:
        """Return each action's mode."""
        return dict(self._operate("GET", "/v1/mode")["actions"])

    def set_mode(self, mode: Literal["advise", "auto"], *actions: str) -> None:
        """Put the named actions in a mode, or all of them."""
        named = {"actions": actions} if actions else {}
        self._operate("PUT", "/v1/mode", {"mode": mode, **named})

    def settings(self) -> dict[str, Any]:
        """Return the settings that can be tuned, by the keys of `--set`."""
        return self._operate("GET", "/v1/settings")

    def tune(self, settings: Mapping[str, Any]) -> None:
        """Change all of the settings, or none. None unsets one."""
        self._operate("PATCH", "/v1/settings", _spelled(settings))

    def models(self) -> list[KeptModel]:
        """List the kept models, oldest first."""
        return [_kept(m) for m in self._operate("GET", "/v1/models")["models"]]

    def forecasts(self) -> list[Score]:
        """Say how the forecasts of the models in use have lately come true."""
        return [_score(s) for s in self._operate("GET", "/v1/models")["forecasts"]]

    def use_model(self, number: int) -> None:
        """Go back to a kept model, or approve a refit."""
        self._operate("POST", f"/v1/models/{int(number)}/use")

    def load_model(self, path: str | os.PathLike[str]) -> int:
        """Send a model's file to plan on, and return the number that it was given."""
        with open(path, "rb") as file:
            reply = self._operate("POST", "/v1/models", file.read())
        return max(int(m["number"]) for m in reply["models"] if m["origin"] == "loaded")

    def set_learning(self, learning: Literal["on", "approve", "frozen"]) -> None:
        """Use refits, hold them for approval, or make none."""
        self._operate("PUT", "/v1/learning", {"learning": learning})

    def exclude(
        self,
        *,
        rows: tuple[int, int] | None = None,
        seq: tuple[int, int] | None = None,
        time: tuple[float, float] | None = None,
    ) -> int:
        """Keep a stretch out of training, and count the transitions that it held."""
        ends = {"rows": rows, "seq": seq, "time": time}
        given = {key: value for key, value in ends.items() if value is not None}
        return int(self._operate("POST", "/v1/exclusions", given)["transitions"])

    def close(self) -> None:
        """Close the connection. A later call opens another."""
        self._connection.close()

    def __enter__(self) -> Client:  # noqa: PYI034 (Self needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _operate(self, method: str, path: str, body: Any = None) -> dict[str, Any]:
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body, default=_plain).encode()
        status, reply = self._request(method, path, body, monotonic() + self._deadline)
        if status != 200:
            raise Refused(status, reply.get("error", "no reason given"))
        return reply

    def _health(self, end: float) -> dict[str, Any]:
        status, reply = self._request("GET", "/healthz", None, end)
        if "status" not in reply:
            raise Refused(status, reply.get("error", "no reason given"))
        return reply

    def _post(self, fields: dict[str, Any], end: float) -> tuple[int, dict[str, Any]]:
        """Number a step, skipping one wherever the server must infer no transition."""
        if self._seq is None:
            last = self._health(end).get("seq")
            self._seq = 0 if last is None else int(last) + 2
        else:
            self._seq += 2 if self._in_doubt and "applied" not in fields else 1
        self._in_doubt = True
        body = json.dumps({"seq": self._seq, **fields}, default=_plain).encode()
        return self._request("POST", "/v1/step", body, end)

    def _request(
        self, method: str, path: str, body: bytes | None, end: float
    ) -> tuple[int, dict[str, Any]]:
        tries = 0
        while True:
            try:
                status, text = self._exchange(method, path, body, end)
                break
            except BaseException as error:
                self.close()  # on Ctrl-C too, or a late reply would answer the next call
                if not isinstance(error, (OSError, HTTPException)):
                    raise
                pause = 0.05 * tries  # none if an idle connection had merely closed
                if monotonic() + pause >= end:
                    why = f"no reply from {self._url} within {self._deadline:g} s"
                    raise Unreachable(why) from error
                if tries >= self._retries:
                    raise Unreachable(f"no reply from {self._url}: {error}") from error
                sleep(pause)
                tries += 1
        try:
            reply = json.loads(text)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise Refused(status, f"the reply is not wary's: {text[:200]!r}")
        return status, reply

    def _exchange(
        self, method: str, path: str, body: bytes | None, end: float
    ) -> tuple[int, bytes]:
        """Make one try, which is over by the time `end`."""
        connection = self._connection
        connection.timeout = min(self._timeout, end - monotonic())
        if connection.timeout <= 0:
            raise TimeoutError
        if connection.sock is None:
            connection.connect()
        connection.sock.settimeout(connection.timeout)
        # A socket's timeout starts over at each byte, so it cannot keep a deadline.
        alarm = Timer(end - monotonic(), _hang_up, [connection.sock])
        alarm.start()
        try:
            connection.request(method, self._prefix + path, body, self._headers)
            response = connection.getresponse()
            text = response.read()
        finally:
            alarm.cancel()
        if monotonic() >= end:  # the reply may have been cut short
            raise TimeoutError
        return response.status, text


def _decision(reply: dict[str, Any]) -> Decision:
    return Decision(
        action={name: float(v) for name, v in reply["action"].items()},
        source=reply["source"],
        expected_return=reply["expected_return"],
        novelty=reply["novelty"],
        reason=reply.get("reason"),
        excess=reply.get("excess", {}),
        ended=reply.get("ended", False),
        faults=[_fault(f) for f in reply.get("faults", [])],
        cleared=[_fault(f) for f in reply.get("cleared", [])],
        advisory=reply.get("advisory", []),
        tied=reply.get("tied", False),
        plan=_plan(reply["plan"]) if "plan" in reply else None,
        estimate={
            name: Estimate(e["value"], e["deviation"])
            for name, e in reply.get("estimate", {}).items()
        },
    )


def _fault(f: dict[str, Any]) -> Fault:
    return Fault(f["variable"], f["kind"], f["message"], f["step"], f.get("cleared"))


def _score(s: dict[str, Any]) -> Score:
    return Score(**{name: s[name] for name in Score.__annotations__})


def _kept(m: dict[str, Any]) -> KeptModel:
    m = {"finding": None, **m, "scores": [_score(s) for s in m.get("scores", [])]}
    return KeptModel(**{name: m[name] for name in KeptModel.__annotations__})


def _spelled(value: Any) -> Any:
    """Spell out the infinities, which JSON lacks."""
    if isinstance(value, Mapping):
        return {key: _spelled(v) for key, v in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_spelled(v) for v in value]
    return str(float(value)) if value in (inf, -inf) else value


def _plan(p: dict[str, Any]) -> Plan:
    paths = {k: Path(v["mean"], v["low"], v["high"]) for k, v in p["state"].items()}
    return Plan(p["action"], paths)


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):  # it has been closed already
        connection.shutdown(socket.SHUT_RDWR)


def _plain(value: Any) -> object:
    """Convert what json does not know, such as NumPy's numbers and arrays."""
    if isinstance(value, Late):
        return {key: v for key, v in vars(value).items() if v is not None}
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else float(value)
