"""The page's table of all markets, with each one's path of prices."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..figures.numeric import buckets_of
from ..figures.thinning import extremes
from ..formatting import market_name, number, outcome_name
from ..results.result import Result
from ..results.storage import Stored
from ..results.study import Study
from .replay_text import ending
from .story import TextTable

# Together they keep the page under 5 MB.
MOST_MARKETS = 3000
MOST_POINTS = 80_000
MOST_MAKERS = 6


class Finder(NamedTuple):
    table: TextTable
    paths: list[dict[str, Any]]
    """For each row: `dates`, and `series`, each with a `name`, `x` and `y`. Empty without a tape."""


def finder_of(subject: Stored) -> Finder | None:
    """Largest losses first. With several makers, that is each market's largest under any of them."""
    results = _results_of(subject)
    if not results or len(markets := next(iter(results.values())).markets) < 2:
        return None
    key = next(
        k for k in ("expected_profit", "profit", "trades") if k in markets and markets[k].count()
    )
    gains = [
        (own[key] if key != "trades" else pl.Series([None] * len(own), dtype=pl.Float64))
        .fill_null(-own["worst_case_loss"])
        .to_numpy()
        for own in (result.markets for result in results.values())
    ]
    order = np.argsort(np.min(gains, axis=0), kind="stable")[:MOST_MARKETS].tolist()
    columns = _columns(results, None if key == "trades" else key, order)
    note = "The largest losses come first."
    if len(order) < len(markets):
        note = f"The {len(order):,} largest losses of {len(markets):,} markets; the saved tables have all."
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    title = "Every market" if "name" in markets else "Every round"
    has_tapes = all("trades" in result.tables for result in results.values())
    paths = [_paths(results, k, MOST_POINTS // len(order)) for k in order] if has_tapes else []
    return Finder(TextTable(title, list(columns), rows, note), paths)


def _results_of(subject: Stored) -> dict[str, Result]:
    if isinstance(subject, Result):
        return {"": subject}
    if isinstance(subject, Study) and subject.info["kind"] == "replay":
        labels = subject.cells["label"].head(MOST_MAKERS)
        return {label: subject.result(cell) for cell, label in enumerate(labels)}
    return {}


def _columns(
    results: dict[str, Result], money: str | None, order: list[int]
) -> dict[str, list[str]]:
    first = next(iter(results.values()))
    rows = first.markets[order].to_dicts()
    names = [[outcome_name(name) for name in row.get("names") or first.outcomes] for row in rows]
    columns = {"": [market_name(row)[:120] for row in rows]}
    if len(results) == 1:
        columns["forecast"] = [
            forecast(first, *pair)[:60] for pair in zip(rows, names, strict=True)
        ]
    columns["outcome"] = [ending(*pair)[:60] for pair in zip(rows, names, strict=True)]
    columns["trades"] = [number(row["trades"]) for row in rows]
    keys = [money or "worst_case_loss"] if len(results) > 1 else [money, "worst_case_loss"]
    for label, result in results.items():
        for key in filter(None, keys):
            heading = key.replace("_case_", "-case ").replace("_", " ")
            figures = result.markets[key].gather(order)
            columns[f"{heading}, {label}" if label else heading] = [
                number(figure, signed="profit" in key) for figure in figures
            ]
    if "truth_distance" in first.markets:
        columns["error, points"] = [f"{100 * row['truth_distance']:.1f}" for row in rows]
    return columns


def forecast(result: Result, row: dict[str, Any], names: list[str]) -> str:
    """A market's final price, or its median."""
    if buckets := buckets_of(result.info, row.get("entry")):
        return buckets.text(row["median"])
    top = 0 if len(names) == 2 else row["prices"].index(max(row["prices"]))
    return f"{names[top]}: {row['prices'][top]:.1%}"


def _paths(results: dict[str, Result], market: int, points: int) -> dict[str, Any]:
    """One maker's main outcomes, or the first of them under each maker."""
    first = next(iter(results.values()))
    names, origin = first.names(market), first.opening_day(market)
    shown = [0] if len(names) == 2 else first.main_outcomes(market, 3 if len(results) == 1 else 1)
    points, series = min(max(points // (len(results) * len(shown)), 4), 1500), []
    for label, result in results.items():
        total, parts = result.table("markets")["trades"][market], []
        for page in result.pages(market):
            prices = page["prices"][:, shown]
            kept = extremes(list(prices.T), max(points * len(prices) // total, 2))
            parts.append(np.column_stack([page["time"][kept], prices[kept]]))
        opening = result.table("markets")["prior"][market].to_numpy()[shown]
        rows = np.vstack([[parts[0][0, 0] if parts else 0.0, *opening], *parts])
        times = (rows[:, 0] + (origin or 0)).round(8).tolist()
        for column, outcome in enumerate(shown, 1):
            name = ", ".join(filter(None, [outcome_name(names[outcome])[:40], label]))
            series.append({"name": name, "x": times, "y": rows[:, column].round(6).tolist()})
    return {"dates": origin is not None, "series": series}
