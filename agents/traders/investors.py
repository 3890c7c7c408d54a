"""Strategies that make the best trade for a utility, given holdings and budget."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np

from ...market.learning.bettors import KT, Cocob, Purse
from ...market.makers.curve import Curve
from ...market.native import Floats, Matrix, Rows, compiled
from ...market.parts import InputError
from ...market.simplex import dot, normalise
from ..world.state import WorldState
from .behaviour import Setup
from .best_trade import Optimiser
from .binary_trade import Binary
from .distributions import Amount, Fraction, Scale, Varying
from .newton_trade import Newton
from .patient_trade import Bidder, Laddering, Patient
from .strategies import Strategy
from .trader import Trader


class Equipped(Optimiser):
    """An optimiser that takes on a solver once its market turns out to need one."""

    has_limit: bool

    def get_ready(self, curve: Curve) -> None:
        is_plain = curve.logarithmic and not (curve.charges or curve.tradables.restricted)
        if (self.has_limit or not is_plain) and not self.solver.solve_slot:
            self.solver = Binary() if curve.outcomes == 2 else Newton(curve)


class Investor(Strategy, abstract=True):
    """A trader who maximises a utility, and so has a demand at every price."""

    spreads: ClassVar[bool] = True

    limit: Amount = None
    """The most shares of any outcome that a trader may hold. Left out, no limit."""

    rest: Fraction = None
    """With a book: place a limit order, this share of the way from the price to what the trader
    thinks a share is worth to them, and let it rest until they next wake. Left out, they only take or,
    in batches, place their demand at every price."""

    _optimiser: Optimiser
    _bidder: Bidder
    _aversion: float
    _tolerance: float
    _boldness: float

    def utility(
        self, setup: Setup, aversion: Any = 0.0, tolerance: Any = math.inf, boldness: Any = 1.0
    ) -> dict[str, Any]:
        optimiser = Equipped(len(setup.outcomes))
        bidder = Bidder()
        if self.rest is not None and not setup.has_book:
            raise InputError("rest leaves orders in a book, so the scenario needs a [book]")
        if self.rest is not None:
            bidder = Patient()
        elif setup.in_batches:
            bidder = Laddering()
        else:
            optimiser.has_limit = self.limit is not None
            setup.scene.optimisers[optimiser.address] = optimiser
        taste = {"_aversion": aversion, "_tolerance": tolerance, "_boldness": boldness}
        state = {"_optimiser": optimiser, "_bidder": bidder}
        return taste | state | {"_most_held": setup.number(self, "limit")}

    def tastes(self, traders: Rows[Trader]) -> Matrix:
        """For an auction: each one's `fractions`, `tolerances` and `aversions`, as `Demands` has them."""
        own = traders["strategy"]
        tolerances = np.where(own["_aversion"] > 0, 0.0, own["_tolerance"])
        # One who would bet against their belief wants more at a higher price, and might never clear.
        return np.array([np.maximum(own["_boldness"], 0.0), tolerances, own["_aversion"]])

    def note_auction(self, traders: Rows[Trader], prices: Floats) -> None:
        """Hear the prices at which an auction cleared."""

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        self.invest(trader, market)

    @compiled
    def invest(self, trader: Trader, market: Curve) -> None:
        optimiser = self._optimiser
        optimiser.aversion, optimiser.tolerance = self._aversion, self._tolerance
        optimiser.limit = self.limit
        for i in range(market.outcomes):
            mixed = self._boldness * trader.belief[i] + (1 - self._boldness) * market.prices[i]
            optimiser.chances[i] = max(mixed, 1e-300)
        normalise(optimiser.chances)
        if trader.stake:
            trader.stake.size(trader, optimiser.chances, market.prices, self._aversion)
        if self._bidder.bid_slot:
            self._bidder.bid(optimiser, trader, market, self.rest)
        else:
            optimiser.place(trader, market)


class RiskNeutral(Investor):
    """Maximise expected profit: move the price to the belief, or go all in trying."""

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return self.utility(setup)


class Cara(Investor):
    """Constant absolute risk aversion: utility −e^(−wealth/tolerance)."""

    tolerance: Scale = 100.0
    """Risk tolerance, in cash. Positions grow in proportion to it."""

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return self.utility(setup, tolerance=setup.number(self, "tolerance"))


class Kelly(Investor):
    """Maximise the expected logarithm of wealth, which never risks everything."""

    fraction: Fraction = 1.0
    """Fractional Kelly: act on this mix of the belief and the price."""

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return self.utility(setup, aversion=1.0, boldness=setup.number(self, "fraction"))


class Crra(Investor):
    """Constant relative risk aversion: utility wealth^(1 − aversion) / (1 − aversion)."""

    aversion: Annotated[Any, Varying(0.01, 100)] = 2.0
    """At 1 this is `kelly`. A small bet is about Kelly's divided by this."""

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return self.utility(setup, aversion=setup.number(self, "aversion"))


class _CoinBettor(Investor):
    """Fractional Kelly, with the fraction set by a coin bettor.

    The coin is what a full Kelly bet on the trader's belief would have returned since their last
    wake-up, or at settlement, over the largest such return so far. A negative fraction bets
    against the belief. Each starts with one win to their name, or they would never begin.
    """

    _purse: Purse
    _bet: Floats  # A full Kelly bet's shares per unit of wealth.
    _is_open: bool
    _largest: float

    def betting(self, setup: Setup, purse: Purse) -> dict[str, Any]:
        purse.flip(1.0)
        return self.utility(setup, aversion=1.0) | {"_purse": Rows(purse, setup.count, {})}

    def note_auction(self, traders: Rows[Trader], prices: Floats) -> None:
        own = traders["strategy"]
        own["_bet"][:], own["_is_open"] = traders["belief"] / np.maximum(prices, 1e-6), True

    @compiled
    def start(self, trader: Trader, market: Curve) -> None:
        self._boldness = self._purse.fraction()

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        self.score(dot(self._bet, market.prices))
        self._boldness = self._purse.fraction()
        self.invest(trader, market)
        # Measure from where the order ends, so that its own push does not count as a win.
        for i in range(market.outcomes):
            price = market.fill[i] if market.pending else market.prices[i]
            self._bet[i] = trader.belief[i] / max(price, 1e-6)
        self._is_open = True

    @compiled
    def settle(self, trader: Trader, world: WorldState) -> None:
        self.score(self._bet[world.outcome])

    @compiled
    def score(self, value: float) -> None:
        gain = min(value - 1, 1.0)
        if self._is_open and abs(gain) > 1e-9:
            self._largest = max(self._largest, abs(gain))
            self._purse.flip(gain / self._largest)
        self._is_open = False


class KtBettor(_CoinBettor):
    """Bet a share of Kelly that a KT bettor learns from how the trader's beliefs have paid."""

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return self.betting(setup, KT().purse())


class CocobBettor(_CoinBettor):
    """Bet a share of Kelly that a COCOB bettor learns from how the trader's beliefs have paid."""

    def prepare(self, setup: Setup) -> dict[str, Any]:
        return self.betting(setup, Cocob().purse())
