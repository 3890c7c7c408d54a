"""The tables under a study's answer."""

from typing import Any

import polars as pl

from ..figures.names import cell_of, heading_of, name_of
from ..figures.quotes import REACH
from ..formatting import number, plural
from ..results.study import Study
from .story import TextTable

MOST_ROWS = 30
INTERVALS = "± is a 95% confidence interval."


def unit_of(study: Study) -> str:
    return "market" if study.info["kind"] == "replay" else "run"


def by_cell(table: pl.DataFrame, title: str, note: str, differences: bool = False) -> TextTable:
    """A row for each cell and a column for each metric."""
    metrics = table["metric"].unique(maintain_order=True)
    cells = table["cell"].unique(maintain_order=True)
    rows: dict[int, list[str]] = {}
    for row in table.filter(pl.col("cell").is_in(cells.head(MOST_ROWS).to_list())).iter_rows(
        named=True
    ):
        name = row["label"]
        if row["failed"]:
            name += f" ({row['failed']:,} failed)"
        figure = cell_of(
            row["metric"], row["mean"], row["high"], differences or "profit" in row["metric"]
        )
        if differences and not row["clear"]:
            figure += " ~"
        rows.setdefault(row["cell"], [name]).append(figure)
    if len(cells) > MOST_ROWS:
        note += f" The first {MOST_ROWS} of {len(cells):,} cells are shown."
    return TextTable(
        title,
        ["", *(heading_of(metric, differences) for metric in metrics)],
        list(rows.values()),
        note,
    )


def means_table(study: Study) -> TextTable:
    count = plural(study.runs["replicate"].n_unique(), unit_of(study))
    metrics = study.headline_metrics
    if study.has("loss_bound") and study.has_maker:
        metrics.append("loss_bound")
    return by_cell(study.means(*metrics), f"Means over {count}", INTERVALS)


def book_tables(study: Study) -> list[TextTable]:
    if not study.has("orders"):
        return []
    extras = ("one_sided_time", "empty_time", "maker_share", "book_fees")
    metrics = ["spread", "book_depth", "fill_rate", *(k for k in extras if study.runs[k].sum())]
    means = study.means(*(metric for metric in metrics if metric not in study.headline_metrics))
    note = (
        f"{INTERVALS} In the spread, a missing bid counts as 0 and a missing ask as 100. Depth is "
        f"the shares to buy or sell within {100 * REACH:g} points of the mid."
    )
    return [by_cell(means, "The book", note)] if {*metrics} - {*study.headline_metrics} else []


def paired_table(study: Study) -> TextTable:
    differences = study.differences(*study.headline_metrics)
    others = (len(study.cells) - 1) * (len(study.compared_metrics) - len(study.headline_metrics))
    note = (
        f"{INTERVALS} ~ marks a difference that is within the noise, allowing for "
        f"{plural(len(differences) + others, 'comparison')}."
    )
    each = ", per market" if study.is_varied_replay else ""
    title = f"Paired differences from {study.cells['label'][0]}{each}"
    return by_cell(differences, title, note, differences=True)


def totals_table(study: Study) -> TextTable:
    """A replay's cells, each added up over the markets."""
    totals, first = study.totals().with_columns(study.cells["label"]), study.runs.filter(cell=0)
    keys = [k for k in ("profit", "worst_case_loss", "loss_bound", "brier") if totals[k].count()]
    rows = [
        [row["label"], *(number(row[key], key == "profit") for key in keys)]
        for row in totals.head(MOST_ROWS).iter_rows(named=True)
    ]
    notes = []
    if 0 < (resolved := first["profit"].count()) < len(first):
        notes.append(
            f"Profits and scores count only the {plural(resolved, 'market')} with an outcome."
        )
    if len(totals) > MOST_ROWS:
        notes.append(f"The first {MOST_ROWS} of {len(totals):,} cells are shown.")
    title = f"Totals over {plural(len(first), 'market')}"
    return TextTable(title, ["", *map(name_of, keys)], rows, " ".join(notes))


def tails_tables(study: Study) -> list[TextTable]:
    return [_tails_table(study)] if study.has_maker else []


def _tails_table(study: Study) -> TextTable:
    metric = "loss" if study.has("profit") else "worst_case_loss"
    tails = (
        study.tails().filter(~pl.col("cell").is_in(study.unseeded), metric=metric).head(MOST_ROWS)
    )
    keys = ("median", "quantile", "expected_shortfall", "worst")
    note = "Expected shortfall is the mean of the worst 5%. A negative loss is a profit."
    if study.runs["replicate"].n_unique() < 100:
        note += f" With under 100 {unit_of(study)}s, tails are rough."
    return TextTable(
        f"The maker's {name_of(metric)} in a bad {unit_of(study)}",
        ["", "median", "95th percentile", "expected shortfall", "worst seen"],
        [
            [row["label"], *(number(row[key]) for key in keys)]
            for row in tails.iter_rows(named=True)
        ],
        note,
    )


def sobol_table(indices: dict[str, pl.DataFrame]) -> TextTable:
    def index(row: dict[str, Any], name: str) -> str:
        return f"{row[name]:.2f} ({row[name + '_low']:.2f} to {row[name + '_high']:.2f})"

    return TextTable(
        "Sobol indices: the share of the variance that each key explains",
        ["key", "figure", "alone", "with interactions"],
        [
            [row["key"], name_of(metric), index(row, "first"), index(row, "total")]
            for metric, table in indices.items()
            for row in table.iter_rows(named=True)
        ],
        "In brackets, 95% bootstrap intervals. More points narrow them.",
    )
