"""The maker that needs only a budget."""

import math
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from ..native import Floats, compiled
from ..parts import Share
from .curve import Curve
from .curves import TINY
from .guard import Guarded, Pot
from .maker import Maker

# These were chosen on `crowds(1, 100)` of benchmarks/crowds.py. The error is flat around them.
USUAL_MOVE = 0.125
LEAST_RATIO = 0.01
PULL = 0.6
STEP = 0.5
MEMORY = 0.7


class SelfSizing(Maker):
    """An LMSR that learns its depth from the flow, and loses at most its `budget`.

    It deepens while moves of the price are large or cancel, and thins while they are small or add up.
    With no `budget` it draws on the scenario's, or else risks what an LMSR of its `liquidity` does.
    """

    sized_by: ClassVar[str] = "budget"

    sure_share: Share = 0.1
    """The most that it may lose in every outcome at once, as a share of the budget."""
    opening: Annotated[float, Field(ge=1e-9, le=1)] = 0.05
    """Its opening depth, as a share of that of the LMSR whose loss bound is the budget."""

    @property
    def is_budgeted(self) -> bool:
        return True

    def draws_on(self, pool: float | None) -> bool:
        return super().draws_on(pool) or (self.budget is None and pool is not None)

    def curve(self, prior: Floats) -> Curve:
        return Sizing(
            prior.copy(),
            np.log(prior),
            self.loss_bound(prior),
            opening=self.opening,
            sure_share=self.sure_share,
            trend=np.zeros(len(prior)),
        )

    def loss_bound(self, prior: Floats) -> float:
        """Its budget, whatever the prior.

        >>> desk = SelfSizing(budget=50).open(prior=[0.9, 0.1])
        >>> _ = desk.replay([[1, 0], [0, 1]] * 500 + [[0, 1e6]])
        >>> desk.worst_case_loss < 50.000001, desk.loss_bound
        (True, 50.0)
        """
        return self.own_budget or -self.liquidity * math.log(prior.min())

    def nominal_liquidity(self, prior: Floats) -> float:
        return self.loss_bound(prior) / -math.log(prior.min())


class Sizing(Guarded):
    """Besides the budget, it guards S = −b ln Σ e^(−W_i/b), which is at least min L_i.

    S = −b ln Σ p_i e^(−L_i/b) is a mean of the L_i that rises with b. It starts at 0, a fill does
    not change it, and the curve deepens only as far as keeps S within the allowance.
    """

    opening: float
    sure_share: float
    allowance: float
    trades: int
    trend: Floats  # The moves so far, each fading by MEMORY a trade.
    move_energy: float  # Σ ‖m‖².
    trend_energy: float

    def opening_depth(self, affordable: float) -> float:
        return self.opening * affordable

    def fund(self, budget: float, reserve: float, pot: Pot) -> None:
        super().fund(budget, reserve, pot)
        self.allowance = self.sure_share * budget

    @compiled
    def advance(self) -> None:
        growth = self.growth() if self.size > 0 else 0.0  # A complete set tells nothing.
        depth = max(self.liquidity * math.exp(growth), self.thinnest)
        if depth > self.liquidity:
            depth = self.within_allowance(min(depth, self.deepest(self.fill_dual)))
        self.stand(self.fill, self.fill_dual, depth)

    @compiled
    def growth(self) -> float:
        """The change in ln b after trade t, whose move is m_i = (p′_i − p_i) / √((p_i + p′_i)/2):

            PULL/t · ln(LEAST_RATIO + ‖m‖ √t / USUAL_MOVE)  −  STEP/√t · correlation(m, trend)

        The first term averages, in logarithms, the depths at which each move would have been
        USUAL_MOVE/√t. Moves thus shrink as evidence builds up. The second corrects that for a
        crowd whose moves add up, as after a drifting truth, or cancel, as noise does.
        """
        move_energy = trend_energy = echo = 0.0
        for i in range(self.outcomes):
            before, after = self.prices[i], self.fill[i]
            move = (after - before) / math.sqrt((before + after) / 2 + TINY)
            move_energy += move * move
            trend_energy += self.trend[i] ** 2
            echo += move * self.trend[i]
            self.trend[i] = MEMORY * self.trend[i] + move
        self.trades += 1
        self.move_energy += move_energy
        self.trend_energy += trend_energy
        usual_echo = math.sqrt(self.move_energy * self.trend_energy) / self.trades
        correlation = min(max(echo / (usual_echo + TINY), -1.0), 1.0)
        ratio = LEAST_RATIO + math.sqrt(move_energy * self.trades) / USUAL_MOVE
        return PULL / self.trades * math.log(ratio) - STEP / math.sqrt(self.trades) * correlation

    @compiled
    def within_allowance(self, depth: float) -> float:
        """`depth`, or if S would pass the allowance there, one near the most at which it does not."""
        if self.is_within_allowance(depth):
            return depth
        low, high = self.liquidity, depth
        for _ in range(6):
            middle = (low + high) / 2
            low, high = (middle, high) if self.is_within_allowance(middle) else (low, middle)
        return low

    @compiled
    def is_within_allowance(self, depth: float) -> bool:
        """S ≤ allowance just when Σ p_i e^((allowance − L_i)/b) ≥ 1."""
        total = 0.0
        for i in range(self.outcomes):
            loss = self.worst[i] + self.liquidity * self.fill_dual[i]
            total += math.exp(min(self.fill_dual[i] + (self.allowance - loss) / depth, 1.0))
        return total > 1
