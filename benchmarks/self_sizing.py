"""The self-sizing maker's error over that of the best LMSR in hindsight, on random crowds.

Usage: python benchmarks/self_sizing.py [SEED [CROWDS [REPLICATES]]]. Its rule was chosen on seed 1.
"""

import math
import sys
from functools import cache

import numpy as np
from crowds import crowds

from oddsmith.market import Lmsr, Maker, SelfSizing
from oddsmith.scenarios import Scenario, change, sweep

MULTIPLES = (1, 10, 100, 1000)
"""Its budget, over the loss bound of that LMSR."""


def ratios(crowd: Scenario, replicates: int) -> list[float]:
    def error(maker: Maker) -> float:
        study = sweep(
            change(crowd, {"maker": maker}), {"maker.fee": [0]}, replicates=replicates, workers=1
        )
        return float(study.runs["mean_truth_distance"].to_numpy().mean())

    @cache
    def lmsr_error(power: int) -> float:
        return error(Lmsr(liquidity=3.0**power))

    # Walk downhill on a grid of factor 3, from a few traders' cash.
    cash = crowd.traders[0].cash
    power = round(math.log(5 * getattr(cash, "median", cash), 3))
    while (best := min(range(max(power - 2, -6), power + 3), key=lmsr_error)) != power:
        power = best
    bound = 3.0**power * math.log(len(crowd.market.names))
    return [error(SelfSizing(budget=k * bound)) / lmsr_error(power) for k in MULTIPLES]


def main(seed: int = 2, count: int = 60, replicates: int = 20) -> None:
    table = np.array([ratios(crowd, replicates) for crowd in crowds(seed, count)])
    print("| budget | geometric mean | best crowd | worst crowd | crowds over 1.3 |")
    print("|--:|--:|--:|--:|--:|")
    for multiple, own in zip(MULTIPLES, table.T, strict=True):
        mean, over = np.exp(np.log(own).mean()), (own > 1.3).sum()
        print(f"| {multiple:,}× | {mean:.3f} | {own.min():.2f} | {own.max():.2f} | {over} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
