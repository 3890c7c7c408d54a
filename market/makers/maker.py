"""What every maker has: a curve, a fee and a bound on its loss."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

from pydantic import Field

from ..desk import Desk
from ..native import Floats
from ..parts import Part, Positive, plain
from ..simplex import opening_prices
from .curve import Curve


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

    def curve(self, prior: Floats) -> Curve:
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

    def book(self, prior: Floats) -> Curve:
        book = self.curve(prior)
        book.fee_rate = self.fee
        return book

    def open(
        self, outcomes: int | None = None, prior: Sequence[float] | Floats | None = None
    ) -> Desk:
        """Open a market to trade with directly."""
        prices = opening_prices(outcomes, prior)
        return Desk(self.book(prices), self.loss_bound(prices))
