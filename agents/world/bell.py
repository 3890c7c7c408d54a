"""A truth about a number: chances with one peak, over outcomes that are in order."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from ...market.native import Floats, Ints, Matrix
from ...market.parts import Share
from .truths import Path, Truth, check_size


class Bell(Truth):
    """A normal curve over outcomes that are in order, cut off at the ends. The default with a range."""

    centre: Share | None = None
    """Its peak, as a share of the way up the range. Left out, it is drawn from the market's prior."""
    spread: Annotated[float, Field(ge=1e-9, le=1)] = 0.1
    """Its standard deviation, as a share of the range."""
    volatility: Share = 0.0
    """The standard deviation that the peak's random walk gains in one unit of time, in the same shares."""
    steps: Annotated[int, Field(ge=1)] = 200
    """How many even steps that walk takes before the close."""

    def paths(self, prior: Floats, horizon: float, random: np.random.Generator) -> Iterator[Path]:
        count = len(prior)
        while not self.volatility:
            yield Path(np.zeros(1), self._chances(self._opening(prior, random), count))
        check_size("world.truth.steps", self.steps, count)
        walk, step = self._opening(prior, random), self.volatility * (horizon / self.steps) ** 0.5
        while True:
            walk = np.append(walk[-1], random.normal(0, step, self.steps)).cumsum()
            times = np.linspace(0, horizon, self.steps + 1)
            ahead = partial(self._ahead, walk, step, count)
            yield Path(times, self._chances(walk, count), ahead=ahead)

    def continues(self) -> bool:
        return self.centre is not None or self.volatility > 0

    def _opening(self, prior: Floats, random: np.random.Generator) -> Floats:
        """One uniform draw, so that the peak stays put when only the number of buckets changes."""
        if self.centre is not None:
            return np.array([self.centre])
        edges = np.linspace(0, 1, len(prior) + 1)
        return np.interp(random.uniform(size=1), np.append(0, prior.cumsum()), edges)

    def _chances(self, walk: Floats, count: int) -> Matrix:
        """Φ((b − c)/σ) − Φ((a − c)/σ) for each bucket from a to b, over their sum.

        The walk is reflected at the ends of the range to give the peak c.
        """
        from scipy.special import ndtr  # Slow to import, and few runs need it.

        peaks = np.abs((walk + 1) % 2 - 1)
        masses = np.diff(ndtr((np.linspace(0, 1, count + 1) - peaks[:, None]) / self.spread))
        return masses / masses.sum(axis=1, keepdims=True)

    def _ahead(self, walk: Floats, step: float, count: int, times: Floats, rows: Ints) -> Matrix:
        """The mean of the curve over where the steps that are left may take its peak."""
        distinct, places = np.unique(rows, return_inverse=True)
        ends = (walk[row] + step * (self.steps - row) ** 0.5 * _draws() for row in distinct)
        return np.array([self._chances(end, count).mean(axis=0) for end in ends])[places]


def _draws() -> Floats:
    """Points that stand for a standard normal draw: the midpoint rule."""
    from scipy.special import ndtri

    return ndtri((np.arange(512) + 0.5) / 512)
