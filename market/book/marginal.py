"""The marginal prices of a book and its maker together, at the end of the pending order."""

import math

from ..makers.curve import Curve, Margins
from ..native import compiled, inline, view
from ..simplex import copy, largest, smallest
from .joint import Joint


class BookMargins(Margins):
    """Only investors among many outcomes need these, so `Joint` does not compile them itself."""

    own: Margins  # The maker's.

    def __init__(self, outcomes: int) -> None:
        super().__init__(outcomes)
        self.own = Margins(outcomes)

    @compiled
    def adjust(self, curve: Curve) -> None:
        """Each marginal price lies within the maker's, and between the book's bid and ask."""
        joint = view(Joint, curve.address)
        own, lows, highs, least, room = self.own, self.pushes, self.asks, 0.0, 1e-300
        if joint.has_maker:
            copy(self.values, own.values)
            own.measure(joint.maker)
        bundle, near = joint.from_maker, 1e-5 * joint.maker.liquidity
        top, bottom = largest(bundle), smallest(bundle)
        for i in range(joint.outcomes):
            low, high, shares = touch(joint, i)
            slope = joint.ladders.tick / shares
            if joint.has_maker:
                buying = own.asks[i] - own.spreads[i] * (bundle[i] < -near)
                selling = own.asks[i] - own.spreads[i] * (bundle[i] <= near)
                buying += own.top * (bundle[i] >= top - near)
                selling -= own.bottom * (bundle[i] <= bottom + near)
                slope = min(slope, own.slopes[i]) if low == high else own.slopes[i]
                low, high = min(max(selling, low), high), max(min(buying, high), low)
            lows[i], highs[i], self.slopes[i] = low, high, slope
            least, room = least + low, room + (high - low)
        # Where that leaves a choice, a complete set is to cost 1.
        along = min(max((1 - least) / room, 0.0), 1.0)
        for i in range(joint.outcomes):
            self.asks[i] = lows[i] + along * (highs[i] - lows[i])


@inline
def touch(joint: Joint, outcome: int) -> tuple[float, float, float]:
    """What one share less would save and one more would cost, in the book, and their depth."""
    buy, sell = 2 * outcome, 2 * outcome + 1
    last_bought, next_bought, offered = level_at(joint, buy)
    last_sold, next_sold, bid_for = level_at(joint, sell)
    if joint.taken[buy] + joint.unfilled[buy] > 0:
        return last_bought, next_bought, offered
    if joint.taken[sell] + joint.unfilled[sell] > 0:
        return 1 - next_sold, 1 - last_sold, bid_for
    return 1 - next_sold, next_bought, max(offered, bid_for)


@inline
def level_at(joint: Joint, item: int) -> tuple[float, float, float]:
    """The prices of the last share of an item that is taken and of the next, and the depth there."""
    ladders, left = joint.ladders, joint.taken[item]
    rank, last, shares = ladders.best[item], 0.0, joint.liquidity * ladders.tick
    while rank < ladders.ticks:
        shares = ladders.shares_at(item, rank, math.inf)
        last = rank / ladders.ticks if left > 1e-12 * shares else last
        if left < shares * (1 - 1e-12):
            break
        left, rank = left - shares, ladders.after(item, rank)
    return 1.0 if joint.unfilled[item] > 0 else last, rank / ladders.ticks, shares
