"""A study's figures market by market, where a run has several markets."""

from collections.abc import Sequence

import polars as pl

from . import uncertainty
from .numeric import POINTS
from .summary_keys import OF_ONE_QUESTION, summarise

ADDITIVE = (
    *("trades", "profit", "expected_profit", "worst_case_loss", "loss_bound", "revenue", "fees"),
    *("volume", "brier", "log_score", "poll_brier", "truth_distance", "mean_truth_distance"),
    *("poll_truth_distance", "pooled_distance", "median_error", "outcome_error"),
    "ranked_probability_score",
)
"""For each of these, a run's figure is the sum or the mean of its markets'."""
MARKET_FIGURES = (*ADDITIVE, "profit_sd", *POINTS)


def is_of_one_question(metric: str) -> bool:
    return metric in OF_ONE_QUESTION or metric.startswith("price.")


def market_means(rows: pl.DataFrame, metrics: Sequence[str], by: str, level: float) -> pl.DataFrame:
    """For each cell and each `name` or `entry`, means over the runs, with their intervals."""
    rows = rows.with_row_index("row").with_columns(
        group=pl.col("row").min().over("cell", by), draw=pl.col("row").min().over("run", by)
    )
    figures = rows.select(*dict.fromkeys([*metrics, "expected_profit", "profit_sd"]))
    draws = summarise(figures, rows["draw"]).join(
        rows.select(draw="row", cell="group"), on="draw", maintain_order="left"
    )
    groups = rows.group_by("group", maintain_order=True).agg(
        pl.first("cell", by), pl.n_unique("name").alias("markets"), pl.first("liquidity")
    )
    means = uncertainty.means(draws, metrics, level).rename({"cell": "group"})
    return groups.join(means, on="group", maintain_order="left_right").drop("group")
