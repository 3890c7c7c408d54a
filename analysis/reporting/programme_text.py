"""What a run of several markets at once adds to its story."""

from typing import Any

import polars as pl

from ..figures.names import cell_of, heading_of, name_of
from ..formatting import listing, market_name, number, outcome_name, plural, rounded
from ..results.result import Result
from .finder import forecast
from .replay_text import ending
from .story import TextTable

MOST_ROWS = 40
Summary = dict[str, Any]


def spread_of_profit(s: Summary) -> list[str]:
    if not s.get("profit_sd"):
        return []
    return [
        f"The luck of the outcomes moves that total by about {rounded(s['profit_sd'])} either way."
    ]


def programme_warnings(result: Result, s: Summary) -> list[str]:
    notes, scenario = [], result.info["scenario"]
    bound = s["loss_bound"]
    if bound and bound > scenario.get("budget", bound) * (1 + 1e-9):
        notes.append(
            f"The loss bound of {rounded(bound)} is over the budget of "
            f"{rounded(scenario['budget'])}; `oddsmith tune` finds liquidity that fits."
        )
    if result.is_programme and s["trades"]:
        idle = result.markets.group_by("name", maintain_order=True).agg(pl.sum("trades"))
        names = [f"“{name}”" for name in idle.filter(trades=0)["name"]]
        if len(names) > 4:
            names[3:] = [plural(len(names) - 3, "other market")]
        notes += [f"Nobody traded in {listing(names)}."] if names else []
    return notes


def by_market(result: Result, s: Summary) -> TextTable:
    """A row for each market, or for those that can lose most."""
    markets, has_truth = result.markets, s["expected_profit"] is not None
    rank = "worst_case_loss" if result.has_maker else "volume"
    shown = markets.top_k(MOST_ROWS, by=rank).sort("market")
    money = "expected_profit" if has_truth else "profit"
    keys = {money: money.replace("_", " "), rank: name_of(rank)} if result.has_maker else {}
    keys |= {"spread": heading_of("spread")} if result.has_book else {}

    def figures(row: dict[str, Any]) -> list[str]:
        error = [f"{100 * row['truth_distance']:.1f}"] if has_truth else []
        cells = (cell_of(key, row[key], signed=key == money) for key in keys)
        return [number(row["trades"]), *cells, *error]

    rows = []
    for row in shown.iter_rows(named=True):
        names = [outcome_name(name) for name in row.get("names") or result.outcomes]
        name = market_name(row)[:60]
        rows.append([name, forecast(result, row, names), ending(row, names), *figures(row)])
    header = ["", "forecast", "outcome", "trades", *keys.values()]
    notes = []
    if "median" in shown and shown["median"].count():
        notes.append("The forecast of a number or a date is its median.")
    if len(shown) < len(markets):
        notes.append(
            f"The {MOST_ROWS} of {len(markets):,} markets with the largest {name_of(rank)} are "
            "shown; --json and --out have all."
        )
    return TextTable(
        "By market",
        [*header, "error, points"] if has_truth else header,
        [*rows, ["all", "", "", *figures(s)]],
        " ".join(notes),
    )
