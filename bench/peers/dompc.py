"""Times a decision of do-mpc (CasADi and IPOPT) on the quadruple tank, and prints the median in milliseconds.

It has the true equations and the exact state, with no noise and no ensemble: its cheapest case.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import statistics
import time
from typing import Any

import casadi
import do_mpc
import numpy as np

GOAL = 14, 13.2  # of the two lower levels


def advance(h: Any, v: Any) -> Any:
    q = casadi.DM([0.071, 0.057, 0.071, 0.057]) * casadi.sqrt(2 * 981 * h)
    pumped = casadi.vertcat(
        0.43 * 3.14 * v[0], 0.34 * 3.29 * v[1], 0.66 * 3.29 * v[1], 0.57 * 3.14 * v[0]
    )
    flows = pumped + casadi.vertcat(q[2], q[3], 0, 0) - q
    return h + 5 * flows / casadi.DM([28, 32, 28, 32])


def controller(horizon: int) -> Any:
    model = do_mpc.model.Model("discrete")
    levels = model.set_variable("_x", "h", (4, 1))
    model.set_rhs("h", advance(levels, model.set_variable("_u", "v", (2, 1))))
    model.setup()

    mpc = do_mpc.controller.MPC(model)
    mpc.settings.n_horizon, mpc.settings.t_step = horizon, 5
    mpc.settings.supress_ipopt_output()
    cost = sum((model.x["h"][i] - goal) ** 2 for i, goal in enumerate(GOAL))
    mpc.set_objective(lterm=cost, mterm=cost)
    mpc.set_rterm(v=1.0)
    mpc.bounds["lower", "_u", "v"], mpc.bounds["upper", "_u", "v"] = 0, 6
    mpc.bounds["lower", "_x", "h"] = 0.01
    mpc.setup()
    return mpc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("horizon", type=int)
    mpc = controller(parser.parse_args().horizon)
    state = np.array([[12.44], [13.17], [4.73], [4.99]])
    mpc.x0, mpc.u0 = state, np.full((2, 1), 3.15)
    mpc.set_initial_guess()
    times = []
    for _ in range(200):
        start = time.perf_counter()
        action = mpc.make_step(state)
        times.append(time.perf_counter() - start)
        state = advance(casadi.DM(state), casadi.DM(action)).full()
    print(1000 * statistics.median(times))


if __name__ == "__main__":
    main()
