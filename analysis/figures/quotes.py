"""The bid, the ask and the depth that a taker meets, from a maker, a book or both together."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...market.makers.curve import Curve
from ...market.native import Floats, Matrix, Struct, compiled
from ...market.order import Fills
from ...market.simplex import fill, largest
from ...market.venue import Venue
from .per_market import Page

SLOTS = 100
"""How many times a market is looked at in its life."""
REACH = 0.05
"""How far from the mid the mean price of an order may be, for it to count as depth."""
READINGS = ("bid", "ask", "bid_depth", "ask_depth", "sides")
Columns = dict[str, np.ndarray]


class Gauge(Struct):
    """Prices orders without placing them. With C(n) the cost of n shares, fees included:

        ask = C(1)    bid = −C(−1)    ask_depth = the largest n with C(n)/n ≤ mid + REACH

    and `bid_depth` likewise. A share that nobody offers costs 1, and one that nobody wants fetches
    0. With more than two outcomes it reads the likeliest, and otherwise the first.
    """

    bundle: Floats
    outcome: int
    readings: Floats

    @compiled
    def read(self, counter: Curve, mid: Floats, unfilled: Floats) -> None:
        """`unfilled` is where `counter` notes the shares that it has priced but cannot supply."""
        self.outcome = 0
        for i in range(len(mid) if len(mid) > 2 else 0):
            self.outcome = i if mid[i] > mid[self.outcome] else self.outcome
        readings, price, sides = self.readings, mid[self.outcome], 0
        for side in range(2):
            sign = 2.0 * side - 1
            cost = min(self.mean_price(counter, sign), 1.0)
            sides += largest(unfilled) < 1
            readings[side] = cost if side else 1 - cost
            readings[2 + side] = self.depth(counter, sign, price if side else 1 - price, unfilled)
        readings[4] = sides

    @compiled
    def mean_price(self, counter: Curve, shares: float) -> float:
        """Of each share. A sale at p counts as a purchase of the opposite at 1 − p."""
        fill(self.bundle, 0.0)
        self.bundle[self.outcome] = shares
        counter.order(self.bundle)
        return counter.cost / abs(shares) + (shares < 0)

    @compiled
    def depth(self, counter: Curve, sign: float, mid: float, unfilled: Floats) -> float:
        """Double the order until it is too dear, then bisect.

        A maker sells without end at under 1, so the limit stops half way there.
        """
        limit = min(mid + REACH, (1 + mid) / 2, 0.9999)
        low, high, shares, last = 0.0, math.inf, 1.0, math.inf
        while high - low > 1e-6 * max(low, 1.0) and shares < 1e15:
            price, lacking = self.mean_price(counter, sign * shares), largest(unfilled)
            if price <= limit + 1e-12 and lacking <= 1e-9 * shares:
                low = shares
            elif low or lacking or high < math.inf or price >= last - 1e-12:
                high = shares  # Otherwise a fee's fixed part is still being spread thinner.
            shares, last = (low + high) / 2 if high < math.inf else 2 * shares, price
        return low


class Quotes:
    """One market's readings over time."""

    def __init__(self, outcomes: int) -> None:
        self._readings = np.zeros(len(READINGS))
        self._gauge = Gauge(bundle=np.zeros(outcomes), readings=self._readings)
        self._rows = np.empty((SLOTS, 2 + len(READINGS)))
        self._mids, self._count = np.empty((SLOTS, outcomes)), 0
        self._offers: list[Matrix] = []

    def read(self, time: float, span: float, counter: Curve, mid: Floats, unfilled: Floats) -> None:
        self._gauge.read(counter, mid, unfilled)
        row, self._mids[self._count] = self._rows[self._count], mid
        row[0], row[1], row[2:] = time, span, self._readings
        self._count += 1

    def keep(self, time: float, offers: Matrix) -> None:
        """Note the resting shares, given by item and by price band."""
        items, bands = offers.nonzero()
        prices = bands / (offers.shape[1] - 1)
        self._offers.append(
            np.array([np.full(len(items), time), items, prices, offers[items, bands]], float)
        )

    def columns(self) -> Columns:
        columns = dict(zip(("time", "span", *READINGS), self._rows[: self._count].T, strict=True))
        return columns | {"sides": columns["sides"].astype(int), "mid": self._mids[: self._count]}

    def levels(self) -> Columns:
        """An offer of an outcome's opposite at p is a bid for the outcome at 1 − p."""
        time, items, prices, shares = np.hstack(self._offers)
        is_bid = items % 2 == 1
        columns = {"time": time, "outcome": items.astype(int) // 2, "is_bid": is_bid}
        return columns | {"price": np.where(is_bid, 1 - prices, prices).round(9), "shares": shares}


def quote_facts(quotes: Columns) -> dict[str, float]:
    """The means over time."""
    figures = {
        "spread": np.maximum(quotes["ask"] - quotes["bid"], 0.0),
        "book_depth": quotes["bid_depth"] + quotes["ask_depth"],
        "one_sided_time": quotes["sides"] == 1,
        "empty_time": quotes["sides"] == 0,
    }
    return {key: float(np.average(x, weights=quotes["span"])) for key, x in figures.items()}


def requoted(curve: Curve, pages: Iterable[Page], opens: float, closes: float) -> Columns | None:
    """Without a book: put the tape through a fresh curve, and read that as a book would be read.

    None if the curve does not charge what the tape shows, so that it is not the one that traded.
    """
    venue, quotes, span = Venue(curve), Quotes(curve.outcomes), (closes - opens) / SLOTS
    due: list[Any] = (opens + (np.arange(SLOTS)[::-1] + 0.5) * span).tolist()

    def move_to(time: float) -> None:
        if curve.catch_up_slot:
            curve.catch_up((time - opens) / (closes - opens))

    def read() -> None:
        move_to(due[-1])
        quotes.read(due.pop(), span, curve, curve.prices, np.zeros(1))

    move_to(opens)
    for page in pages:
        times, flow, first = page["time"], np.array(page["bundle"], order="C"), 0
        fills = Fills(np.empty(len(flow)), np.zeros(len(flow)), np.empty_like(flow))
        venue.tape.write_into(fills)
        while first < len(flow):
            while due and due[-1] < times[first]:
                read()
            stop = max(int(times.searchsorted(due[-1] if due else math.inf, "right")), first + 1)
            if curve.catch_up_slot:
                move_to(times[first])
                stop = first + 1
            venue.sell(flow[first:stop])
            first = stop
        if not np.allclose(fills.costs, page["cost"], rtol=1e-6, atol=1e-9 * curve.liquidity):
            return None
    while due:
        read()
    return quotes.columns()
