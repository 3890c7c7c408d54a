"""A maker that bets on a habit of prices: that moves go on or reverse, or that favourites do."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ..native import Floats, compiled
from ..simplex import largest, softmax
from .curve import Curve
from .curves import Logarithmic
from .maker import Maker


class Leaning(Maker):
    """LMSR that leans with or against recent moves, and the favourite. Its loss has no bound.

    It quotes x ∝ prior · (p/prior)^(1 + favourite) · e^(trend · h), where p is LMSR's price on the
    same flow. After each trade h ← memory · h + the change in ln p.

    >>> desk = Leaning(trend=-0.5).open(2)
    >>> _ = desk.trade([100 * np.log(9), 0])  # LMSR's odds would be 9 to 1.
    >>> desk.quote.round(6).tolist()
    [0.75, 0.25]
    """

    trend: Annotated[float, Field(ge=-100, le=100)] = -0.5
    """Above 0 it expects recent moves to go on; below 0, to reverse."""
    memory: Annotated[float, Field(ge=0, lt=1)] = 0.7
    """The share of a move that still counts a trade later. At 0 only the last one counts."""
    favourite: Annotated[float, Field(ge=-1, le=100)] = 0.0
    """Above 0 it leans toward the outcomes that have gained on the prior; below 0, back to it."""

    def curve(self, prior: Floats) -> Curve:
        net, recent = np.zeros((2, len(prior)))
        return Leaned(
            prior.copy(),
            np.log(prior),
            liquidity=self.liquidity,
            origin=np.log(prior),
            net=net,
            recent=recent,
            trend=self.trend,
            memory=self.memory,
            stretch=1 + self.favourite,
        )

    def is_entropic(self) -> bool:
        return True


class Leaned(Logarithmic):
    origin: Floats  # ln prior.
    net: Floats  # ln(p/prior), up to a constant.
    recent: Floats  # h, likewise.
    trend: float
    memory: float
    stretch: float

    def resize(self, liquidity: float) -> bool:
        return False  # It starts afresh, as every maker with a memory does.

    def exposure(self) -> Floats | None:
        return None

    @compiled
    def advance(self) -> None:
        for i in range(self.outcomes):
            move = self.purchase[i] / self.liquidity
            self.net[i] += move
            self.recent[i] = self.memory * self.recent[i] + move
        top = largest(self.net)
        for i in range(self.outcomes):
            self.net[i] -= top  # Or volume would grow it, at the cost of precision.
            self.dual[i] = self.origin[i] + self.stretch * self.net[i] + self.trend * self.recent[i]
        softmax(self.dual, self.prices)
