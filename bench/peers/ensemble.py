"""Times a reference workload in JAX or PyTorch, and prints the median in milliseconds.

plan:  one CEM decision through a Gaussian ensemble with SiLU layers and a quadratic reward. Each
       particle stays with one member. As in wary, every candidate meets the same noise.
train: one Adam step on the Gaussian negative log-likelihood, with a minibatch for each member.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

LOGVAR_MIN, LOGVAR_MAX = -10.0, 0.5
TRAIN_STEPS = 50  # timed together, so that JAX pays for one dispatch

Job = Callable[[], object]


@dataclass
class Workload:
    states: int
    actions: int
    members: int
    hidden: list[int]
    population: int
    particles: int
    horizon: int
    iterations: int
    batch: int

    @property
    def rollouts(self) -> tuple[int, int, int]:
        return self.members, self.particles // self.members, self.population

    @property
    def noise(self) -> tuple[int, ...]:
        return self.horizon, *self.rollouts[:2], 1, self.states

    def random_layers(self) -> list[tuple[Any, Any]]:
        rng = np.random.default_rng(0)
        return [
            (
                rng.normal(0, 0.5 / i**0.5, (self.members, i, o)).astype("f4"),
                np.zeros((self.members, 1, o), "f4"),
            )
            for i, o in pairwise(
                [self.states + self.actions, *self.hidden, 2 * self.states]
            )
        ]

    def random_batch(self) -> list[Any]:
        rng = np.random.default_rng(1)
        widths = self.states + self.actions, self.states
        return [
            rng.standard_normal((self.members, self.batch, n)).astype("f4")
            for n in widths
        ]


def in_jax(w: Workload, args: argparse.Namespace) -> Job:
    import jax
    import jax.numpy as jnp

    dtype = jnp.bfloat16 if args.bf16 else jnp.float32
    start = jax.tree.map(jnp.asarray, w.random_layers())

    def forward(layers: Any, x: Any) -> tuple[Any, Any]:
        for k, (weight, bias) in enumerate(layers):
            x, weight = x.astype(dtype), weight.astype(dtype)
            x = jnp.matmul(x, weight, preferred_element_type=jnp.float32) + bias
            if k < len(layers) - 1:
                x = jax.nn.silu(x)
        mean, logvar = jnp.split(x, 2, -1)
        logvar = LOGVAR_MAX - jax.nn.softplus(LOGVAR_MAX - logvar)
        return mean, LOGVAR_MIN + jax.nn.softplus(logvar - LOGVAR_MIN)

    def plan(layers: Any, key: Any) -> Any:
        keys = jax.random.split(key, 1 + w.iterations)
        noise = jax.random.normal(keys[0], w.noise)

        def step(carry: Any, inputs: Any) -> tuple[Any, None]:
            (state, total), (action, draw) = carry, inputs
            x = jnp.concatenate(
                [state, jnp.broadcast_to(action, (*w.rollouts, w.actions))], -1
            )
            mean, logvar = (
                y.reshape(state.shape)
                for y in forward(layers, x.reshape(w.members, -1, x.shape[-1]))
            )
            state = state + mean + jnp.exp(0.5 * logvar) * draw
            total -= (state**2).sum(-1) + 0.01 * (action**2).sum(-1)
            return (state, total), None

        def iterate(carry: Any, key: Any) -> tuple[Any, None]:
            mean, std = carry
            white = jax.random.normal(key, (w.horizon, w.population, w.actions))
            actions = jnp.clip(mean + std * white, -1, 1)
            rest = jnp.zeros((*w.rollouts, w.states)), jnp.zeros(w.rollouts)
            (_, total), _ = jax.lax.scan(step, rest, (actions, noise))
            elite = actions[:, jax.lax.top_k(total.mean((0, 1)), w.population // 10)[1]]
            return (elite.mean(1, keepdims=True), elite.std(1, keepdims=True)), None

        mean = jnp.zeros((w.horizon, 1, w.actions))
        return jax.lax.scan(iterate, (mean, mean + 0.5), keys[1:])[0][0][0]

    if args.job == "plan":
        decide, key = jax.jit(plan), jax.random.key(0)
        return lambda: decide(start, key).block_until_ready()

    def loss(layers: Any, x: Any, y: Any) -> Any:
        mean, logvar = forward(layers, x)
        return ((mean - y) ** 2 * jnp.exp(-logvar) + logvar).mean()

    def adam(state: Any, x: Any, y: Any) -> Any:
        layers, m, v = state
        grad = jax.grad(loss)(layers, x, y)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, grad)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, grad)
        moves = jax.tree.map(lambda m, v: 1e-4 * m / (jnp.sqrt(v) + 1e-8), m, v)
        return jax.tree.map(jnp.subtract, layers, moves), m, v

    def steps(state: Any, x: Any, y: Any) -> Any:
        return jax.lax.fori_loop(0, TRAIN_STEPS, lambda _, s: adam(s, x, y), state)

    compiled = jax.jit(steps, donate_argnums=0)
    batch = [jnp.asarray(a) for a in w.random_batch()]
    state = start, *(jax.tree.map(jnp.zeros_like, start) for _ in "mv")

    def train() -> None:
        nonlocal state
        state = jax.block_until_ready(compiled(state, *batch))

    return train


def in_torch(w: Workload, args: argparse.Namespace) -> Job:
    import torch
    from torch.nn.functional import silu, softplus

    torch.set_grad_enabled(training := args.job == "train")
    dtype = torch.bfloat16 if args.bf16 else torch.float32
    stored = torch.float32 if training else dtype
    layers = [
        [torch.tensor(t, dtype=stored, requires_grad=training) for t in pair]
        for pair in w.random_layers()
    ]

    def eager(x: Any) -> tuple[Any, Any]:
        x = x.to(dtype)
        for k, (weight, bias) in enumerate(layers):
            x = torch.baddbmm(bias.to(dtype), x, weight.to(dtype))
            if k < len(layers) - 1:
                x = silu(x)
        mean, logvar = x.float().chunk(2, -1)
        logvar = LOGVAR_MAX - softplus(LOGVAR_MAX - logvar)
        return mean, LOGVAR_MIN + softplus(logvar - LOGVAR_MIN)

    forward = torch.compile(eager) if args.compile else eager

    def plan() -> Any:
        noise, mean = torch.randn(w.noise), torch.zeros(w.horizon, 1, w.actions)
        std = mean + 0.5
        for _ in range(w.iterations):
            white = torch.randn(w.horizon, w.population, w.actions)
            actions = (mean + std * white).clamp(-1, 1)
            state, total = torch.zeros(*w.rollouts, w.states), torch.zeros(w.rollouts)
            for action, draw in zip(actions, noise, strict=True):
                x = torch.cat([state, action.expand(*w.rollouts, -1)], -1)
                change, logvar = (y.view_as(state) for y in forward(x.flatten(1, 2)))
                state = state + change + (0.5 * logvar).exp() * draw
                total -= state.square().sum(-1) + 0.01 * action.square().sum(-1)
            elite = actions[:, total.mean((0, 1)).topk(w.population // 10).indices]
            mean, std = elite.mean(1, keepdim=True), elite.std(1, keepdim=True)
        return mean[0]

    if not training:
        return plan
    x, y = map(torch.tensor, w.random_batch())
    optimizer = torch.optim.Adam(
        [t for pair in layers for t in pair], lr=1e-4, fused=True
    )

    def train() -> None:
        for _ in range(TRAIN_STEPS):
            optimizer.zero_grad()
            mean, logvar = forward(x)
            ((mean - y).square() * (-logvar).exp() + logvar).mean().backward()
            optimizer.step()

    return train


def median_seconds(job: Job, budget: float) -> float:
    job()  # compiles
    times: list[float] = []
    while len(times) < 5 or sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    libraries = {"jax": in_jax, "torch": in_torch}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("library", choices=libraries)
    parser.add_argument("job", choices=["plan", "train"])
    parser.add_argument(
        "workload", type=json.loads, help="the fields of Workload, in JSON"
    )
    parser.add_argument(
        "--bf16", action="store_true", help="multiply matrices in bfloat16"
    )
    parser.add_argument(
        "--compile",
        action="store_true",
        help="torch.compile the network; JAX always compiles",
    )
    parser.add_argument(
        "--seconds", type=float, default=1.5, help="repeat for at least so long"
    )
    args = parser.parse_args()
    workload = Workload(
        **{name.lower(): value for name, value in args.workload.items()}
    )
    seconds = median_seconds(libraries[args.library](workload, args), args.seconds)
    print(1000 * seconds / (TRAIN_STEPS if args.job == "train" else 1))


if __name__ == "__main__":
    main()
