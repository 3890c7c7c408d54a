"""What a study of several markets adds to its answer: the totals' spread, and each market's part."""

import json
from typing import Any

import polars as pl

from ..figures.names import cell_of, heading_of
from ..figures.numeric import buckets_of
from ..formatting import listing, number, plural, rounded
from ..results.study import Study
from .story import Story, TextTable
from .study_tables import INTERVALS, MOST_ROWS

MOST_MARKET_ROWS = 100


def with_markets(story: Story, study: Study) -> Story:
    if "markets" not in study.info.get("scenario", {}) or study.shares_a_budget:
        return story
    tables, is_tuning = list(story.tables), study.info["kind"] == "tune"
    if not is_tuning:
        tables += [_spread_table(study)] if study.has("profit") and study.has_maker else []
        tables.append(entry_table(study, study.by_market(), "Market by market"))
    elif (found := study.info["findings"])["best"]:
        chosen = study.by_market(fresh=True).filter(cell=found["cell"])
        tables.append(entry_table(study, chosen, "Market by market, on the fresh runs"))
    return story._replace(
        warnings=[*_own_keys(study), *story.warnings],
        tables=tables,
        method=[*story.method, "Amounts are totals over the markets, and errors are their means."],
    )


def _spread_table(study: Study) -> TextTable:
    return TextTable(
        "The maker's total profit from run to run",
        ["", "mean", "5th percentile", "median", "95th percentile"],
        [
            [row["label"], *(number(row[key], True) for key in ("mean", "low", "median", "high"))]
            for row in study.spread().head(MOST_ROWS).iter_rows(named=True)
        ],
        "Nine runs in ten fell between the two percentiles.",
    )


def entry_table(study: Study, means: pl.DataFrame, title: str) -> TextTable:
    """A row for each cell and entry of `means`, which comes from `Study.by_market`."""
    metrics = means["metric"].unique(maintain_order=True).to_list()
    if not study.has_maker:
        metrics = [key for key in metrics if key not in ("loss_bound", study.money_metric)]
        means = means.filter(pl.col("metric").is_in(metrics))
    groups, several = means.partition_by("cell", "entry"), means["cell"].n_unique() > 1
    rows = []
    for group in groups[:MOST_MARKET_ROWS]:
        first = group.row(0, named=True)
        name = f"{first['label']}: {first['entry']}" if several else first["entry"]
        figures = [_figure(study, row) for row in group.iter_rows(named=True)]
        count = f" ×{first['markets']:,}" if first["markets"] > 1 else ""
        is_absent = first["cell"] in study.unseeded
        rows.append([name + count, rounded(None if is_absent else first["liquidity"]), *figures])
    note = INTERVALS
    if (means["markets"] > 1).any():
        note += (
            " In a row of several markets (×), each has that liquidity; amounts are for them all."
        )
    if "median_error" in metrics:
        note += " The error of the median is in the question's own units."
    if len(groups) > MOST_MARKET_ROWS:
        note += f" The first {MOST_MARKET_ROWS} of {len(groups):,} rows are shown."
    return TextTable(title, ["", "liquidity", *map(heading_of, metrics)], rows, note)


def _figure(study: Study, row: dict[str, Any]) -> str:
    metric, mean = row["metric"], row["mean"]
    if metric == "loss_bound":
        return rounded(mean)
    text = cell_of(metric, mean, row["high"], signed="profit" in metric)
    buckets = row["entry"] in study.info["entries"] and buckets_of(study.info, row["entry"])
    in_days = metric == "median_error" and mean is not None and buckets and buckets.first_day
    return f"{text} days" if in_days else text


def _own_keys(study: Study) -> list[str]:
    """Which entries the study's changes to the scenario's maker or world do not reach."""
    changed, entries = _changed_keys(study), study.info["entries"]
    kept: dict[str, list[str]] = {}
    for part in ("maker", "world"):
        for name, entry in entries.items():
            for key in (f"{part}.{own}" for own in entry["market"].get(part, ())):
                if any(_overlap(key, other) for other in changed):
                    kept.setdefault(key, []).append(f"“{name}”")
    return [
        f"{names[0]} sets its own {key}, so this study's change of that key does not reach it."
        if len(names) == 1
        else f"{listing(names) if len(names) <= 6 else plural(len(names), 'market')} set their own "
        f"{key}, so this study's change of that key does not reach them."
        for key, names in kept.items()
    ]


def _changed_keys(study: Study) -> set[str]:
    """A whole maker or world counts for the keys in which it differs from the scenario's."""
    keys = set()
    for settings in study.cells["settings"]:
        for key, value in json.loads(settings).items():
            usual = study.info["scenario"].get(key, {})
            if key in ("maker", "world") and isinstance(value, dict):
                keys |= {f"{key}.{k}" for k, v in value.items() if v != usual.get(k)}
            else:
                keys.add("maker.kind" if key == "maker" else key)
    return keys


def _overlap(key: str, other: str) -> bool:
    return f"{key}.".startswith(f"{other}.") or other.startswith(f"{key}.")
