"""Orders for one item on offer, sized in shares or in cash."""

import math

from ...market.makers.curve import Curve
from ...market.native import inline
from ...market.simplex import fill, smallest


@inline
def order_item(market: Curve, item: int, shares: float) -> None:
    fill(market.scratch, 0.0)
    market.tradables.add(item, shares, market.scratch)
    market.order(market.scratch)


@inline
def order_for_cash(market: Curve, item: int, side: float, cash: float) -> None:
    """Buy (side 1) or sell (side −1) as much as loses `cash` in the worst outcome, fee included.

    The size is bracketed from 0 up, and found by the Illinois method.
    """
    low, high, at_low, at_high, shares, moved = 0.0, math.inf, -cash, 0.0, cash, 0
    for _ in range(200):
        order_item(market, item, side * shares)
        excess = market.cost - smallest(market.bundle) - cash
        if abs(excess) <= 1e-10 * cash or market.size == 0 or high - low < 1e-14 * low:
            break
        if excess < 0:
            if moved < 0:
                at_high /= 2
            low, at_low, moved = shares, excess, -1
        else:
            if moved > 0:
                at_low /= 2
            high, at_high, moved = shares, excess, 1
        if high < math.inf:
            shares = low + (high - low) * at_low / (at_low - at_high)
        else:  # A little more than the cash would buy at the mean price so far.
            shares *= 1.01 * cash / max(excess + cash, 1e-3 * cash)
    # A fee with a fixed part can be more than the stake.
    market.pending = market.size > 0 and market.cost - smallest(market.bundle) <= 1.000001 * cash
