"""No framework: a compiled loop over a heap that can run this one model and nothing else."""

import heapq

import numpy as np
import polars as pl
from harness import CASH, FRACTION, LIQUIDITY, main
from numba import njit


@njit
def simulate(rng, beliefs, horizon, room):
    traders, outcomes = beliefs.shape
    cash, shares = np.full(traders, CASH), np.zeros((traders, outcomes))
    prices, bundle = np.full(outcomes, 1 / outcomes), np.empty(outcomes)
    times, who, costs = np.empty(room), np.empty(room, np.int64), np.empty(room)
    bundles, path = np.empty((room, outcomes)), np.empty((room, outcomes))
    due = [(rng.exponential(), i) for i in range(traders)]
    heapq.heapify(due)
    n = 0
    while due[0][0] < horizon and n < room:
        now, i = due[0]
        heapq.heapreplace(due, (now + rng.exponential(), i))
        cost = -np.inf
        for j in range(outcomes):
            bundle[j] = LIQUIDITY * np.log(1 - FRACTION + FRACTION * beliefs[i, j] / prices[j])
            cost = max(cost, -bundle[j])
        if cost > cash[i]:
            continue
        for j in range(outcomes):
            prices[j] += FRACTION * (beliefs[i, j] - prices[j])
            shares[i, j] += bundle[j] + cost
            bundles[n, j], path[n, j] = bundle[j] + cost, prices[j]
        cash[i] -= cost
        times[n], who[n], costs[n] = now, i, cost
        n += 1
    return times[:n], who[:n], costs[:n], bundles[:n], path[:n]


def run(outcomes, traders, wakeups):
    rng = np.random.default_rng(1)
    beliefs = rng.dirichlet([5] * outcomes, traders)
    columns = simulate(rng, beliefs, wakeups / traders, int(wakeups * 1.1) + 1000)
    return pl.DataFrame(
        dict(zip(["time", "trader", "cost", "bundle", "prices"], columns, strict=True))
    )


main(run)
