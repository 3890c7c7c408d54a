"""Each market's own figures. They travel in their run's row, so the journal keeps both or neither."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ...analysis.figures.by_market import MARKET_FIGURES
from ...analysis.figures.summary_keys import summarise
from ..scenario import Scenario
from .entries import entries_of

PACKED = "market_runs"
_LABELS = ("run", "cell", "replicate")


def has_market_rows(scenario: Scenario) -> bool:
    return bool(scenario.markets or scenario.budget)


def market_rows(markets: pl.DataFrame, runs: Sequence[tuple[int, Scenario]]) -> pl.DataFrame:
    """A row for each market of each run, from `markets`, which has one for each round too."""
    labels, places = [], []
    for run, scenario in runs:
        first = len(labels)
        depths = {e.name: float(e.funded.nominal_liquidity(e.prior)) for e in entries_of(scenario)}
        labels += [(run, x.name, x.entry, depths[x.entry]) for x in scenario.listings]
        places.append(np.tile(np.arange(first, len(labels)), scenario.rounds))
    figures = markets.select(
        (pl.col(key) if key in markets else pl.lit(None)).cast(pl.Float64).alias(key)
        for key in MARKET_FIGURES
    )
    totals = summarise(figures, pl.Series("place", np.concatenate(places))).drop("place")
    table = pl.DataFrame(labels, ["run", "name", "entry", "liquidity"], orient="row")
    return table.hstack(totals.cast({"trades": pl.Int64}))


def pack(runs: pl.DataFrame, markets: pl.DataFrame) -> pl.DataFrame:
    packed = markets.group_by("run").agg(pl.struct(pl.exclude(_LABELS)).alias(PACKED))
    return runs.join(packed, on="run", how="left", maintain_order="left")


def unpack(runs: pl.DataFrame) -> pl.DataFrame:
    packed = runs.select(*_LABELS, PACKED).drop_nulls(PACKED)
    return packed.explode(PACKED).unnest(PACKED)
