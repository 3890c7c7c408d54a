"""Optimistic mirror descent: Algorithms 1 to 8 of Chen, Lu, Lin and Lin as one set of choices."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ..native import Floats, Struct, compiled, log, virtual
from ..parts import Model, Positive, Share
from ..simplex import copy, largest, project
from .bettors import Cocob, Purse
from .learners import Learner, Player
from .predictors import Forecast, Last, Predictor

PriorShare = Share | Literal["1/t", "1/(t+1)"]


class DescentSettings(Model):
    """The choices that the learner and the makers built on it have in common."""

    optimism: Annotated[float, Field(ge=-1e3, le=1e3)] | Literal["auto"] = 1.0
    """How far to lean toward the predicted bundle (γ). Negative bets on a reversal; "auto" learns it."""
    predictor: Predictor = Field(default_factory=Last)
    """Guesses the next bundle."""
    geometry: Literal["entropy", "euclidean"] = "entropy"
    """The regulariser. Entropy gives the logarithmic curve; Euclidean gives the quadratic."""
    update: Literal["lazy", "agile"] = "lazy"
    """Lazy projects the running total; agile projects after every step."""
    rate: Literal["fixed", "sqrt", "adaptive"] = "fixed"
    """Liquidity b = 1/η stays fixed, grows as b√t, or as √(b² + Σ ‖p_s‖‖p_s − p_(s−1)‖)."""

    def is_entropic(self) -> bool:
        return self.geometry == "entropy" and self.rate == "fixed"

    def descent(self, prior: Floats, liquidity: float, share: float | str) -> Player:
        total, last = np.zeros((2, len(prior)))
        player = Descent(
            prior,
            euclidean=self.geometry == "euclidean",
            liquidity=liquidity,
            opening_liquidity=liquidity,
            agile=self.update == "agile" or share != 0,
            grows=self.rate == "sqrt",
            adapts=self.rate == "adaptive",
            optimism=0.0 if self.optimism == "auto" else self.optimism,
            share=1.0 if isinstance(share, str) else share,
            share_fades=isinstance(share, str),
            share_delay=int(share == "1/(t+1)"),
            forecast=self.predictor.forecast(len(prior)),
            prior=prior,
            total=total,
            last=last,
        )
        player.origin, player.point = player.dual.copy(), player.dual.copy()
        if self.optimism == "auto":
            player.tuner = _Tuner(purse=Cocob().purse(), dual=prior.copy(), fill=prior.copy())
            player.tunes = True
        return player


class MirrorDescent(DescentSettings, Learner):
    """Plays argmin η <Σ losses + γ · predicted loss, x> + R(x), or its agile form.

    With `optimism=0` this is Follow the Regularized Leader. With a `share` it is the modified
    optimistic multiplicative update.
    """

    step: Positive = 1.0
    """The opening learning rate η."""
    share: PriorShare = 0.0
    """The share β of the weights that returns to the prior after each round. Implies agile."""

    def is_entropic(self) -> bool:
        return super().is_entropic() and self.step == 1

    def player(self, prior: Floats, liquidity: float) -> Player:
        return self.descent(prior, liquidity / self.step, self.share)


class Descent(Player):
    opening_liquidity: float
    agile: bool
    grows: bool
    adapts: bool
    optimism: float
    share: float
    share_fades: bool
    share_delay: int
    tunes: bool
    tuner: "Tuner"
    forecast: Forecast
    prior: Floats
    origin: Floats  # The prior's dual point.
    point: Floats  # The dual point before optimism.
    total: Floats
    last: Floats
    rounds: int
    path: float

    @compiled
    def learn(self, gain: Floats) -> None:
        self.rounds += 1
        if self.tunes:
            self.optimism = self.tuner.retune(self, gain)
        if self.agile:
            self.step_and_project(gain)
        self.adapt_rate(gain)
        step = 1 / self.liquidity
        if not self.agile:
            for i in range(len(gain)):
                self.total[i] += gain[i]
            top = largest(self.total)  # Only differences matter, and small numbers keep them.
            for i in range(len(gain)):
                self.total[i] -= top
                self.point[i] = self.origin[i] + step * self.total[i]
        self.forecast.observe(gain)
        for i in range(len(gain)):
            self.dual[i] = self.point[i] + step * self.optimism * self.forecast.guess[i]
        project(self.euclidean, self.dual, self.weights)

    @compiled
    def step_and_project(self, gain: Floats) -> None:
        depth = self.liquidity
        for i in range(len(gain)):
            self.point[i] += gain[i] / depth
        project(self.euclidean, self.point, self.weights)
        share = self.share / (self.rounds + self.share_delay) if self.share_fades else self.share
        flat = self.euclidean
        if flat or share > 0:
            for i in range(len(gain)):
                mixed = (1 - share) * self.weights[i] + share * self.prior[i]
                self.point[i] = mixed if flat else log(max(mixed, 1e-300))

    @compiled
    def adapt_rate(self, gain: Floats) -> None:
        if self.grows:
            self.liquidity = self.opening_liquidity * math.sqrt(self.rounds + 1)
        elif self.adapts:
            length, change = 0.0, 0.0
            for i in range(len(gain)):
                length += gain[i] ** 2
                change += (gain[i] - self.last[i]) ** 2
            self.path += math.sqrt(length) * math.sqrt(change)
            self.liquidity = math.sqrt(self.opening_liquidity**2 + self.path)
            copy(gain, self.last)


class Tuner(Struct):
    @virtual
    def retune(self, player: Descent, gain: Floats) -> float:
        """The optimism for the next round, given the gain that `player` is about to learn."""
        ...


class _Tuner(Tuner):
    """γ is a COCOB bettor's stake, held within ±1.

    A trade's revenue has the derivative <fill − quote, M> in γ. The coin is that over its largest
    size so far, so the bettor needs neither a rate nor a scale.
    """

    purse: Purse
    steepest: float
    dual: Floats
    fill: Floats

    @compiled
    def retune(self, player: Descent, gain: Floats) -> float:
        for i in range(len(gain)):
            self.dual[i] = player.dual[i] + gain[i] / player.liquidity
        project(player.euclidean, self.dual, self.fill)
        slope = 0.0
        for i in range(len(gain)):
            slope += (self.fill[i] - player.weights[i]) * player.forecast.guess[i]
        self.steepest = max(self.steepest, abs(slope))
        # At a limit, a coin that pushes further out would only pile up a stake that is never used.
        if slope != 0 and not (abs(player.optimism) == 1 and slope * player.optimism > 0):
            self.purse.flip(slope / self.steepest)
        stake = math.exp(min(self.purse.log_wealth, 600.0)) * self.purse.fraction()
        return min(max(stake, -1.0), 1.0)
