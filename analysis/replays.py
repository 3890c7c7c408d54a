"""What a replay adds to a result: the account of the log, and a row for each market."""

from typing import Any

import polars as pl

from .accuracy import calibration, distance
from .story import Table
from .words import listing, number, plural

MOST_MARKETS = 20
NO_REACTION = "A replay cannot show how traders would have reacted to this maker's prices."
_ROW = ("name", "title", "trades", "outcome", "prices", "profit", "worst_case_loss", "loss_bound")


def log_facts(log: dict[str, Any], markets: pl.DataFrame) -> dict[str, Any]:
    """The keys that a replay adds to the summary."""
    columns = [key for key in ("variant", *_ROW, "brier") if key in markets]
    facts = {"mode": log["mode"], "log": log, "caveat": NO_REACTION}
    return facts | {"markets": markets.select(columns).to_dicts()}


def reading_notes(log: dict[str, Any]) -> list[str]:
    """How the log was read and used."""
    files = listing(log["files"]) if len(log["files"]) <= 2 else plural(len(log["files"]), "file")
    skipped = "".join(f"; {count:,} skipped ({why})" for why, count in log["skipped"].items())
    if log["mode"] == "bundles":
        source = "the logged prices imply" if log["format"] == "prices" else "were logged"
        mode = f"the maker sold the same bundles as {source}"
    else:
        most = (
            number(log["budget"])
            if log["budget"]
            else "twice what an LMSR would charge for the move"
        )
        mode = f"each trader pushed toward the logged price, spending at most {most}"
    return [
        f"Read {files} as {log['format']}: {plural(log['rows'], 'row')}, {log['used']:,} used{skipped}.",
        *log["notes"],
        f"Mode: {log['mode']}, so {mode}.",
        NO_REACTION,
    ]


def drift(markets: pl.DataFrame) -> list[str]:
    """A warning, if the maker's prices ended far from the log's."""
    if "logged_prices" not in markets:
        return []
    gap = distance(markets["prices"].to_numpy(), markets["logged_prices"].to_numpy()).mean()
    text = f"The final prices are {100 * gap:.0f} points from the log's: is the real market about this deep?"
    return [text] if gap >= 0.1 else []


def market_name(market: dict[str, Any]) -> str:
    return market.get("title") or market.get("name") or f"market {market['market']}"


def by_market(markets: pl.DataFrame, outcomes: list[str], total: dict[str, Any]) -> Table:
    def figures(row: dict[str, Any]) -> list[str]:
        return [number(row["trades"]), number(row["profit"], True), number(row["worst_case_loss"])]

    shown = (
        markets if len(markets) <= 2 * MOST_MARKETS else markets.top_k(MOST_MARKETS, by="volume")
    )
    rows = []
    for market in shown.sort("market").iter_rows(named=True):
        names, prices, outcome = (
            market.get("names") or outcomes,
            market["prices"],
            market["outcome"],
        )
        top = 0 if len(names) == 2 else prices.index(max(prices))
        close, happened = (
            f"{names[top]} {prices[top]:.1%}",
            "–" if outcome is None else names[outcome],
        )
        rows.append([market_name(market)[:60], close, happened, *figures(market)])
    return Table(
        "By market",
        ["", "final price", "outcome", "trades", "profit", "worst-case loss"],
        [*rows, ["total", "", "", *figures(total)]],
        f"The {MOST_MARKETS} busiest of {len(markets):,} markets are shown; --json and --out have all."
        * (len(shown) < len(markets)),
    )


def calibration_table(markets: pl.DataFrame) -> list[Table]:
    """None, unless enough markets are resolved to fill it."""
    if markets["outcome"].count() < 5:
        return []
    rows = [
        [
            f"{r['price']:.0%}",
            f"{r['happened']:.0%}",
            f"{r['low']:.0%} to {r['high']:.0%}",
            number(r["forecasts"]),
        ]
        for r in calibration(markets, 5).iter_rows(named=True)
    ]
    header = ["mean final price", "happened", "95% interval", "forecasts"]
    return [Table("Calibration of the final prices", header, rows)]
