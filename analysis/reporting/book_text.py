"""What an order book adds to the story of a run."""

from typing import Any

import polars as pl

from ..figures.markouts import PARTS
from ..figures.names import amount_of
from ..figures.quotes import REACH
from ..formatting import listing, number, plural, rounded
from ..results.exchange import USUAL_DELAY
from ..results.result import Result
from .story import Line, TextTable

Summary = dict[str, Any]
MOST_SPLIT = 200, 2_000_000  # Markets and trades. Past either, the split would hold the story up.
_NEAR = f"within {100 * REACH:g} points of the mid"
_REFUSALS = {
    "not enough cash": "for want of cash",
    "price limit": "for their price limit",
    "too large": "as too large",
    "arrived after the close": "for arriving after the close",
    "position limit": "for a position limit",
    "market closed": "as the market was closed",
    "nobody to trade with": "for want of anyone to trade with",
    "post-only order would take": "as post-only orders that would have traded at once",
}


def activity(result: Result, s: Summary) -> list[str]:
    """What was ordered and filled, and what a taker met."""
    placed = f"Traders placed {plural(s['orders'], 'order')}"
    if s["fill_rate"] is not None:
        placed += f", and {s['fill_rate']:.0%} of the shares that they ordered were filled"
    if not result.has_maker:
        placed = f"There was no maker. {placed}"
    elif s["maker_share"] is not None:
        placed += f"; the maker was party to {s['maker_share']:.0%} of the volume"
    met = (
        f"On average the spread was {amount_of('spread', s['spread'])}, and "
        f"{rounded(s['book_depth'])} shares could be traded {_NEAR}."
    )
    gaps = {"one-sided": s["one_sided_time"], "empty": s["empty_time"]}
    if some := [f"{how} for {share:.0%} of the time" for how, share in gaps.items() if share]:
        met += (
            f" The book was {listing(some)}; a missing bid counts as 0, and a missing ask as 100."
        )
    return [f"{placed}.", met]


def refusals(result: Result) -> list[str]:
    counts = result.refusals.group_by("reason", maintain_order=True).agg(pl.sum("orders"))
    why = [f"{count:,} {_REFUSALS.get(reason, f'({reason})')}" for reason, count in counts.rows()]
    return [f"Orders refused: {listing(why)}."] if why else []


def book_lines(result: Result, s: Summary) -> list[Line]:
    def percent(key: str) -> str:
        return number(None) if s[key] is None else f"{s[key]:.1%}"

    lines = [
        Line("Orders", number(s["orders"]), "placed, whether or not they filled"),
        Line("Fill rate", percent("fill_rate"), "of the shares ordered"),
        Line("Trades", number(s["trades"]), "fills, each between two parties"),
        Line("Volume", number(s["volume"]), "cash that takers spent on shares, before fees"),
        Line("Spread", amount_of("spread", s["spread"]), "for one share, fees included"),
        Line("Book depth", number(s["book_depth"]), f"shares to buy or sell {_NEAR}"),
    ]
    if s["book_fees"]:
        lines.append(Line("Exchange's fees", number(s["book_fees"]), "paid by the traders"))
    if result.has_maker:
        lines.append(Line("Maker's share", percent("maker_share"), "of the volume"))
    return lines


def split_table(result: Result, s: Summary) -> list[TextTable]:
    is_large = len(result.markets) > MOST_SPLIT[0] or s["trades"] > MOST_SPLIT[1]
    if "trades" not in result.tables or not s["trades"] or is_large:
        return []
    split = result.profit_split()
    keys = [key for key in (*PARTS, "profit") if split[key].abs().sum()]
    shown = split if len(split) <= 22 else split.head(20).vstack(split.tail(2))
    rows = [
        [row["party"], *(number(row[key], signed=True) for key in keys)]
        for row in shown.iter_rows(named=True)
    ]
    note = (
        "Spread is the gain against the mid at each trade. Adverse selection is the mid's move in "
        f"the next {USUAL_DELAY:.0%} of the market's life"
        f"{', and settlement the rest of the way to the payout' if 'settlement' in keys else ''}."
    )
    if len(shown) < len(split):
        note += f" {len(shown)} of {len(split):,} rows are shown."
    header = ["", *(key.replace("_", " ") for key in keys)]
    return [TextTable("Where the profit came from", header, rows, note)] if keys else []
