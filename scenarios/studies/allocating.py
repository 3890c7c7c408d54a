"""Sharing a budget out by equal marginal gain."""

import numpy as np

from ...market.native import Ints, Matrix


def allocate(costs: Matrix, losses: Matrix, budget: float) -> Ints:
    """A column for each row, for a low total loss within the budget. Costs rise along a row.

    Each step is the one that gains most for its cost. It may skip columns, so a bump in a curve
    does not stop it; and none is taken that gains nothing.

    >>> costs = np.array([[1.0, 2, 3], [1, 2, 3]])
    >>> allocate(costs, np.array([[9.0, 5, 4], [9, 7, 8]]), budget=100).tolist()
    [2, 1]
    """
    rows, chosen = np.arange(len(costs)), np.zeros(len(costs), np.int64)
    while True:
        extra = costs - costs[rows, chosen, None]
        gains = losses[rows, chosen, None] - losses
        possible = (extra > 0) & (extra <= budget - costs[rows, chosen].sum()) & (gains > 0)
        if not possible.any():
            return chosen
        rates = np.divide(gains, extra, out=np.zeros_like(gains), where=possible)
        row, column = np.unravel_index(rates.argmax(), rates.shape)
        chosen[row] = column
