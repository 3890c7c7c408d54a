"""What is traded, and how it resolves."""

from typing import NamedTuple

import numpy as np

from .native import Floats
from .securities import Securities


class Question(NamedTuple):
    """The outcomes, their opening prices, and the securities on them if there are any."""

    outcomes: tuple[str, ...]
    prior: Floats
    securities: Securities | None = None


class Resolution(NamedTuple):
    """How a market ended: in one outcome, in a payout for each, void, or not yet.

    >>> Resolution(outcome=1).paid(3).tolist()
    [0.0, 1.0, 0.0]
    """

    outcome: int | None = None
    payout: Floats | None = None
    void: bool = False

    @property
    def settled(self) -> bool:
        return self.outcome is not None or self.payout is not None or self.void

    def paid(self, outcomes: int) -> Floats:
        """What a share of each outcome pays. Nothing, if the market is open or void."""
        if self.payout is not None:
            return np.array(self.payout, float)
        paid = np.zeros(outcomes)
        if self.outcome is not None:
            paid[self.outcome] = 1.0
        return paid

    def scored_against(self, outcomes: int) -> Floats:
        """What a forecast is held to: the same, but NaN where nothing was paid."""
        is_paid = self.outcome is not None or self.payout is not None
        return self.paid(outcomes) if is_paid else np.full(outcomes, np.nan)
