"""A call auction among Kelly traders: the frictionless yardstick. It is not a maker."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .learning.learners import as_rows
from .native import Floats, Matrix
from .parts import InputError


class Clearing(NamedTuple):
    prices: Floats
    holdings: Matrix
    """Each trader's wealth in each outcome."""


def call_auction(beliefs: ArrayLike, wealths: ArrayLike, fractions: ArrayLike = 1.0) -> Clearing:
    """Clear fractional Kelly traders at one price (Beygelzimer, Langford and Pennock).

    The price is p = Σ λ_k w_k f_k / Σ λ_k w_k, and trader k ends up with
    w_k (λ_k f_k/p + 1 − λ_k). Nobody subsidises it: the holdings add up to the wealth.

    >>> clearing = call_auction([[0.8, 0.2], [0.4, 0.6]], wealths=[1, 3])
    >>> clearing.prices.round(6).tolist()
    [0.5, 0.5]
    >>> clearing.holdings.round(6).tolist()
    [[1.6, 0.4], [2.4, 3.6]]
    """
    views = as_rows(beliefs, "belief")
    wealth = np.asarray(wealths, float)
    if wealth.shape != (len(views),) or (views < 0).any() or not np.allclose(views.sum(axis=1), 1):
        raise InputError("give each trader a wealth, and a belief that adds up to 1")
    stakes = wealth * np.asarray(fractions, float)
    if not (((stakes >= 0) & (stakes <= wealth)).all() and stakes.sum() > 0):
        raise InputError("wealths must be 0 or more, fractions from 0 to 1, and someone must bet")
    prices = stakes @ views / stakes.sum()
    odds = np.divide(views, prices, out=np.ones_like(views), where=prices > 0)
    return Clearing(prices, (wealth - stakes)[:, None] + stakes[:, None] * odds)
