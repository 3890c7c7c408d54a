"""Strategies: what a trader orders on waking. These follow rules of thumb."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import StrictInt

from ...market.ledger import order_scaled
from ...market.makers.curve import Curve
from ...market.native import Floats, compiled
from ...market.parts import InputError
from ...market.simplex import copy, dot, fill
from ..world.state import WorldState
from .behaviour import Behaviour, Hooks, Setup
from .distributions import Amount, Fraction, Scale, Varying
from .staking import order_for_cash, order_item
from .trader import StrategyHooks, Trader


class Strategy(Behaviour, family="strategy"):
    """What a trader orders. `act` calls `market.order(bundle)` or `market.order_to(prices)`."""

    hooks: ClassVar[type[Hooks]] = StrategyHooks
    main_hook: ClassVar[str | None] = "act"
    uses_belief: ClassVar[bool] = True
    needs_a_book: ClassVar[bool] = False
    watches_fills: ClassVar[bool] = False
    """Whether the trader also wakes at the open, and as soon as a resting order of theirs fills."""
    spreads: ClassVar[bool] = False
    """Whether it sizes bets by its wealth, and so has to spread that over its markets."""

    def start(self, trader: Trader, market: Curve) -> None:
        """Look around as a market opens."""

    def act(self, trader: Trader, market: Curve, time: float) -> None:
        """Place an order, or none. If there are several, the last one counts."""
        raise NotImplementedError

    def settle(self, trader: Trader, world: WorldState) -> None:
        """Learn from `world.outcome`, before the next round."""


class Nudge(Strategy):
    """Move the price part of the way to the belief, whatever that costs."""

    fraction: Fraction = 0.02
    """The share of the gap to close at each wake-up."""

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        fraction = self.fraction
        for i in range(market.outcomes):
            market.scratch[i] = (1 - fraction) * market.prices[i] + fraction * trader.belief[i]
        market.order_to(market.scratch)


class Noise(Strategy):
    """Buy a random outcome, for no reason."""

    uses_belief: ClassVar[bool] = False

    size: Scale = 10.0
    """The mean number of shares. Sizes are exponentially distributed."""
    stake: Amount = None
    """The mean cash that an order puts at risk, fee included. Given, it takes the place of `size`."""
    fee_aversion: Amount = 0.0
    """Orders shrink by e^(−fee_aversion × fee / cost). At 35, a fee of 2% about halves them."""

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        item = self.random.below(market.tradables.count(market.outcomes))
        amount = (self.size if math.isnan(self.stake) else self.stake) * self.random.exponential()
        # Securities need not come in opposite pairs, so half of those orders are sales.
        selling = len(market.tradables.units) > 0 and self.random.uniform() < 0.5
        side = -1.0 if selling else 1.0
        if math.isnan(self.stake) and not market.charges:  # The usual case, kept short for speed.
            order_item(market, item, side * amount)
            return
        self.place(market, item, side, amount)
        if self.fee_aversion > 0 and market.fee > 0:
            share = market.fee / max(abs(market.cost - market.fee), 1e-300)
            self.place(market, item, side, amount * math.exp(-self.fee_aversion * share))
            market.drop_if_negligible()

    @compiled
    def place(self, market: Curve, item: int, side: float, amount: float) -> None:
        if math.isnan(self.stake):
            order_item(market, item, side * amount)
        else:
            order_for_cash(market, item, side, amount)


class _Chartist(Strategy):
    """Pushes log prices by `strength` times their distance from the trader's moving average."""

    uses_belief: ClassVar[bool] = False

    strength: Amount = 0.5
    """How much of that distance to trade."""
    memory: Fraction = 0.5
    """How much of the moving average is kept at each wake-up. 0 remembers the last price only."""
    stake: Fraction = 0.1
    """The largest share of their cash that one order may take."""

    _direction: float
    _average: Floats

    @compiled
    def start(self, trader: Trader, market: Curve) -> None:
        copy(market.prices, self._average)

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        for i in range(market.outcomes):
            price = market.prices[i]
            trend = math.log((price + 1e-6) / (self._average[i] + 1e-6))
            market.scratch[i] = price * math.exp(
                min(max(self._direction * self.strength * trend, -30), 30)
            )
            self._average[i] += (1 - self.memory) * (price - self._average[i])
        market.order_to(market.scratch)
        trader.afford(market, (1 - self.stake) * trader.cash)


class Momentum(_Chartist):
    """Buy what has been rising."""

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return {"_direction": 1.0}


class Contrarian(_Chartist):
    """Buy what has been falling."""

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return {"_direction": -1.0}


class Manipulator(Strategy):
    """Push one outcome's price to a target, whatever the truth, until a budget is spent."""

    uses_belief: ClassVar[bool] = False

    outcome: StrictInt | str = 0
    """The outcome, by name or position; or a security that pays 0 or 1, by name."""
    target: Fraction = 0.9
    """The price to push it to."""
    budget: Amount = None
    """The most to spend in one market. Left out, all their cash."""
    pace: Fraction = 1.0
    """The largest share of the remaining budget to spend at one wake-up."""

    _wanted: Floats  # 1 in the outcomes whose total price is pushed, and 0 in the rest.
    _push: Floats

    def prepare(self, setup: Setup) -> dict[str, Any]:
        securities = setup.securities
        if securities and self.outcome in {*securities.names} - {*setup.outcomes}:
            wanted = securities.bundle({str(self.outcome): 1.0})
            if set(wanted) != {0, 1}:
                raise InputError(
                    f"a manipulator's security must pay 0 or 1, unlike {self.outcome!r}"
                )
        else:
            wanted = 1.0 * (np.arange(len(setup.outcomes)) == setup.outcome(self.outcome))
        return {"_wanted": wanted}

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        inside = outside = 0.0
        for i in range(market.outcomes):
            market.scratch[i] = price = market.prices[i] + 1e-100
            inside, outside = (
                inside + price * self._wanted[i],
                outside + price * (1 - self._wanted[i]),
            )
        for i in range(market.outcomes):
            market.scratch[i] *= (
                self.target / inside if self._wanted[i] else (1 - self.target) / outside
            )
        market.order_to(market.scratch)
        if market.pending and market.tradables.restricted:
            market.tradables.confine(market)
            self.stretch(market, 1.0 if inside < self.target else -1.0)
        left = self.budget - trader.paid if self.budget - trader.paid < trader.cash else trader.cash
        trader.afford(market, trader.cash - self.pace * max(left, 0.0))

    @compiled
    def stretch(self, market: Curve, side: float) -> None:
        """Scale the pending order until it meets the target, or more of it no longer helps."""
        copy(market.bundle, self._push)
        low, high, gap = 0.0, math.inf, side * (self.target - dot(self._wanted, market.prices))
        for _ in range(50):
            size = max(2 * low, 1.0) if high == math.inf else (low + high) / 2
            order_scaled(market, self._push, size)
            left = side * (self.target - dot(self._wanted, market.fill))
            if left < 0:
                high = size
            elif high < math.inf or left < gap - 1e-4:
                low, gap = size, left
            else:
                break
        order_scaled(market, self._push, low)
        market.drop_if_negligible()


class Arbitrageur(Strategy):
    """Pump the maker with round trips, for as long as they pay."""

    uses_belief: ClassVar[bool] = False

    size: Scale = 100.0
    """The shares in each order. About the maker's liquidity works well."""
    legs: Annotated[Any, Varying(1, 1e6)] = 1.0
    """Orders each way in a round trip. 1 beats an optimistic maker; more beat its opposite."""
    patience: Amount = 3.0
    """Give up after this many round trips in a row without a new high in cash."""

    _step: int
    _high: float
    _failures: int

    @compiled
    def start(self, trader: Trader, market: Curve) -> None:
        self._step, self._high, self._failures = 0, 0.0, -1

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        legs = round(self.legs)
        leg = self._step % (2 * legs)
        if leg == 0:
            gained = -trader.paid > self._high + 1e-6 * self.size
            self._failures = 0 if gained else self._failures + 1
            self._high = max(self._high, -trader.paid)
            if self._failures >= self.patience:
                return
        self._step += 1
        if leg < legs:
            fill(market.scratch, 0.0)
            market.tradables.add(0, self.size, market.scratch)
        else:
            for i in range(market.outcomes):
                market.scratch[i] = -trader.shares[i] / (2 * legs - leg)
        market.order(market.scratch)
        market.pending = market.size > 0
        trader.afford(market, 0.0)
