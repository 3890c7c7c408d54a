"""Plots of studies with several markets. Every interval is a 95% confidence interval of a mean."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from ..figures.names import heading_of, scale_of
from ..results.choosing import cell_name, chosen_cells
from ..results.study import Study
from .style import COLOURS, MARKERS, given, legend, log_if_wide, plot, ring, rows_of, say

MOST_ROWS = 16


def _means(study: Study, metric: str) -> pl.DataFrame:
    means = study.by_market(metric).drop_nulls("mean")
    return means.with_columns(pl.col("mean", "low", "high") * scale_of(metric))


def _of_all(shown: int, count: int) -> str:
    return f" (the first {shown} of {count:,})" if shown < count else ""


@plot
def by_market(study: Study, ax: Axes | None = None, *, metric: str | None = None) -> Axes:
    """A figure for each entry of `[[markets]]`, in the first few cells."""
    ax, metric = given(ax), metric or study.accuracy_metric or study.money_metric
    if "market_runs" not in study.tables:
        return say(ax, "This study has one market.")
    table, entries, chosen = _means(study, metric), [], chosen_cells(study)
    every = table["entry"].unique(maintain_order=True).to_list()
    names = every[:MOST_ROWS]
    cells = table.filter(pl.col("entry").is_in(names)).partition_by("cell")[: len(COLOURS)]
    ax.set_title(f"Market by market{_of_all(len(names), len(every))}")
    rows_of(ax, names)
    for k, (rows, colour, marker) in enumerate(zip(cells, COLOURS, MARKERS, strict=False)):
        at = np.array(list(map(names.index, rows["entry"]))) + 0.12 * (k - (len(cells) - 1) / 2)
        ax.hlines(at, rows["low"].to_numpy(), rows["high"].to_numpy(), color=colour, lw=1.2)
        entries.append(
            (
                ax.plot(rows["mean"], at, marker, ms=4, color=colour)[0],
                cell_name(study, rows["cell"][0], chosen),
            )
        )
    ax.set_xlabel(heading_of(metric))
    legend(ax, entries, 40)
    return ax


@plot
def depths(study: Study, ax: Axes | None = None, *, metric: str | None = None) -> Axes:
    """From a budget's tuning: each entry's figure against its liquidity, and the one chosen."""
    ax = given(ax)
    if not study.shares_a_budget:
        return say(ax, "This study did not share a budget out.")
    found, entries = study.info["findings"], []
    metric = metric or str(found["objective"]["metric"])
    table = _means(study, metric).sort("liquidity")
    curves = table.partition_by("entry", as_dict=True)
    names = [name for name in study.info["entries"] if (name,) in curves]
    for name, colour, marker in zip(names, COLOURS, MARKERS, strict=False):
        rows = curves[name,].filter(pl.col("cell").is_in(found["ladder"]))
        x, mean, low, high = (rows[key].to_numpy() for key in ("liquidity", "mean", "low", "high"))
        ax.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
        entries.append((ax.plot(x, mean, color=colour, marker=marker, ms=3)[0], name))
        chosen = curves[name,].filter(cell=found["cell"])
        ring(ax, chosen["liquidity"], chosen["mean"], colour)[0].set_label(f"{name}, chosen")
    ax.set_title(f"What liquidity does to each market{_of_all(len(entries), len(names))}")
    log_if_wide(ax, "x", table["liquidity"])
    ax.set(xlabel="liquidity", ylabel=heading_of(metric))
    legend(ax, [*(entries if len(names) > 1 else []), ring(ax, [], [])])
    return ax
