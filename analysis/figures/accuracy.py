"""How good the prices were: scores, distances, calibration, and how fast news got in."""

from typing import Any

import numpy as np
import polars as pl

from ...market.native import Floats, Matrix


def brier(forecasts: Matrix, paid: Matrix, units: Matrix | None = None) -> Floats:
    """Σ_i (p_i − x_i)² for each row, where x_i is what outcome i paid: 1 if it happened.

    If only securities with payoffs `units` can be traded, it is the mean of their own yes/no scores.

    >>> brier(np.array([[0.75, 0.25]]), certain([0], 2)).tolist()  # 1/16 + 1/16
    [0.125]
    """
    if units is not None:
        return 2 * (((forecasts - paid) @ units.T) ** 2).mean(axis=-1)
    return ((forecasts - paid) ** 2).sum(axis=-1)


def log_score(forecasts: Matrix, paid: Matrix) -> Floats:
    """−Σ_i x_i ln p_i for each row: −ln p of what happened. A price of zero counts as 1e-300.

    >>> log_score(np.array([[0.5, 0.5]]), certain([0], 2)).round(4).tolist()  # ln 2
    [0.6931]
    """
    return 0.0 - (paid * np.log(np.maximum(forecasts, 1e-300))).sum(axis=-1)


def certain(outcomes: Any, width: int) -> Matrix:
    """What each outcome pays, when these happen."""
    return (np.asarray(outcomes)[..., None] == np.arange(width)).astype(float)


def distance(first: Matrix, second: Matrix, units: Matrix | None = None) -> Floats:
    """Row by row, the largest gap in the price of anything that pays from 0 to 1 and can be traded.

    That is one of `units`, or else any event, which makes it the total variation.

    >>> distance(np.array([[0.5, 0.5, 0]]), np.array([[0.25, 0.25, 0.5]])).tolist()
    [0.5]
    """
    if units is not None:
        return np.abs((first - second) @ units.T).max(axis=-1)
    return np.abs(first - second).sum(axis=-1) / 2


def gini(wealth: Floats) -> float | None:
    """0 when all have the same, and near 1 when one has everything.

    >>> gini(np.array([0.0, 0, 0, 8]))  # 1 − 1/n
    0.75
    """
    count, total = len(wealth), wealth.sum()
    if not total > 0:
        return None
    return max(float(np.sort(wealth) @ np.arange(1.0 - count, count, 2) / (count * total)), 0.0)


def calibration(markets: pl.DataFrame, bins: int = 10) -> pl.DataFrame:
    """How often outcomes happened, by their final price. Takes a table of markets or of runs.

    With two outcomes only the first counts, as the second mirrors it. `low` and `high` are a 95%
    Wilson interval.

    >>> markets = pl.DataFrame({"prices": [[0.75, 0.25]] * 4, "outcome": [0, 0, 0, 1]})
    >>> calibration(markets).select("price", "happened", "forecasts").rows()
    [(0.75, 0.75, 4)]
    """
    c = pl.col
    resolved = markets.drop_nulls("outcome").select(
        c("prices").cast(pl.List(pl.Float64)), "outcome"
    )
    forecasts = (
        resolved.with_columns(
            count=c("prices").list.len(), which=pl.int_ranges(c("prices").list.len())
        )
        .explode("prices", "which")
        .filter((c("count") > 2) | (c("which") == 0))
    )
    table = forecasts.group_by(bin=(c("prices") * bins).floor().clip(0, bins - 1)).agg(
        price=pl.mean("prices"), happened=(c("which") == c("outcome")).mean(), forecasts=pl.len()
    )
    share, pull = c("happened"), 1.96**2 / c("forecasts")
    centre = (share + pull / 2) / (1 + pull)
    half = (pull * share * (1 - share) + pull**2 / 4).sqrt() / (1 + pull)
    return table.sort("bin").drop("bin").with_columns(low=centre - half, high=centre + half)


class Absorption:
    """Times how long the price takes to make half the move that each item of news calls for.

    An item has until the next one. Items that call for less than a percentage point are not timed.
    """

    def __init__(self, times: Floats, before: Matrix, after: Matrix, opening: Floats) -> None:
        self._times, self._before, self._after = times, before, after
        self._starts, self._last = np.empty_like(before), opening
        self._begun = 0
        self.delays = np.full(len(times), np.nan)

    def columns(self) -> dict[str, Floats]:
        shifts = distance(self._before, self._after)
        return {"time": self._times, "shift": shifts, "absorption_time": self.delays}

    def add(self, times: Floats, prices: Matrix) -> None:
        """Take the next page of the tape."""
        edges = np.append(np.searchsorted(times, self._times), len(times))
        for item in range(max(self._begun - 1, 0), int(np.searchsorted(edges, len(times)))):
            first, stop = edges[item : item + 2]
            if item >= self._begun:
                self._starts[item], self._begun = (
                    prices[first - 1] if first else self._last,
                    item + 1,
                )
            shift = self._after[item] - self._before[item]
            if np.isnan(self.delays[item]) and np.abs(shift).sum() >= 0.02:
                there = (prices[first:stop] - self._starts[item]) @ shift >= shift @ shift / 2
                if there.any():
                    self.delays[item] = times[first + there.argmax()] - self._times[item]
        if len(times):
            self._last = prices[-1].copy()
