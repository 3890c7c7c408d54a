"""Means, differences, tails and sensitivities over runs, each with its uncertainty."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ...market.native import Floats

_c = pl.col


def means(runs: pl.DataFrame, metrics: Sequence[str], level: float = 0.95) -> pl.DataFrame:
    """For each `cell` and metric, the mean with its Student t interval. Nulls are not counted.

    A few runs may all miss a longshot, and so hide the spread of `profit`. Where runs tell how much
    luck was in theirs, its deviation is at least √(var expected_profit + mean profit_sd²).
    A longshot skews the expected profit too, so its interval is widened by the Edgeworth term
    skew² (z⁴ + 2z² − 3)/18n.
    """
    from scipy.special import ndtri, stdtrit

    value = _c("value")
    table = (
        runs.select("cell", *(_c(metric).cast(pl.Float64) for metric in metrics))
        .unpivot(index="cell", variable_name="metric")
        .group_by("metric", "cell", maintain_order=True)
        .agg(runs=value.count(), mean=value.mean(), sd=value.std(), skew=value.skew(bias=False))
    )
    if "profit" in metrics and {"profit_sd", "expected_profit"} <= {*runs.columns}:
        spread = (_c("expected_profit").var() + (_c("profit_sd") ** 2).mean()).sqrt()
        least = runs.group_by("cell").agg(metric=pl.lit("profit"), least=spread)
        table = table.join(least, on=["metric", "cell"], how="left", maintain_order="left")
        table = table.with_columns(sd=pl.max_horizontal("sd", "least")).drop("least")
    count = table["runs"].to_numpy().astype(float)
    half = _c("sd") * pl.Series(stdtrit(count - 1, (1 + level) / 2) / np.sqrt(count.clip(1)))
    z, is_skewed = ndtri((1 + level) / 2), _c("metric").str.contains("expected_profit")
    widening = _c("skew").fill_nan(0).fill_null(0) ** 2 * (z**4 + 2 * z**2 - 3) / 18 / _c("runs")
    half = pl.when(is_skewed).then(half * (1 + widening)).otherwise(half)
    return table.with_columns(low=_c("mean") - half, high=_c("mean") + half).drop("skew")


def paired_differences(
    runs: pl.DataFrame, metrics: Sequence[str], baseline: int, level: float = 0.95, tries: int = 1
) -> pl.DataFrame:
    """Each cell less the baseline, replicate by replicate.

    `clear` is whether 0 is ruled out, allowing for as many `tries` (Bonferroni).
    """
    figures = runs.select("cell", "replicate", *(_c(m).cast(pl.Float64) for m in metrics))
    pairs = figures.filter(_c("cell") != baseline).join(
        figures.filter(cell=baseline), on="replicate", suffix="\0", maintain_order="left"
    )

    def gap(metric: str) -> pl.Expr:
        ours, theirs = _c(metric), _c(metric + "\0")
        # Rounding error is steady enough to pass for a clear difference.
        same = (ours - theirs).abs() <= 1e-9 * (ours.abs() + theirs.abs())
        return pl.when(same).then(0.0).otherwise(ours - theirs).alias(metric)

    gaps = pairs.select("cell", *map(gap, metrics))
    table, wide = (means(gaps, metrics, each) for each in (level, 1 - (1 - level) / tries))
    return table.with_columns(clear=((wide["low"] > 0) | (wide["high"] < 0)).fill_null(False))


def tails(runs: pl.DataFrame, losses: dict[str, pl.Expr], level: float = 0.95) -> pl.DataFrame:
    """For each `cell` and loss: its median, its quantile at `level`, and the mean beyond that.

    Expected shortfall is q + E[(loss − q)⁺]/(1 − level), which is the mean of exactly the worst
    1 − level of the runs, even where that is not a whole number of them.
    """
    value = _c("value").drop_nulls()
    quantile = value.quantile(level, "equiprobable")
    return (
        runs.select("cell", **losses)
        .unpivot(index="cell", variable_name="metric")
        .group_by("metric", "cell", maintain_order=True)
        .agg(
            runs=value.count(),
            median=value.median(),
            quantile=quantile,
            expected_shortfall=quantile + (value - quantile).clip(0).mean() / (1 - level),
            worst=value.max(),
        )
    )


def sobol(outputs: Floats, keys: Sequence[str], level: float = 0.95) -> pl.DataFrame:
    """Sobol indices from the outputs of Saltelli's design, with bootstrap intervals.

    `first` is the share of the variance that a key explains alone, `total` with its interactions.
    """
    from scipy.stats import sobol_indices

    blocks = outputs.reshape(len(keys) + 2, -1)
    points = blocks.shape[1]
    draws = np.vstack([np.arange(points), np.random.default_rng(0).choice(points, (200, points))])
    samples = blocks[:, draws]  # scipy takes each resample as one more output of the model.
    with np.errstate(invalid="ignore"):
        found = sobol_indices(
            func={"f_A": samples[0], "f_B": samples[1], "f_AB": samples[2:]}, n=points
        )
    columns: dict[str, Sequence[str] | Floats] = {"key": keys}
    for name, indices in (("first", found.first_order), ("total", found.total_order)):
        indices = indices.reshape(len(draws), len(keys))
        low, high = np.quantile(indices[1:], [(1 - level) / 2, (1 + level) / 2], axis=0)
        columns |= {name: indices[0], f"{name}_low": low, f"{name}_high": high}
    return pl.DataFrame(columns)
