"""A book's rules, as a scenario gives them, and the maker that is not there."""

from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from ..makers.curve import Curve
from ..makers.fees import NumberOrFee
from ..makers.maker import Maker
from ..native import Floats
from ..parts import InputError, Model, Positive

MAX_OUTCOMES = 100
MAX_LEVELS = 20_000_000
MAX_BATCHES = 10_000_000


class OrderBook(Model):
    """An order book: limit orders rest, and fill by price and then by time."""

    tick: Annotated[float, Field(ge=1e-4, le=0.5)] = 0.01
    """The step between the prices at which orders can rest. It must divide 1."""
    taker_fee: NumberOrFee = 0.0
    """What the exchange charges on all that an order fills on arrival. The maker's fee is its own."""
    resting_fee: NumberOrFee = 0.0
    """What it charges when a resting order is filled."""
    reset: bool = False
    """Whether each trade cancels every resting order, as in Gode and Sunder's experiments."""
    batch: Positive | None = None
    """Collect orders, and clear them at one price at each multiple of this time and at the close.
    Left out, orders fill as they arrive."""

    @field_validator("tick")
    @classmethod
    def _check_tick(cls, tick: float) -> float:
        if abs(round(1 / tick) * tick - 1) > 1e-9:
            raise ValueError(f"must divide 1, as 0.01 or 0.005 do and {tick:g} does not")
        return tick

    @property
    def ticks(self) -> int:
        return round(1 / self.tick)


class NoMaker(Maker, kind="none"):
    """No maker: traders meet only each other, in the `book`. The price is that of the last trade."""

    def curve(self, prior: Floats) -> Curve:
        return Absent(prior.copy(), np.log(prior), liquidity=self.liquidity)

    def loss_bound(self, prior: Floats) -> float | None:
        return 0.0


class Absent(Curve):
    """It only holds the last prices."""

    def price(self) -> float:
        raise InputError('the maker "none" does not trade; it is for a scenario with a [book]')

    reach = price
