"""Where a mean over real markets should fall, if one of a fit's crowds made them."""

from typing import NamedTuple

import numpy as np

from ...market.native import Matrix

LEVEL = 0.9
_DRAWS, _MOST_DRAWN = 4000, 100


class Band(NamedTuple):
    simulated: float
    low: float
    high: float


def band_of(values: Matrix, markets: float) -> Band:
    """For the mean of so many `markets`, or of endless ones, from a row of `values` for each crowd.

    It allows for which crowd is right, for the luck of those markets, and for that of the
    simulation. Rows also differ by chance, so their differences are shrunk by what chance explains.
    """
    known = np.isfinite(values)
    values, known = values[known.any(axis=1)], known[known.any(axis=1)]
    if not known.any():
        return Band(np.nan, np.nan, np.nan)
    random, mean = np.random.default_rng(0), float(values[known].mean())
    effects = np.nanmean(values, axis=1) - mean
    luck = (values - mean - effects[:, None])[known]
    by_chance = luck.var() * len(values) / known.sum()
    effects *= np.sqrt(max(1 - by_chance / (effects.var() + 1e-300), 0))
    drawn = int(min(markets, _MOST_DRAWN))
    means = mean + random.choice(effects, _DRAWS)
    means += random.choice(luck, (_DRAWS, drawn)).mean(axis=1) * np.sqrt(drawn / markets)
    means += random.normal(0, luck.std() / np.sqrt(known.sum()), _DRAWS)
    ends = np.quantile(means, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Band(mean, *ends.clip(values[known].min(), values[known].max()).tolist())
