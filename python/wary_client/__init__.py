"""A client for `wary serve`, which needs only the standard library.

with Client("http://127.0.0.1:8080") as wary:
    while True:
        decision = wary.step({"T": read_sensor()}, setpoint={"target": 45})
        set_heater(decision.action["Q"])
        wait_for_next_period()
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from time import sleep
from typing import Any, Literal
from urllib.parse import urlsplit

__all__ = ["Client", "Decision", "NoAction", "Refused", "Unreachable", "WaryError"]


class WaryError(Exception):
    """A call gave no action: the caller must keep the plant safe for this period."""


class Unreachable(WaryError):
    """No reply came, even after retries."""


class Refused(WaryError):
    """The server answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} (HTTP {self.status})"


class NoAction(Refused):
    """The observation is recorded, but there is no model, base policy or fallback."""


@dataclass(frozen=True)
class Decision:
    """The answer to an observation."""

    action: dict[str, float]
    source: Literal["base", "planner", "fallback"]
    expected_return: float | None  # None if no plan was made
    novelty: float | None
    reason: str | None  # why the fallback acts
    excess: dict[str, float]  # the states that are past a limit, and by how much
    ended: bool  # the next observation starts another episode


class Client:
    """One plant's connection to its controller. Use it from one thread.

    The client numbers its steps, so a retry records nothing twice, and a step
    that fails makes no false transition. The token is WARY_TOKEN by default.
    The timeout, in seconds, applies to each try.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8080",
        *,
        token: str | None = None,
        timeout: float = 10.0,
        retries: int = 3,
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"{url!r} is not a URL such as http://127.0.0.1:8080")
        connection = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._connection = connection(parts.netloc, timeout=timeout)
        self._url, self._prefix = url, parts.path.rstrip("/")
        self._headers = {"Content-Type": "application/json"}
        if token := token or os.environ.get("WARY_TOKEN"):
            self._headers["Authorization"] = f"Bearer {token.strip()}"
        self._retries = retries
        self._seq: int | None = None  # of the last step
        self._in_doubt = False  # the server may have given an action that never came

    def step(
        self,
        state: Mapping[str, float],
        *,
        disturbance: Mapping[str, float | Iterable[float]] | None = None,
        setpoint: Mapping[str, float | Iterable[float]] | None = None,
        applied: Mapping[str, float] | None = None,
        reward: float | None = None,
        time: float | None = None,
        first: bool = False,
        terminated: bool = False,
        truncated: bool = False,
    ) -> Decision:
        """Report this period's measurement, and return the action to apply.

        Call it once a period. Give `applied` whenever the plant did anything but
        the last action, and `time`, in seconds, if a period can go by uncalled.
        """
        seq = self._next_seq(knows_action=applied is not None)
        fields = {
            "seq": seq,
            "time": time,
            "state": state,
            "disturbance": disturbance,
            "setpoint": setpoint,
            "applied": applied,
            "reward": reward,
            "first": bool(first),
            "terminated": bool(terminated),
            "truncated": bool(truncated),
        }
        given = {key: value for key, value in fields.items() if value is not None}
        self._seq, self._in_doubt = seq, True
        body = json.dumps(given, default=_plain).encode()
        status, reply = self._request("POST", "/v1/step", body)
        if status != 200:
            refusal = NoAction if status == 503 else Refused
            raise refusal(status, reply.get("error", "no reason given"))
        self._in_doubt = False
        return Decision(
            action={name: float(v) for name, v in reply["action"].items()},
            source=reply["source"],
            expected_return=reply["expected_return"],
            novelty=reply["novelty"],
            reason=reply.get("reason"),
            excess=reply.get("excess", {}),
            ended=reply.get("ended", False),
        )

    def health(self) -> dict[str, Any]:
        """Return the server's status, last seq and counts of steps and fits."""
        status, reply = self._request("GET", "/healthz")
        if "status" not in reply:
            raise Refused(status, reply.get("error", "no reason given"))
        return reply

    def close(self) -> None:
        """Close the connection. A later call opens another."""
        self._connection.close()

    def __enter__(self) -> Client:  # noqa: PYI034 (Self needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _next_seq(self, *, knows_action: bool) -> int:
        """Skip a number wherever the server must not infer a transition."""
        if self._seq is None:
            last = self.health().get("seq")
            return 0 if last is None else int(last) + 2
        return self._seq + (2 if self._in_doubt and not knows_action else 1)

    def _request(
        self, method: str, path: str, body: bytes | None = None
    ) -> tuple[int, dict[str, Any]]:
        tries = 0
        while True:
            try:
                self._connection.request(
                    method, self._prefix + path, body, self._headers
                )
                response = self._connection.getresponse()
                text = response.read()
                break
            except BaseException as error:
                self.close()  # on Ctrl-C too, or a late reply would answer the next call
                if not isinstance(error, (OSError, HTTPException)):
                    raise
                if tries >= self._retries:
                    raise Unreachable(f"no reply from {self._url}: {error}") from error
                sleep(0.05 * tries)  # at once if an idle connection had merely closed
                tries += 1
        try:
            reply = json.loads(text)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise Refused(response.status, f"the reply is not wary's: {text[:200]!r}")
        return response.status, reply


def _plain(value: Any) -> object:
    """Convert what json does not know, such as NumPy's numbers and arrays."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else float(value)
