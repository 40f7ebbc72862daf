"""The ways to give a problem."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Union

Problem = Union[str, "os.PathLike[str]", Mapping[str, Any]]


def arguments(problem: Problem, settings: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the arguments by which wary reads a problem, and changes its settings."""
    changes = [f"{key}={_toml(value)}" for key, value in (settings or {}).items()]
    if isinstance(problem, Mapping):
        return {"text": "\n".join(_pairs(problem)), "set": changes}
    text = os.fspath(problem)
    return {"text" if "\n" in text else "problem": text, "set": changes}


def _pairs(table: Mapping[str, Any]) -> list[str]:
    return [f"{_toml(k)} = {_toml(v)}" for k, v in table.items() if v is not None]


def _toml(value: Any) -> str:
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, (str, int)):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(_pairs(value)) + "}"
    if isinstance(value, Iterable):
        return "[" + ", ".join(map(_toml, value)) + "]"
    raise TypeError(f"a problem holds numbers, text, lists and dicts, not {value!r}")
