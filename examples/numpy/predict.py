"""Predict the next state from a wary model, as docs/model-file.md describes.

Usage: python predict.py MODEL ROW...
A ROW is the states, actions and disturbances, with commas. The oldest comes first.
"""

import sys

import numpy as np
import tomllib
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file


def predict(path: str, rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return each member's mean for the state after the last row: [member, state]."""
    t = load_file(path)
    with safe_open(path, "numpy") as file:
        problem = tomllib.loads(file.metadata()["problem"])
    states, model, n = problem["state"], problem["model"], len(problem["state"])
    angle = np.array([s.get("angle", False) for s in states])
    low, high = np.transpose([s.get("range", [-np.inf, np.inf]) for s in states])

    rows = rows[::-1].take(range(model["history"]), axis=0, mode="clip")  # newest first
    now, moved = rows[0, :n], rows[:-1, :n] - rows[1:, :n]
    moved = np.where(angle, (moved + np.pi) % (2 * np.pi) - np.pi, moved) / t["change"]
    z = (rows - t["center"]) / t["scale"]
    current = [np.where(angle, np.sin(now), z[0, :n]), np.cos(now[angle]), z[0, n:]]
    features = np.concatenate([*current, np.hstack([moved, z[1:, n:]]).ravel()])

    x = h = np.tile(features.clip(-30, 30), (model["members"], 1))
    *hidden, last = (t[f"layer.{i}"] for i in range(len(model["hidden"]) + 1))
    for w in hidden:
        h = w[:, 0] + np.einsum("mi,mio->mo", h, w[:, 1:])
        h = h * (1 + np.tanh(h / 2)) / 2  # SiLU
    y = last[:, 0] + np.einsum("mi,mio->mo", np.hstack([x, h]), last[:, 1:])
    mean: NDArray[np.float64] = now + t["change"] * y[:, :n]
    return np.where(angle, mean, mean.clip(low, high))


if __name__ == "__main__":
    window = np.array([row.split(",") for row in sys.argv[2:]], dtype=float)
    print(*predict(sys.argv[1], window).mean(axis=0))
