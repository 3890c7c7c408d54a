"""Coin betting over experts (Orabona and Pál, 2016): a learner on the simplex with no rate."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from ..native import Floats, compiled
from ..parts import NonNegative, Share
from ..simplex import copy, dot, largest, normalise, smallest
from .learners import Learner, Player


class BettingExperts(Learner):
    """A KT bettor backs each outcome against the learner, which follows their positive stakes.

    Outcome i stakes w_i = W_i θ_i / (t + horizon/2), and the play is ∝ prior_i · max(w_i, 0).
    Its coin is its reward less the play's, floored at 0 while w_i ≤ 0.
    """

    horizon: Annotated[int, Field(ge=0)] = 0
    """The number of rounds, if it is known. Knowing it tightens the regret bound."""
    span: NonNegative = 1.0
    """The expected range of a round's losses. A wider round widens it from then on."""
    floor: Share = 0.0
    """The share of the prior that is mixed into each play, which can otherwise hold zeros."""

    def player(self, prior: Floats, liquidity: float) -> Player:
        return _Experts(
            prior,
            liquidity=liquidity,
            delay=self.horizon / 2,
            span=self.span * liquidity,
            floor=self.floor,
            prior=prior,
            backing=prior.copy(),
            wealth=np.ones(len(prior)),
            totals=np.zeros(len(prior)),
        )

    def regret_bound(self, rounds: int, prior_weight: float) -> float:
        """Guaranteed against an outcome with this prior weight, for losses within `span`.

        With KL = ln(1/weight): √(3T (3 + KL)) given the horizon, else √(2T (KL + ln 2√T)).
        """
        surprise = -math.log(prior_weight)
        if self.horizon:
            if rounds > self.horizon:
                return math.inf
            bound = math.sqrt(3 * self.horizon * (3 + surprise))
        else:
            bound = math.sqrt(2 * rounds * (surprise + math.log(2 * math.sqrt(rounds))))
        return self.span * (bound + self.floor * rounds)


class _Experts(Player):
    delay: float
    span: float
    floor: float
    prior: Floats
    backing: Floats  # The play before the floor.
    wealth: Floats
    totals: Floats
    rounds: int

    @compiled
    def learn(self, gain: Floats) -> None:
        self.rounds += 1
        self.span = max(self.span, largest(gain) - smallest(gain), 1e-300)
        own_gain = dot(self.backing, gain)
        for i in range(len(gain)):
            coin = (gain[i] - own_gain) / self.span
            coin = coin if self.totals[i] > 0 else max(coin, 0.0)
            self.wealth[i] *= 1 + coin * self.totals[i] / (self.rounds + self.delay)
            self.totals[i] += coin
            self.backing[i] = self.prior[i] * self.wealth[i] * max(self.totals[i], 0.0)
        if largest(self.backing) > 1e-300:
            normalise(self.backing)
        else:
            copy(self.prior, self.backing)
        for i in range(len(gain)):
            self.weights[i] = (1 - self.floor) * self.backing[i] + self.floor * self.prior[i]
            self.dual[i] = math.log(max(self.weights[i], 1e-300))
