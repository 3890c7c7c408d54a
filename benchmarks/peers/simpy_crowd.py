"""What a researcher writes today: one SimPy process per trader, numpy per trade."""

import numpy as np
import polars as pl
import simpy
from harness import CASH, FRACTION, LIQUIDITY, main


def run(outcomes, traders, wakeups):
    rng, env, rows = np.random.default_rng(1), simpy.Environment(), []
    prices = np.full(outcomes, 1 / outcomes)

    def trader(number, belief):
        nonlocal prices
        cash, shares = CASH, np.zeros(outcomes)
        while True:
            yield env.timeout(rng.exponential())
            target = (1 - FRACTION) * prices + FRACTION * belief
            bundle = LIQUIDITY * np.log(target / prices)
            cost = -bundle.min()
            if cost <= cash:
                bundle += cost
                cash, shares, prices = cash - cost, shares + bundle, target
                rows.append((env.now, number, cost, bundle, prices))

    for number, belief in enumerate(rng.dirichlet([5] * outcomes, traders)):
        env.process(trader(number, belief))
    env.run(until=wakeups / traders)
    names = ["time", "trader", "cost", "bundle", "prices"]
    return pl.DataFrame({name: np.array([row[i] for row in rows]) for i, name in enumerate(names)})


if __name__ == "__main__":
    main(run)
