"""The search for crowds whose statistics are the log's: the method of simulated moments.

Each wave simulates a few markets of many crowds, and an emulator learns from them how the statistics
follow from the knobs. Least squares on the emulator then finds crowds that fit, and the next wave
is drawn around those. Each crowd aims at the log's statistics plus an error such as another log
would have, from its own first guess, so that they differ as far as the log leaves open.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import least_squares

from ...analysis.figures.likeness import AMOUNTS
from ...market.native import Floats, Matrix
from .emulator import Emulator


class Wave(NamedTuple):
    share: float
    """Of all the simulations."""
    scatter: float
    """How far its points lie from the last wave's crowds."""
    caution: float
    """How far to distrust the emulator after it. At 0 the common knobs are settled."""
    crowds: int


CROWDS = 10
SPARE = 4
"""So many more are found, and the worst are dropped."""
WAVES = (
    Wave(0.2, 1.0, 1.0, 2 * CROWDS),
    Wave(0.12, 0.55, 0.5, 2 * CROWDS),
    Wave(0.12, 0.45, 0.2, 2 * CROWDS),
    Wave(0.12, 0.35, 0.1, 2 * CROWDS),
    Wave(0.12, 0.3, 0.03, CROWDS + SPARE),
    Wave(0.12, 0.25, 0.0, CROWDS + SPARE),
)
LOOKS, LOOK = 2, 0.1
"""The rest of the simulations show, twice, where the chosen crowds really stand."""
REMEMBERED = 3
"""The emulator learns from this many of the latest waves."""
LEEWAY = 0.03
"""No crowd of ours is the real one, so a statistic may be off by this, as a ratio or a correlation."""
DECISIVE = ("trades", "shares", "worst_case_loss")
"""These get no leeway, since budgets are set by them."""
EDGE = 3.5


class Moments:
    """The statistics that a log has, as means over a handful of markets."""

    def __init__(self, real: pl.DataFrame, handful: int, random: np.random.Generator) -> None:
        real = real.drop("market", "name", "kept_out")
        self.names = [c.name for c in real if c.is_not_nan().mean() > 0.5]  # pyright: ignore
        self.handful, self.markets = handful, len(real)
        self._logged = np.array([n in AMOUNTS or n.startswith("scale_") for n in self.names])
        values = real.select(self.names).to_numpy()
        self._sizes = np.nanmean(abs(values), axis=0) + 1e-12
        resampled = self.of(real[random.integers(len(real), size=4000 * handful)])
        self.target = np.nanmean(resampled, axis=0)
        self._whole = self.of(real, len(real))[0]
        self.is_decisive = np.isin(self.names, DECISIVE)
        self.variances = np.nanvar(resampled, axis=0)

    def by_crowd(self, markets: pl.DataFrame, crowds: int) -> Matrix:
        """A row for each crowd, to set against `target`.

        The logarithm of a handful's mean slights the rare, busy market, and a budget must not. So a
        decisive statistic is as far from its target as its plain mean is from the log's.
        """
        handfuls = self.of(markets).reshape(crowds, -1, len(self.names))
        usual = np.where(np.isfinite(handfuls), handfuls, self.target).mean(axis=1)
        plain = self.target + np.nan_to_num(self.of(markets, len(markets) // crowds) - self._whole)
        return np.where(self.is_decisive, plain, usual)

    def of(self, markets: pl.DataFrame, handful: int = 0) -> Matrix:
        """A row for each handful. Amounts are in logarithms, and a loss is a share of the log's."""
        columns = (pl.col(n) if n in markets else pl.lit(None).alias(n) for n in self.names)
        values = markets.with_columns(columns).select(self.names).cast(pl.Float64).to_numpy()
        values = values.reshape(-1, handful or self.handful, len(self.names))
        with np.errstate(all="ignore"):
            means = np.nansum(values, axis=1) / np.isfinite(values).sum(axis=1)
            relative = means / self._sizes
            means = np.where(self._logged, np.log(relative + 0.01), means)
        loss = self.names.index("worst_case_loss")
        means[:, loss] = np.arcsinh(2 * relative[:, loss])
        return means


def search(
    simulate: Callable[[Matrix], pl.DataFrame],
    moments: Moments,
    common: np.ndarray,
    points: int,
    random: np.random.Generator,
) -> Matrix:
    """The knobs of `CROWDS` crowds that fit, found by simulating `points` crowds in all.

    `common` tells, for each knob, whether the crowds must agree on it.
    """
    knobs, held = len(common), np.zeros_like(common)
    tried: list[Matrix] = []
    seen: list[Matrix] = []
    guesses, luck = _in_pairs(random, knobs), _in_pairs(random, len(moments.names))
    crowds, aim = np.zeros((1, knobs)), None
    for wave in WAVES:
        count = round(points * wave.share)
        centres = crowds[np.arange(count) % len(crowds)]
        tried.append((centres + wave.scatter * random.normal(size=centres.shape)).clip(-EDGE, EDGE))
        seen.append(moments.of(simulate(tried[-1])))
        aim = _Aim(tried[-REMEMBERED:], seen[-REMEMBERED:], moments, wave.caution)
        if not wave.caution:
            held, guesses[:, common] = common, crowds[:, common].mean(axis=0)
        crowds = np.array([aim.solve(guesses[k], held, luck[k]) for k in range(wave.crowds)])
    assert aim
    luck = luck[: len(crowds)]
    for _ in range(LOOKS):
        repeats = max(round(points * LOOK / len(crowds)), 1)
        markets = simulate(crowds.repeat(repeats, axis=0))
        levels = moments.by_crowd(markets, len(crowds))
        best = np.sort(aim.misfits(levels).argsort()[: max(len(crowds) - SPARE // LOOKS, CROWDS)])
        crowds = np.array([aim.level(crowds[k], levels[k], held, luck[k]) for k in best])
        luck = luck[best]
    return crowds


def _in_pairs(random: np.random.Generator, size: int) -> Matrix:
    """Normal draws, each followed by its opposite, so that a few crowds have the mean of many."""
    half = random.normal(size=(CROWDS, size))
    return np.hstack([half, -half]).reshape(-1, size)


class _Aim:
    """The distance from the log, in standard errors. `caution` widens them for a rough emulator."""

    def __init__(
        self, tried: list[Matrix], seen: list[Matrix], moments: Moments, caution: float
    ) -> None:
        self._points, values = np.vstack(tried), np.vstack(seen)
        self._values = np.where(np.isfinite(values), values, moments.target)
        emulator = Emulator(self._points, self._values)
        errors = emulator.errors[-len(tried[-1]) :]
        decisive = moments.is_decisive
        own = (errors**2).mean(axis=0) + 1e-12
        correlations = errors.T @ errors / len(errors) / np.sqrt(np.outer(own, own))
        sampling = np.maximum(own, moments.variances) * moments.handful / moments.markets
        spreads = np.sqrt(sampling + 0.3 * caution * own)
        self._luck = spreads[:, None] * _power(correlations, 0.5)
        # Left uncorrelated with the rest, the decisive statistics are not traded against them.
        correlations[decisive], correlations[:, decisive] = 0, 0
        leeway = np.where(decisive, 0.0, LEEWAY)
        spreads = np.where(decisive, 0.3, 1) * spreads
        covariance = np.outer(spreads, spreads) * correlations
        covariance += np.diag(np.where(decisive, 1, 0.3) * spreads**2 + leeway**2 + 1e-5)
        scales = np.sqrt(np.diag(covariance))
        self._whiten = _power(covariance / np.outer(scales, scales), -0.5) / scales
        self._emulator, self._target, self._is_firm = emulator, moments.target, decisive

    def solve(self, guess: Floats, held: np.ndarray, luck: Floats) -> Floats:
        """The crowd that is nearest both to `guess` and to the log with this `luck`."""
        target = self._target + self._luck @ luck
        misses = (self._values - self._emulator.errors - target) @ self._whiten.T
        costs = self._loss(np.hstack([misses, self._points - guess]) ** 2)[0].sum(axis=1)
        return self._descend(self._points[costs.argmin()], target, guess, held)

    def misfits(self, seen: Matrix) -> Floats:
        """How far each row is from the log. The decisive statistics count less, as `level` mends them."""
        misses = (seen - self._target) @ self._whiten.T * np.where(self._is_firm, 0.3, 1.0)
        padded = np.pad(misses, ((0, 0), (0, self._points.shape[1])))
        return self._loss(padded**2)[0].sum(axis=1)

    def level(self, crowd: Floats, seen: Floats, held: np.ndarray, luck: Floats) -> Floats:
        """The least change that makes up what `crowd` was `seen` to lack in the decisive statistics."""
        lack = self._target + self._luck @ luck - seen
        target = self._emulator(crowd) + lack * self._is_firm
        return self._descend(crowd, target, crowd, held, heed=0.2)

    def _descend(
        self, start: Floats, target: Floats, guess: Floats, held: np.ndarray, heed: float = 1.0
    ) -> Floats:
        """Knobs are pulled toward the guess, and those that are `held` stay there.

        `heed` is the weight of the statistics that are not decisive.
        """
        emulator, pulls = self._emulator, np.where(held, 100.0, 1.0)
        whiten = self._whiten * np.where(self._is_firm, 1.0, heed)[:, None]

        def residuals(knobs: Floats) -> Floats:
            return np.append(whiten @ (emulator(knobs) - target), pulls * (knobs - guess))

        def jacobian(knobs: Floats) -> Matrix:
            return np.vstack([whiten @ emulator.jacobian(knobs), np.diag(pulls)])

        # The emulator only knows where it has been.
        bounds = self._points.min(axis=0) - 0.1, self._points.max(axis=0) + 0.1
        how: Any = {"jac": jacobian, "bounds": bounds, "loss": self._loss, "ftol": 1e-3}
        start = np.where(held, guess, start).clip(*bounds)
        return np.where(held, guess, least_squares(residuals, start, max_nfev=30, **how).x)

    def _loss(self, squares: np.ndarray) -> np.ndarray:
        """With two derivatives. A statistic that no crowd can match must not rule the rest."""
        is_soft = np.append(~self._is_firm, np.zeros(self._points.shape[1]))
        root = np.sqrt(1 + squares * is_soft / 4)
        return np.array([2 * squares / (1 + root), 1 / root, is_soft / -8 / root**3])


def _power(symmetric: Matrix, exponent: float) -> Matrix:
    strengths, basis = np.linalg.eigh(symmetric)
    return basis * strengths.clip(1e-12) ** exponent @ basis.T
