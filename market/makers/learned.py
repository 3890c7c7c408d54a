"""The makers whose quote is a learner's play."""

from typing import Annotated, ClassVar

from pydantic import Field

from ..learning.descent import DescentSettings, PriorShare
from ..learning.experts import BettingExperts
from ..learning.learners import Learner
from ..native import Floats
from .curve import Curve
from .curves import curve_for
from .maker import Maker


class Optimistic(DescentSettings, Maker):
    """LMSR that leans its quote toward the bundle it expects next. Its loss has no bound.

    It quotes w · e^(γM/b), where w is LMSR's price and M the predicted bundle.
    """

    learns: ClassVar[bool] = True

    def curve(self, prior: Floats) -> Curve:
        return curve_for(self.descent(prior, self.liquidity, 0.0))

    @property
    def depth_varies(self) -> bool:
        return self.is_budgeted or self.rate != "fixed"


class Tracking(DescentSettings, Maker):
    """An optimistic maker that also drifts back to its prior. Its loss has no bound.

    After each trade w ← (1 − β) w + β · prior, so it catches a change of leader quickly.
    """

    learns: ClassVar[bool] = True

    share: PriorShare = "1/t"
    """The share β that returns to the prior after trade t: a number, "1/t" or "1/(t+1)"."""

    def curve(self, prior: Floats) -> Curve:
        return curve_for(self.descent(prior, self.liquidity, self.share))

    @property
    def depth_varies(self) -> bool:
        return self.is_budgeted or self.rate != "fixed"


class CoinBetting(Maker):
    """Quotes by coin betting over the outcomes, with no learning rate. Its loss has no bound.

    `liquidity` only sets how fast a fill moves the price; the quote ignores the scale of trades.
    """

    learns: ClassVar[bool] = True

    floor: Annotated[float, Field(ge=1e-9, le=1)] = 0.02
    """The share of the prior in each quote. It keeps shares from being given away."""

    def curve(self, prior: Floats) -> Curve:
        return curve_for(BettingExperts(span=0, floor=self.floor).player(prior, self.liquidity))

    def is_entropic(self) -> bool:
        return True


class Learning(Maker):
    """Quotes the play of any learner, such as your own. No loss bound is claimed."""

    learns: ClassVar[bool] = True

    learner: Learner
    """Its loss after each trade is minus the pure purchase over `liquidity`."""

    def curve(self, prior: Floats) -> Curve:
        return curve_for(self.learner.player(prior, self.liquidity))

    def is_entropic(self) -> bool:
        return self.learner.is_entropic()

    @property
    def depth_varies(self) -> bool:
        return self.is_budgeted or getattr(self.learner, "rate", None) in ("sqrt", "adaptive")
