"""Truths that move together, through a factor that their markets have in common."""

from typing import Any

import numpy as np


class Correlated(np.random.Generator):
    """A generator whose draws keep their distributions, and are tied to other markets' draws.

    Each normal, uniform, Poisson or Dirichlet draw is a rising function of √ρ Z + √(1 − ρ) E, a
    Gaussian copula. E is the market's own. Every market has its own copy of the stream `common`,
    so their kth draws share a Z. A high Z puts a drawn truth on the later outcomes, and a bell
    high in its range.
    """

    def __init__(self, own: np.random.Generator, common: np.random.Generator, share: float) -> None:
        super().__init__(own.bit_generator)
        self._common, self._share = common, share

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        size = np.broadcast(loc, scale).shape if size is None else size
        # A stream for each call keeps markets in step that draw different amounts.
        common = self._common.spawn(1)[0].standard_normal(size)
        own = self.standard_normal(size)
        return loc + scale * (self._share**0.5 * common + (1 - self._share) ** 0.5 * own)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        from scipy.special import ndtr  # Slow to import, and few runs need it.

        size = np.broadcast(low, high).shape if size is None else size
        return low + (high - low) * ndtr(self.normal(size=size))

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        from scipy.stats import poisson

        levels = self.uniform(size=np.shape(lam) if size is None else size)
        return poisson.ppf(levels, lam).astype(int)

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        """By breaking a stick: each outcome in turn takes a Beta share of what is left."""
        from scipy.special import betaincinv

        if size is not None:
            draws = [self.dirichlet(alpha) for _ in range(np.prod(size))]
            return np.reshape(draws, (*np.atleast_1d(size), -1))
        alpha = np.asarray(alpha, float)
        later = alpha[::-1].cumsum()[-2::-1]
        passed_on = betaincinv(later, alpha[:-1], self.uniform(size=len(later)))
        return -np.diff(np.concatenate([[1.0], passed_on.cumprod(), [0.0]]))
