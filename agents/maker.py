"""The maker agent: it funds, opens, re-quotes, closes and settles its venue."""

from collections.abc import Generator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..market.book.batches import BatchVenue, Collected
from ..market.book.ladders import Pool, Resting
from ..market.book.matching import BookVenue
from ..market.book.rules import OrderBook
from ..market.makers.commons import Commons
from ..market.makers.curve import Curve
from ..market.makers.curves import TINY
from ..market.makers.fees import Fee, as_fee
from ..market.makers.maker import Maker
from ..market.native import Floats
from ..market.parts import InputError
from ..market.question import Question
from ..market.venue import Venue
from .controls import Controls
from .engine.clock import CLOSE

if TYPE_CHECKING:
    from .engine.live_market import LiveMarket
    from .engine.round import Round

Steps = Generator[Any, Any, None]


class MakerAgent:
    """It lasts through all the rounds of a run, and has a new venue in each.

    Traders reach the venue without it, so it costs nothing while it has nothing to do.
    """

    def __init__(
        self,
        spec: Maker,
        question: Question,
        commons: Commons,
        memory: dict[Any, Any],
        is_void: bool,
        book: OrderBook | None,
    ) -> None:
        self.spec, self.question, self.commons, self.memory = spec, question, commons, memory
        self.is_void, self.book = is_void, book
        self.was_steered = False  # From outside the scenario, which then cannot repeat the run.
        self.fund()

    def fund(self) -> None:
        """Stand behind a new venue with the maker's liquidity, at the prior."""
        self.settings = self.spec.left_alone()
        self.venue = self._venue(self._curve(self.settings, self.question.prior))
        # What a later change adds to the risk depends on the prices by then, so has no bound now.
        self.loss_bound = None
        commons = replace(self.commons, is_void=self.is_void)
        self.bound_share = self.settings.enter(self.venue.curve, commons)
        if self.spec.needs_a_clock and not self.spec.is_budgeted:
            self.bound_share = None
        elif self.bound_share is None:
            self.loss_bound = self.spec.loss_bound(self.question.prior)

    def carry_on(self) -> None:
        """Take the curve as it stands to a new venue. Its bound was proven for the prior only."""
        self.venue, self.loss_bound, self.bound_share = self._venue(self.venue.curve), None, None

    def set_liquidity(self, liquidity: float) -> Floats | None:
        """Change the depth at the same prices. Returns the exposure, as `requote` does."""
        settings, curve = self.changed(liquidity=liquidity), self.venue.curve
        if not curve.resize(settings.liquidity):
            return self._restart(settings, curve.prices)
        self.settings = settings
        return curve.exposure()

    def requote(self, prices: Floats) -> Floats | None:
        """Move the quote. Returns the most that further trades can cost in each outcome, if known."""
        return self._restart(self.changed(liquidity=self.venue.curve.liquidity), prices)

    def _restart(self, settings: Maker, prices: Floats) -> Floats | None:
        """Start a curve afresh at `prices`. The shares that have been sold stay sold."""
        if settings.is_budgeted:
            raise InputError(
                "a maker on a budget sets its own depth and quote; a process may only set its fee, "
                "and close or open it"
            )
        if getattr(settings, "record_weights", False):
            raise InputError(
                "a maker cannot start afresh while it records its weights; "
                "set maker.record_weights to false"
            )
        prices = np.maximum(prices, TINY)
        self.settings = settings
        self.venue.stand(self._curve(settings, prices))
        exposure, bound = self.venue.curve.exposure(), settings.loss_bound(prices)
        if exposure is None and bound is not None:
            return np.full(len(prices), bound)
        return exposure

    def charge(self, settings: Maker) -> None:
        self.venue.curve.set_tariff(as_fee(settings.fee).tariff())
        self.settings = settings

    def run(self, round_: "Round", market: "LiveMarket") -> Steps:
        """One market, from its open to its settlement."""
        env, closes = round_.env, market.world.horizon
        self.venue.is_open = True
        if self.spec.process:
            round_.start_process(self.spec, Controls(round_, market), None)
        for change in sorted(self.spec.depth_changes or (), key=lambda change: change.time):
            if change.time > env.now:
                yield env.at(change.time)
            controls = Controls(round_, market)
            controls.set_liquidity(change.factor * controls.liquidity)
        yield env.at(closes, CLOSE)
        self.venue.is_open = False
        round_.settle(market)

    def _venue(self, curve: Curve) -> Venue:
        if not self.book:
            return Venue(curve)
        # A round's books share a pool, so that an order which expires in one frees cash for all.
        round_, pool = self.commons.state.get(Pool, (None, None))
        if pool is None or round_ != self.commons.round:
            pool = Pool(Collected if self.book.batch else Resting)
            self.commons.state[Pool] = self.commons.round, pool
        return (BatchVenue if self.book.batch else BookVenue)(curve, self.book, pool)

    def _curve(self, settings: Maker, prices: Floats) -> Curve:
        curve = settings.quoting(prices)
        if self.question.securities:
            curve.tradables = self.question.securities.tradables()
        return curve

    def changed(self, **changes: float | Fee) -> Maker:
        """Its settings with these changes, checked as a scenario's are."""
        given = {key: getattr(self.settings, key) for key in self.settings.model_fields_set}
        return type(self.settings).from_dict(given | changes)
