"""Predict the next state from a wary model, as internal/model/ensemble/format.go describes.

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
    variables = states + problem["action"] + problem.get("disturbance", [])
    if "learned" in t or not all(v.get("input", True) for v in variables):
        raise ValueError("the model has next, rate or input, so use wary predict")
    angle = np.array([s.get("angle", False) for s in states])
    low, high = np.transpose([s.get("range", [-np.inf, np.inf]) for s in states])

    filters, window = t.get("filters", np.zeros(0)), model["history"]
    delays = t.get("delays", np.zeros(rows.shape[1] - n)).astype(int)
    span = int(np.ceil(4 * max(filters, default=0)))

    def back(lag: int) -> NDArray[np.float64]:
        """Return a row's change of state and its delayed inputs, both normalised."""
        at = len(rows) - 1 - lag
        moved = rows[max(min(at + 1, len(rows) - 1), 0), :n] - rows[max(at, 0), :n]
        moved = np.where(angle, (moved + np.pi) % (2 * np.pi) - np.pi, moved)
        inputs = rows[np.maximum(at - delays, 0), np.arange(n, rows.shape[1])]
        inputs = (inputs - t["center"][n:]) / t["scale"][n:]
        return np.concatenate([moved / t["change"], inputs]).clip(-30, 30)

    now = rows[-1, :n]
    z = (now - t["center"][:n]) / t["scale"][:n]
    parts = [np.where(angle, np.sin(now), z), np.cos(now[angle]), back(0)[n:]]
    parts += [back(lag) for lag in range(1, window)]
    for keep in np.exp(-1 / filters):
        gain = np.repeat([np.sqrt(1 - keep**2), 1 - keep], [n, len(delays)])
        latent = np.concatenate([np.zeros(n), back(span)[n:]])
        for lag in range(span, 0, -1):
            latent = keep * latent + gain * back(lag)
        parts.append(latent)
    features = np.concatenate(parts)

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
