"""The private wary process. Its protocol is described in internal/app/pipe."""

from __future__ import annotations

import json
import logging
import os
import shutil
import subprocess
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import IO, Any, cast

from ._client import NoAction, WaryError, _plain

log = logging.getLogger("wary")

BUNDLED = Path(__file__).with_name("wary.exe" if os.name == "nt" else "wary")
PATIENCE = 30  # seconds for the process to leave its plant safe, and exit


class InputError(WaryError, ValueError):
    """A setting, an observation or some data is wrong, and nothing was changed."""


def find_binary() -> str:
    """Return WARY_BINARY, or else the wheel's own binary, or the one on the PATH."""
    name = os.environ.get("WARY_BINARY") or (BUNDLED if BUNDLED.exists() else "wary")
    path = shutil.which(str(name))
    if path is None:
        raise WaryError(
            f"there is no program {name}; install a wheel that holds wary, "
            "put wary on the PATH, or set WARY_BINARY to its path"
        )
    return path


class Process:
    """A child that ends at `close`, when this object goes, or when Python does."""

    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [find_binary(), "pipe"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"WARY_PYTHON": sys.executable, **os.environ},
            # Ctrl-C must stop a call, and not the agent.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._input = cast("IO[bytes]", self._child.stdin)
        self._output = cast("IO[bytes]", self._child.stdout)
        self._owner, self._lock, self._number = os.getpid(), RLock(), 0
        self.close = weakref.finalize(self, _end, self._child, self._owner)
        self.pid = self._child.pid
        self.scratch = ""  # a temporary folder, which messages leave out

    def call(
        self,
        operation: str,
        arguments: object = None,
        answer: Callable[[Any], object] | None = None,
    ) -> Any:
        """Return an operation's result. `answer` replies to what wary asks meanwhile."""
        if os.getpid() != self._owner:
            raise WaryError("this belongs to the parent process; make another here")
        if not self.close.alive:
            raise WaryError("this has been closed")
        with self._lock:
            self._number += 1
            number = b"%d" % self._number
            try:
                self._send(number, operation, arguments)
                word, body = self._receive(number)
                while word == b"ask" and answer:
                    self._send(number, "answer", answer(body))
                    word, body = self._receive(number)
            except BaseException:
                with suppress(WaryError):
                    self._write(b"\n0 cancel\n")  # the last line may be unfinished
                raise
        if word == b"result":
            return body
        message = self._tidy(body["message"])
        if body["no_action"]:
            raise NoAction(0, message)
        raise (InputError if body["input"] else WaryError)(message)

    def _send(self, number: bytes, word: str, value: object) -> None:
        body = json.dumps(value, default=_plain)
        self._write(b"%s %s %s\n" % (number, word.encode(), body.encode()))

    def _write(self, line: bytes) -> None:
        try:
            self._input.write(line)
            self._input.flush()
        except OSError as error:
            raise self._gone() from error

    def _receive(self, number: bytes) -> tuple[bytes, Any]:
        """Skip what is left of any call that was interrupted."""
        for line in self._output:
            if line.startswith(number + b" ") and line.endswith(b"\n"):
                _, word, body = line.split(b" ", 2)
                return word, json.loads(body)
            _relay(self._tidy(line.decode(errors="replace")))
        raise self._gone()

    def _tidy(self, text: str) -> str:
        if not self.scratch:
            return text
        folder = self.scratch + os.sep
        return text.replace(folder, "").replace(json.dumps(folder)[1:-1], "")

    def _gone(self) -> WaryError:
        status = self._child.wait()
        return WaryError(f"wary has ended with status {status}; see standard error")


def _relay(line: str) -> None:
    """Hand a record of wary's log to Python's, if the line is one."""
    if line.startswith("0 log {") and line.endswith("}\n"):
        record = json.loads(line[6:])
        del record["time"]
        level, text = getattr(logging, record.pop("level")), record.pop("msg")
        details = ", ".join(f"{key}={value}" for key, value in record.items())
        log.log(level, "%s%s", text, details and f" ({details})")


def _end(child: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() != owner:  # a fork has only a copy of its parent's object
        return
    try:
        # Closing the pipe would not do, since a fork may hold it open.
        rest, _ = child.communicate(b"\n0 close\n", PATIENCE)
    finally:
        child.kill()
        child.wait()
    for line in rest.decode(errors="replace").splitlines(keepends=True):
        _relay(line)
    if child.returncode > 0:
        log.error("wary ended with status %d; see standard error", child.returncode)
