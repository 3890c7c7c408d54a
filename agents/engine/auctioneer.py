"""Clears a population in one call auction, in place of a maker."""

import numpy as np

from ...market.auction import call_auction
from ...market.makers.curve import Curve
from ..traders.population import Population


def clear(population: Population, curve: Curve, time: float) -> dict[str, np.ndarray]:
    """Trade everyone to their Kelly holdings at one price, and return the tape."""
    fractions = population.join(
        lambda g: np.broadcast_to(
            g.setup.under("strategy").number(g.spec.strategy, "fraction"), g.spec.count
        )
    )
    cash = population.cash()
    holdings = np.repeat(cash[:, None], curve.outcomes, axis=1)
    if cash @ fractions > 0:
        beliefs = population.join(lambda group: group.cohorts[0].rows["belief"])
        curve.prices[:], holdings = call_auction(beliefs, cash, fractions)
    left = holdings.min(axis=1)
    bundles = holdings - left[:, None]
    traded = bundles.max(axis=1) > 0
    for group in population.groups:
        rows, own = group.cohorts[0].rows, group.span
        group.wallets["cash"], rows["paid"] = left[own], (cash - left)[own]
        rows["trades"] += traded[own]
        rows["shares"][:] = bundles[own]
    count = int(traded.sum())
    return {
        "time": np.full(count, time),
        "trader": np.flatnonzero(traded),
        "cost": (cash - left)[traded],
        "fee": np.zeros(count),
        "bundle": bundles[traded],
        "prices": np.tile(curve.prices, (count, 1)),
    }
