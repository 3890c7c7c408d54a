"""Orders on their way to the maker."""

import numpy as np

from ...market.makers.curve import Curve
from ...market.native import Floats, Ints, Matrix, Struct, compiled, inline, virtual
from ...market.simplex import copy, fill, smallest
from ..traders.trader import Trader


class Transit(Struct):
    """Where nobody has latency this stays empty, and none of `Couriers` is compiled."""

    free: int  # Slots that are not taken.
    flights: Matrix  # A bundle in each slot, then any slip, then the most that it may cost.
    free_slots: Ints

    @virtual
    def anticipate(self, position: int, trader: Trader, curve: Curve) -> None:
        """Show the trader the market and their account as if their orders in flight had filled."""

    @virtual
    def recall(self, position: int, trader: Trader, curve: Curve) -> None:
        """Undo `anticipate`. The pending order stays as it was priced."""

    @virtual
    def take(self, position: int, trader: Trader, curve: Curve) -> int:
        """Put the pending order on its way, and return its slot."""
        ...

    @virtual
    def deliver(self, position: int, trader: Trader, curve: Curve, slot: int) -> float:
        """Make an order pending again, if the position limit allows. Returns the most it may cost."""
        ...

    def add_slots(self) -> None:
        """Double the room. Every slot is taken."""
        taken, width = self.flights.shape
        extra = max(taken, 64)
        self.flights = np.vstack([self.flights, np.empty((extra, width))])
        self.free, self.free_slots = extra, np.arange(taken + extra)[::-1]


class Couriers(Transit):
    underway: Floats  # For each position in turn, the sum of its bundles in flight.
    starts: Ints
    price_limits: Floats
    counts: Ints
    real: Matrix  # What `anticipate` replaced: prices, dual, state, shares.
    real_cash: float
    real_level: float
    real_liquidity: float

    def __init__(self, outcomes: Ints, price_limits: Floats, slip: int) -> None:
        """The arrays have an entry for each position. `slip` is the length of the longest."""
        widest = outcomes.max(initial=0)
        super().__init__(
            flights=np.empty((0, widest + slip + 1)),
            underway=np.zeros(outcomes.sum()),
            starts=np.append(0, outcomes.cumsum()),
            price_limits=price_limits,
            counts=np.zeros(len(outcomes), np.int64),
            real=np.empty((4, widest)),
        )

    @compiled
    def anticipate(self, position: int, trader: Trader, curve: Curve) -> None:
        if not self.counts[position]:
            return
        self.real_cash, self.real_level, self.real_liquidity = (
            trader.cash,
            curve.level,
            curve.liquidity,
        )
        copy(curve.prices, self.real[0])
        copy(curve.dual, self.real[1])
        copy(curve.state, self.real[2])
        copy(trader.shares, self.real[3])
        curve.order(self.underway[self.starts[position] : self.starts[position + 1]])
        trader.wallet.cash = max(trader.cash_after(curve.bundle, curve.cost), 0.0)
        _add(curve.bundle, 1.0, trader.shares)
        sets = smallest(trader.shares)
        for i in range(curve.outcomes):
            trader.shares[i] -= sets
        curve.move_to_fill()
        curve.pending = False

    @compiled
    def recall(self, position: int, trader: Trader, curve: Curve) -> None:
        if not self.counts[position]:
            return
        trader.wallet.cash, curve.level, curve.liquidity = (
            self.real_cash,
            self.real_level,
            self.real_liquidity,
        )
        copy(self.real[0, : curve.outcomes], curve.prices)
        copy(self.real[1, : curve.outcomes], curve.dual)
        copy(self.real[2, : len(curve.state)], curve.state)
        copy(self.real[3, : curve.outcomes], trader.shares)

    @compiled
    def take(self, position: int, trader: Trader, curve: Curve) -> int:
        self.free -= 1
        slot = self.free_slots[self.free]
        if not curve.pending:
            fill(curve.bundle, 0.0)
        copy(curve.bundle, self.flights[slot])
        copy(curve.book.entries, self.flights[slot, curve.outcomes :])
        self.flights[slot, -1] = (
            curve.cost + self.price_limits[position] * curve.size
        )  # NaN: no limit.
        self.counts[position] += 1
        _add(curve.bundle, 1.0, self.underway[self.starts[position] : self.starts[position + 1]])
        return slot

    @compiled
    def deliver(self, position: int, trader: Trader, curve: Curve, slot: int) -> float:
        curve.order(self.flights[slot, : curve.outcomes])
        entries = curve.book.entries
        copy(self.flights[slot, curve.outcomes : curve.outcomes + len(entries)], entries)
        self.free_slots[self.free] = slot
        self.free += 1
        self.counts[position] -= 1
        _add(curve.bundle, -1.0, self.underway[self.starts[position] : self.starts[position + 1]])
        if not self.counts[position]:
            fill(
                self.underway[self.starts[position] : self.starts[position + 1]], 0.0
            )  # Rounding leaves a residue.
        # An order that was sized to follow another can pass the limit if that one was refused.
        limit = trader.strategy._most_held * (1 + 1e-12)
        curve.pending = not 0 < limit < trader.most_held_after(curve.bundle)
        return self.flights[slot, -1]


@inline
def _add(bundle: Floats, times: float, total: Floats) -> None:
    for i in range(len(bundle)):
        total[i] += times * bundle[i]
