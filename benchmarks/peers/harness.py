"""Times one implementation of the crowd workload, and checks its books.

An LMSR faces traders with fixed Dirichlet beliefs who wake by Poisson clocks and nudge the price.
Set-up, the run and the finished polars frame are timed in CPU seconds; imports and compilation
are not.
"""

import sys
import time

import numpy as np

LIQUIDITY, FRACTION, CASH = 100.0, 0.02, 1e9


def main(run):
    """Print the trades per second of `run(outcomes, traders, wakeups)`, and of a repeat of it."""
    outcomes, traders, wakeups = map(int, sys.argv[1:4])
    run(outcomes, 10, 100)
    print(*(rate(run, outcomes, traders, wakeups) for _ in range(2)))


def rate(run, outcomes, traders, wakeups):
    start = time.process_time()
    trades = run(outcomes, traders, wakeups)
    seconds = time.process_time() - start

    sold = trades["bundle"].to_numpy().sum(axis=0) / LIQUIDITY
    revenue = LIQUIDITY * (np.logaddexp.reduce(sold) - np.log(outcomes))
    assert abs(trades["cost"].sum() / revenue - 1) < 1e-8
    assert trades["time"].is_sorted()
    return round(len(trades) / seconds)
