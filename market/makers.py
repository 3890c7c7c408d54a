"""The makers that are a learner on the logarithmic or the quadratic curve."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from .book import Book
from .curves import Logarithmic, Sparse, curve_for
from .descent import DescentSettings, PriorShare
from .desk import Desk
from .experts import BettingExperts
from .learners import Learner
from .native import Floats
from .parts import Part, Positive, plain
from .simplex import opening_prices


class Maker(Part, family="maker"):
    """An automated market maker: a learner, a curve and a fee."""

    default_kind: ClassVar[str] = "lmsr"
    convex: ClassVar[bool] = True
    """Whether the cost is convex in the bundle."""
    learns: ClassVar[bool] = False
    """Whether its quote comes from a learner, so that the papers' measures explain its profit."""

    liquidity: Positive = 100.0
    """The depth b. More of it means steadier prices and a larger possible loss."""
    fee: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of each pure purchase's cost that is charged on top."""

    def curve(self, prior: Floats) -> Book:
        """A fresh book that quotes `prior`."""
        raise NotImplementedError

    def loss_bound(self, prior: Floats) -> float | None:
        """The most that any flow can cost this maker, or None where no bound is proven."""
        return None

    def is_entropic(self) -> bool:
        """Whether it prices on the logarithmic curve at a fixed liquidity, as hedging needs."""
        return False

    def label(self) -> str:
        """Its kind, and the settings that are not the defaults."""
        defaults = {
            k: plain(f.get_default(call_default_factory=True))
            for k, f in type(self).model_fields.items()
        }
        settings = [
            f"{key}={value['kind'] if isinstance(value, dict) else value}".removesuffix(".0")
            for key, value in self.to_dict().items()
            if key not in ("kind", "liquidity", "members", "weights", "record_weights")
            and value != defaults[key]
        ]
        return " ".join([self.kind, *settings])

    def book(self, prior: Floats) -> Book:
        book = self.curve(prior)
        book.fee_rate = self.fee
        return book

    def open(
        self, outcomes: int | None = None, prior: Sequence[float] | Floats | None = None
    ) -> Desk:
        """Open a market to trade with directly."""
        prices = opening_prices(outcomes, prior)
        return Desk(self.book(prices), self.loss_bound(prices))


class Lmsr(Maker):
    """Hanson's logarithmic market scoring rule: C(q) = b ln Σ prior_i e^(q_i/b).

    It loses at most b ln(1/min prior), which is b ln d for an even prior.
    """

    def curve(self, prior: Floats) -> Book:
        return Logarithmic(prior.copy(), np.log(prior), liquidity=self.liquidity)

    def is_entropic(self) -> bool:
        return True

    def loss_bound(self, prior: Floats) -> float | None:
        return -self.liquidity * math.log(prior.min())


class Quadratic(Maker):
    """Prices move in proportion to shares sold, and can reach exactly 0 and 1.

    They are the projection of prior + q/b on the simplex. It loses at most (b/2) ‖e_i − prior‖².
    """

    def curve(self, prior: Floats) -> Book:
        return Sparse(prior.copy(), prior.copy(), liquidity=self.liquidity)

    def loss_bound(self, prior: Floats) -> float | None:
        return self.liquidity / 2 * float(1 - 2 * prior.min() + prior @ prior)


class Optimistic(DescentSettings, Maker):
    """LMSR that leans its quote toward the bundle it expects next. Its loss has no bound.

    It quotes w · e^(γM/b), where w is LMSR's price and M the predicted bundle.
    """

    learns: ClassVar[bool] = True

    def curve(self, prior: Floats) -> Book:
        return curve_for(self.descent(prior, self.liquidity, 0.0))


class Tracking(DescentSettings, Maker):
    """An optimistic maker that also drifts back to its prior. Its loss has no bound.

    After each trade w ← (1 − β) w + β · prior, so it catches a change of leader quickly.
    """

    learns: ClassVar[bool] = True

    share: PriorShare = "1/t"
    """The share β that returns to the prior after trade t: a number, "1/t" or "1/(t+1)"."""

    def curve(self, prior: Floats) -> Book:
        return curve_for(self.descent(prior, self.liquidity, self.share))


class CoinBetting(Maker):
    """Quotes by coin betting over the outcomes, with no learning rate. Its loss has no bound.

    `liquidity` only sets how fast a fill moves the price; the quote ignores the scale of trades.
    """

    learns: ClassVar[bool] = True

    floor: Annotated[float, Field(ge=1e-9, le=1)] = 0.02
    """The share of the prior in each quote. It keeps shares from being given away."""

    def curve(self, prior: Floats) -> Book:
        return curve_for(BettingExperts(span=0, floor=self.floor).player(prior, self.liquidity))

    def is_entropic(self) -> bool:
        return True


class Learning(Maker):
    """Quotes the play of any learner, such as your own. No loss bound is claimed."""

    learns: ClassVar[bool] = True

    learner: Learner
    """Its loss after each trade is minus the pure purchase over `liquidity`."""

    def curve(self, prior: Floats) -> Book:
        return curve_for(self.learner.player(prior, self.liquidity))

    def is_entropic(self) -> bool:
        return self.learner.is_entropic()
