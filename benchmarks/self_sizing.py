"""The self-sizing maker's error over that of the best LMSR in hindsight, on random crowds.

Usage: python benchmarks/self_sizing.py [SEED [CROWDS [REPLICATES]]]. Its rule was chosen on seed 1.
"""

import math
import sys

import numpy as np
from crowds import best_lmsr, crowds, error_of

from oddsmith.market import SelfSizing
from oddsmith.scenarios import Scenario

MULTIPLES = (1, 10, 100, 1000)
"""Its budget, over the loss bound of that LMSR."""


def ratios(crowd: Scenario, replicates: int) -> list[float]:
    liquidity, least = best_lmsr(crowd, replicates)
    bound = liquidity * math.log(len(crowd.market.names))
    return [error_of(crowd, SelfSizing(budget=k * bound), replicates) / least for k in MULTIPLES]


def main(seed: int = 2, count: int = 60, replicates: int = 20) -> None:
    table = np.array([ratios(crowd, replicates) for crowd in crowds(seed, count)])
    print("| budget | geometric mean | best crowd | worst crowd | crowds over 1.3 |")
    print("|--:|--:|--:|--:|--:|")
    for multiple, own in zip(MULTIPLES, table.T, strict=True):
        mean, over = np.exp(np.log(own).mean()), (own > 1.3).sum()
        print(f"| {multiple:,}× | {mean:.3f} | {own.min():.2f} | {own.max():.2f} | {over} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
