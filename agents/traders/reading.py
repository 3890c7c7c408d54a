"""A belief about a number, whose errors fall on the neighbouring outcomes."""

import math
from typing import Any

from ...market.buckets import MAX_BUCKETS
from ...market.makers.curve import Curve
from ...market.native import Floats, compiled
from ...market.parts import InputError
from ...market.simplex import normalise
from ..world.state import WorldState
from .behaviour import Setup
from .beliefs import Belief
from .distributions import Fraction


class Reading(Belief):
    """A noisy reading of a number, over outcomes that are in order. The default with a range.

    The trader sees the truth of the moment moved up or down the range by a normal error. They know
    how large such errors are, and widen their belief by as much.
    """

    noise: Fraction = 0.05
    """The standard deviation of the error, as a share of the range."""
    fresh: bool = True
    """Whether each wake-up brings a new error. If not, each trader keeps their first one."""

    _moves: Floats  # The share of a bucket's chance that moves by 1 − n, ..., n − 1 buckets.

    def prepare(self, setup: Setup) -> dict[str, Any]:
        if len(setup.outcomes) > MAX_BUCKETS:
            raise InputError(f"a reading belief takes {MAX_BUCKETS:,} outcomes at most")
        return {"_moves": 2 * len(setup.outcomes) - 1}

    @compiled
    def start(self, world: WorldState) -> None:
        self.draw_error()

    @compiled
    def observe(self, world: WorldState, time: float) -> None:
        truth = world.truths[world.moment(time)]
        count = len(truth)
        for i in range(count):
            chance = 0.0
            for j in range(count):
                chance += truth[j] * self._moves[count - 1 + i - j]
            self.opinion[i] = chance
        normalise(self.opinion)

    @compiled
    def update(self, market: Curve, world: WorldState, time: float) -> None:
        if self.fresh:
            self.draw_error()  # For the next wake-up: this one has been observed.

    @compiled
    def draw_error(self) -> None:
        """A point anywhere in a bucket, moved by e + σZ, lands k buckets on with this chance.

        With x = k − e it is max(1 − |x|, 0) + T(x − 1) − 2 T(x) + T(x + 1), where T is `tail`.
        """
        count = len(self.opinion)
        sigma = self.noise * count
        error = sigma * self.random.normal()
        before, here = self.tail(-count - error, sigma), self.tail(1 - count - error, sigma)
        for k in range(len(self._moves)):
            x = k + 1 - count - error
            after = self.tail(x + 1, sigma)
            self._moves[k] = max(max(1 - abs(x), 0.0) + before - 2 * here + after, 0.0)
            before, here = here, after

    @compiled
    def tail(self, x: float, sigma: float) -> float:
        """The mean of max(σZ − |x|, 0), which is σ φ(x/σ) − |x| Φ(−|x|/σ)."""
        if abs(x) >= 37 * sigma:  # It would underflow. This also covers no noise.
            return 0.0
        z = abs(x) / sigma
        density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        return sigma * (density - z * math.erfc(z / math.sqrt(2)) / 2)
