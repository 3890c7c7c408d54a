"""A truth that differs from market to market, and moves within each."""

from collections.abc import Iterator

import numpy as np

from ...market.native import Floats
from ...market.parts import NonNegative
from .truths import Drifting, Path


class Wandering(Drifting):
    """A random walk in log-odds, from a point that is drawn anew for each market around `start`."""

    spread: NonNegative = 1.0
    """The standard deviation of the log-odds at which it begins."""

    def paths(self, prior: Floats, horizon: float, random: np.random.Generator) -> Iterator[Path]:
        centre = np.log(np.maximum(self.start or prior, 1e-300))
        walk = self.model_copy(update={"start": ()})  # It starts at the prior that it is given.
        while True:
            logs = centre + random.normal(0, self.spread * 0.5**0.5, len(prior))
            odds = np.exp(logs - logs.max())
            yield next(Drifting.paths(walk, odds / odds.sum(), horizon, random))

    def continues(self) -> bool:
        return False
