"""Many markets on one budget.

Each round has an equal part of it, and each market an even share of that. Half of a share is kept
for its market, whenever that opens. The other halves make a pot, from which the n markets claim
what they need, each up to 1/√n of what the others have left.
"""

import math

from ..parts import InputError
from .commons import Commons
from .guard import Guarded, Pot


class BudgetPool:
    """What is left of `commons.budget` for the makers that draw on it, after all other bounds."""

    def __init__(self, commons: Commons) -> None:
        if (budget := commons.budget) is None:
            raise InputError(
                'maker.budget is "pooled", but there is no pool; give the scenario a top-level '
                "budget, or a replay a total budget"
            )
        self.markets, taken = 0, 0.0
        for maker, prior in commons.markets:
            if maker.draws_on(budget):
                self.markets += 1
                continue
            bound = maker.own_budget or maker.loss_bound(prior)
            if bound is None or (maker.needs_a_clock and not maker.is_budgeted):
                raise InputError(
                    f"the {maker.kind} maker has no loss bound, so the budget cannot cover all "
                    'markets; give it a budget of its own, or budget = "pooled"'
                )
            taken += commons.rounds * bound
        if taken >= budget:
            raise InputError(
                f"the other makers can lose {taken:,.6g}, which leaves nothing of the budget of "
                f"{budget:,.6g} for those that draw on it"
            )
        # Multiples of the budget's last digit add up to it exactly, in any order.
        openings, digit = self.markets * commons.rounds, math.ulp(budget)
        self.share = (budget - taken) / openings // digit * digit
        self._remainder = budget - taken - openings * self.share
        self._round, self._pot = -1, Pot()

    def admit(self, curve: Guarded, round_: int) -> float:
        """Fund a fresh curve, and return its share of the budget."""
        reserve = self.share / 2
        if round_ != self._round:
            self._round = round_
            self._pot = Pot(free=self.markets * reserve, portion=self.markets**-0.5)
        curve.fund(self.share, reserve, self._pot)
        remainder, self._remainder = self._remainder, 0.0
        return self.share + remainder
