"""Traders who keep a bid and an ask in the book, and the customers that their models assume."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np

from ...market.makers.curve import Curve
from ...market.native import compiled, inline
from ...market.parts import InputError
from ...market.simplex import fill
from .behaviour import Setup
from .distributions import Amount, Fraction, Scale, Varying
from .patient_trade import MOST_STAKED
from .quotes import bayesian_half_spread, bayesian_update, glosten_milgrom_quotes, inventory_quotes
from .strategies import Strategy
from .trader import Trader

MAX_ARRIVALS = 1e8


class _Quoter(Strategy):
    needs_a_book: ClassVar[bool] = True
    watches_fills: ClassVar[bool] = True

    size: Scale = 1.0
    """The shares in each quote, or fewer if cash is short."""

    _bid: float  # As last sent, on ticks.
    _ask: float

    def prepare(self, setup: Setup) -> dict[str, Any]:
        if len(setup.outcomes) != 2:
            raise InputError(
                f"{self.kind} quotes a market with two outcomes, not {len(setup.outcomes):,}"
            )
        return {}

    @compiled
    def quote(self, trader: Trader, market: Curve, bid: float, ask: float) -> None:
        """Replace its orders. Quotes go outward to ticks, and one that leaves (0, 1) is not shown."""
        book, ticks = market.book, market.book.ticks
        low = math.floor(min(max(bid, 0.0), 1.0) * ticks + 1e-9)
        high = math.ceil(min(max(ask, 0.0), 1.0) * ticks - 1e-9)
        if low >= high:
            low, high = high - 1, low + 1
        self._bid, self._ask = min(low, ticks - 1) / ticks, max(high, 1) / ticks
        book.cancel()
        # Only one of the two can lose, so the same cash backs both.
        cash = trader.cash + trader.account.escrow
        if self._bid > 0:
            most = MOST_STAKED * (cash + trader.shares[1]) / self._bid
            book.place(0, min(self.size, most), self._bid, math.inf, True)
        if self._ask < 1:
            most = MOST_STAKED * (cash + trader.shares[0]) / (1 - self._ask)
            book.place(0, -min(self.size, most), self._ask, math.inf, True)


class InventoryQuoter(_Quoter):
    """Quote around the belief, and lean against the inventory (Avellaneda and Stoikov).

    It leans harder as the close nears, when there is less time to trade a position away.
    """

    tolerance: Annotated[Any, Varying(1e-3, 1e6)] = 100.0
    """Risk tolerance, in cash, as for `cara`: 1/γ."""
    decay: Annotated[Any, Varying(1e-3, 1e6)] = 50.0
    """It expects fills to thin out by e^(−decay × distance from its belief). The spread is near 2/decay."""
    rate: Amount = 1.0
    """The fills per unit of time that it would expect on each side, at no distance."""

    _closes: float

    def prepare(self, setup: Setup) -> dict[str, Any]:
        if np.any(setup.number(self, "rate") * (setup.horizon - setup.opens) > MAX_ARRIVALS):
            raise InputError(f"{self.kind}: rate × the market's life is limited to 1e8")
        return super().prepare(setup) | {"_closes": setup.horizon}

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        bid, ask = inventory_quotes(
            _inside(trader.belief[0]),
            _held(trader) / self.size,
            self.size / self.tolerance,
            self.decay,
            self.rate * (self._closes - time),
        )
        self.quote(trader, market, bid, ask)


class GlostenMilgrom(_Quoter):
    """Quote what a share would be worth, given that someone wants to trade it (Glosten and Milgrom).

    It starts from the opening price, and learns only from its own fills.
    """

    uses_belief: ClassVar[bool] = False

    informed: Annotated[Any, Varying(0, 0.999)] = 0.2
    """The share of its customers that it takes to know the outcome. The rest toss a coin."""

    _prior: float

    @compiled
    def start(self, trader: Trader, market: Curve) -> None:
        self._prior = _inside(market.prices[0])

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        bid, ask = glosten_milgrom_quotes(self._prior, self.informed, -_held(trader) / self.size)
        self.quote(trader, market, bid, ask)


class BayesianQuoter(_Quoter):
    """Keep a normal belief about a share's value, and quote so that each fill breaks even (Das).

    It starts from the opening price, and learns from its own fills and from their absence.
    """

    uses_belief: ClassVar[bool] = False

    sd: Fraction = 0.1
    """How unsure of the value it is at the open."""
    noise: Annotated[Any, Varying(1e-6, 1e3)] = 0.05
    """The standard deviation of the error with which it takes customers to see the value."""
    drift: Amount = 0.0
    """How far it takes the value to wander in a unit of time. At 0 it grows ever surer."""
    patience: Scale = None
    """On waking after this long with no fill, it takes it that a customer passed. Left out, never."""

    _mean: float
    _variance: float
    _held: float  # These three are as of its last wake-up.
    _filled: float
    _woke: float
    _heard: float  # When it last learned something.

    @compiled
    def start(self, trader: Trader, market: Curve) -> None:
        self._mean, self._variance = market.prices[0], self.sd**2
        self._held, self._filled, self._woke = 0.0, 0.0, math.nan

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        if math.isnan(self._woke):
            self._woke = self._heard = time
        self._variance = min(self._variance + self.drift**2 * (time - self._woke), 1.0)
        filled, gained = trader.account.filled - self._filled, _held(trader) - self._held
        if filled > 0:
            if filled - gained > 1e-6 * filled:
                self.learn(self._ask, math.inf, time)
            if filled + gained > 1e-6 * filled:
                self.learn(-math.inf, self._bid, time)
        elif time - self._heard >= self.patience * (1 - 1e-9):
            low = self._bid if self._bid > 0 else -math.inf
            self.learn(low, self._ask if self._ask < 1 else math.inf, time)
        self._held, self._filled, self._woke = _held(trader), trader.account.filled, time
        half = bayesian_half_spread(self._variance, self.noise)
        self.quote(trader, market, self._mean - half, self._mean + half)

    @compiled
    def learn(self, low: float, high: float, time: float) -> None:
        mean, self._variance = bayesian_update(self._mean, self._variance, self.noise, low, high)
        self._mean, self._heard = _inside(mean), time


class Unit(Strategy):
    """Buy a fixed number of shares of the outcome that looks cheapest, if they are worth their cost."""

    size: Scale = 1.0
    """The shares in each order."""
    informed: Fraction = 1.0
    """The chance that they act on their belief. Otherwise they buy a random outcome, at any price."""

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        belief, prices = trader.belief, market.prices
        thinks, outcome = self.random.uniform() < self.informed, self.random.below(market.outcomes)
        for i in range(market.outcomes if thinks else 0):
            if belief[i] - prices[i] > belief[outcome] - prices[outcome]:
                outcome = i
        fill(market.scratch, 0.0)
        market.scratch[outcome] = self.size
        market.order(market.scratch)
        market.pending = not thinks or market.cost < self.size * belief[outcome]


@inline
def _held(trader: Trader) -> float:
    return trader.shares[0] - trader.shares[1]


@inline
def _inside(chance: float) -> float:
    return min(max(chance, 1e-9), 1 - 1e-9)
