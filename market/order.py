"""Orders and fills, and why an order may be refused."""

import math
from typing import NamedTuple

from numpy.typing import ArrayLike

from .native import Floats, Matrix

MAKER = -1
"""The maker's number as a party to a fill. Traders are numbered from 0."""

REASONS = (
    "not enough cash",
    "price limit",
    "too large",
    "arrived after the close",
    "position limit",
    "market closed",
    "nobody to trade with",
    "post-only order would take",
)
NO_CASH, PRICE_LIMIT, TOO_LARGE, TOO_LATE, POSITION_LIMIT, CLOSED, NO_OFFERS, WOULD_TAKE = range(8)
FILLED = -1
"""The order was accepted: it filled, or with a book at least some of it filled or rests."""


class Order(NamedTuple):
    """Shares to buy of each outcome or security, and the most to pay. Negative shares are sold."""

    bundle: ArrayLike
    most: float = math.inf


class Fill(NamedTuple):
    """A trade: `buyer` paid `seller` the `cost`, fee included, and the quote moved to `prices`."""

    time: float
    buyer: int
    seller: int
    bundle: tuple[float, ...]
    cost: float
    fee: float
    prices: tuple[float, ...]


class Fills(NamedTuple):
    """For each bundle of a flow: what it cost, the fee within that, and the next quote."""

    costs: Floats
    fees: Floats
    prices: Matrix
