"""The maker agent: it funds, opens, re-quotes, closes and settles its venue."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..market.makers.curve import Curve
from ..market.makers.curves import TINY
from ..market.makers.maker import Maker
from ..market.native import Floats
from ..market.parts import InputError
from ..market.question import Question
from ..market.venue import Venue
from .controls import Controls
from .engine.clock import CLOSE

if TYPE_CHECKING:
    from .engine.round import Round

Process = Generator[Any, Any, None]


class MakerAgent:
    """It lasts through all the rounds of a run, and has a new venue in each.

    Traders reach the venue without it, so it costs nothing while it has nothing to do.
    """

    def __init__(self, spec: Maker, question: Question) -> None:
        self.spec, self.question = spec, question
        self.memory: dict[Any, Any] = {}
        self.fund()

    def fund(self) -> None:
        """Stand behind a new venue with the maker's liquidity, at the prior."""
        self.settings = self.spec.without_process()
        self.venue = Venue(self._curve(self.settings, self.question.prior))
        # A process may re-quote in answer to any trade, so nothing is proven for it.
        self.loss_bound = None if self.spec.process else self.spec.loss_bound(self.question.prior)

    def carry_on(self) -> None:
        """Take the curve as it stands to a new venue. Its bound was proven for the prior only."""
        self.venue, self.loss_bound = Venue(self.venue.curve), None

    def requote(self, settings: Maker, prices: Floats) -> None:
        """Start a curve afresh at `prices`. The shares that have been sold stay sold."""
        self.venue.curve = self._curve(settings, np.maximum(prices, TINY))
        self.settings = settings

    def charge(self, settings: Maker) -> None:
        self.settings, self.venue.curve.fee_rate = settings, settings.fee

    def run(self, round_: "Round") -> Process:
        """One market, from its open to its settlement."""
        env = round_.env
        self.venue.is_open = True
        if self.spec.process:
            round_.start_process(self.spec, Controls(round_), None)
        yield env.at(env.horizon, CLOSE)
        self.venue.is_open = False
        round_.settle()

    def _curve(self, settings: Maker, prices: Floats) -> Curve:
        curve = settings.quoting(prices)
        if self.question.securities:
            curve.tradables = self.question.securities.tradables()
        return curve

    def changed(self, **changes: float) -> Maker:
        """Its settings with these changes, checked as a scenario's are."""
        if getattr(self.settings, "record_weights", False) and "fee" not in changes:
            raise InputError("a maker that records its weights cannot start afresh in mid-market")
        given = {key: getattr(self.settings, key) for key in self.settings.model_fields_set}
        return type(self.settings).from_dict(given | changes)
