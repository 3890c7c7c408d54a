"""What a log shows directly: how many traders come, when, and how unequally."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import least_squares
from scipy.special import ndtr, ndtri

from ...market.native import Floats
from .evidence import Evidence

RUSH = 0.1
"""The share of a market's life that a rush before the close lasts."""
STAY_SIGMA = 1.5
"""The standard deviation of the logarithm of how long traders stay."""
_UNITS = {"days": "days", "trade": "trades, as the log has no times", "time": "the log's own unit"}
_MOMENTS = (np.arange(200) + 0.5) / 200


class Habits(NamedTuple):
    horizon: float
    """How long the median market was traded."""
    time_unit: str
    stay: float | None
    """If trading fades: the share of a market's life by which half of the traders have left."""
    surge: float
    """The rush before the close, or 0."""
    traders: float
    """How many could trade in a market. Some never do."""
    inequality: float
    """The standard deviation of the logarithm of how often they come."""

    @property
    def presence(self) -> float:
        """The mean rate of wake-ups, over that at the open."""
        return float(_intensity(self.stay, self.surge).mean())


def habits_of(evidence: Evidence) -> Habits:
    tape = evidence.tape
    spans = tape.group_by("market").agg(pl.max("time") - pl.min("time"))["time"].to_numpy()
    stay, surge = _arrivals(*map(evidence.mean, ("trades", "early", "late")))
    horizon, unit = float(f"{np.median(spans):.2g}"), _UNITS[evidence.time_unit]
    if not 1e-3 <= horizon <= 1e5:  # As in milliseconds, where rates would be too small to state.
        horizon, unit = 100.0, "hundredths of a market's life"
    return Habits(horizon, unit, stay, surge, *_turnout(evidence, stay, surge))


def _intensity(stay: float | None, surge: float) -> Floats:
    """The rate of wake-ups over a market's life: P(still there) × (1 + surge e^(−left / RUSH))."""
    there = 1.0 if stay is None else ndtr(np.log(stay / _MOMENTS) / STAY_SIGMA)
    return there * (1 + surge * np.exp((_MOMENTS - 1) / RUSH))


def _arrivals(trades: float, early: float, late: float) -> tuple[float | None, float]:
    """The stay and the surge that put these shares of the trades in the first and last fifths."""
    if np.isnan(early):
        return None, 0.0
    # A market's first and last trades mark its span, so they say nothing of the rest.
    real = (np.array([early, late]) * trades - 1) / (trades - 2)

    def misfit(logs: Floats) -> Floats:
        fifths = _intensity(*np.exp(logs)).reshape(5, -1).sum(axis=1)
        return fifths[[0, -1]] / fifths.sum() - real

    found = least_squares(misfit, [0.0, 0.0], bounds=([-4, -5], [4, 6])).x
    stay, surge = np.exp(found).tolist()
    return (stay if stay < 3 else None), (surge if surge > 0.4 else 0.0)


def _turnout(evidence: Evidence, stay: float | None, surge: float) -> tuple[float, float]:
    """The N and σ that give the log's traders per market, and its chance of the same one twice.

    A trader of weight w, whose mean is 1, makes Poisson(T w / N) of the T trades. So
    N E[1 − e^(−T w / N)] of them trade, and two trades have one trader with chance E[w²] / N.
    """
    trades, seen, same = map(evidence.mean, ("trades", "traders", "same_trader"))
    if np.isnan(seen):
        return max(trades**0.6, 4), 0.5
    normals = ndtri((np.arange(40) + 0.5) / 40)
    stays = np.full(1, np.inf) if stay is None else stay * np.exp(STAY_SIGMA * normals)
    exposures = (_intensity(None, surge) * (stays[:, None] >= _MOMENTS)).mean(axis=1)

    def misfit(guess: Floats) -> list[float]:
        count, weights = np.exp(guess[0]), np.outer(np.exp(guess[1] * normals), exposures)
        weights /= weights.mean()
        active = -count * np.expm1(-trades * weights / count).mean()
        pairs = (weights**2).mean() / count
        return [3 * np.log(active / seen), np.log((pairs + 0.1 / trades) / (same + 0.1 / trades))]

    limits = [np.log(seen) - 1, 0], [np.log(10 * seen), 2]
    found = least_squares(misfit, [np.log(seen), 0.5], bounds=limits).x
    return float(np.exp(found[0])), float(found[1])
