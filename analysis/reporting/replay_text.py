"""A replay in plain words: the account of its log, and a row for each market."""

import math
from typing import Any

import numpy as np
import polars as pl

from ..figures.accuracy import calibration, distance
from ..figures.replay_facts import NO_REACTION, is_on_a_budget, misfit_of, misfit_spoils
from ..figures.vectors import padded
from ..formatting import listing, market_name, number, plural, rounded
from .story import TextTable

MOST_MARKETS = 20
WEAK_EVIDENCE, STRONG_EVIDENCE = 3.0, 20.0
MISFIT_EFFECTS = {
    "thin": "the trades pin its price to one end, so its profit and loss show only its own limits",
    "deep": "the trades move its price far less than they moved the real one",
}

_ROLES = {
    "market": "the market",
    "title": "its title",
    "answer": "the answer",
    "time": "the time",
    "clock": "the time of day",
    "trader": "who traded",
    "kind": "the kind of row",
    "leg": "the kind of row",
    "traded": "the outcome",
    "position": "its position",
    "side": "buy or sell",
    "size": "the shares",
    "fills": "whom they came from",
    "amount": "the shares, if they fit an LMSR",
    "bundle": "each outcome's shares",
    "before": "the price before",
    "price": "the price",
    "prices": "each outcome's price",
    "volume": "whether anything traded",
    "id": "the trade's id",
    "result": "what happened",
    "payout": "the share that it paid",
}
_OPENINGS = {
    "before": "at the price before its first trade",
    "first": "at its first logged price",
    "even": "at even prices",
    "prior": "at the given prior",
}


def question_of(markets: pl.DataFrame) -> str | None:
    """What a log's one market asks: its title, or a name that is words and no identifier."""
    market = markets.row(0, named=True)
    is_worded = market.get("title") or " " in (market.get("name") or "")
    return market_name(market) if len(markets) == 1 and is_worded else None


def reading_notes(log: dict[str, Any], markets: pl.DataFrame) -> list[str]:
    """How the log was read and used."""
    files = listing(log["files"]) if len(log["files"]) <= 2 else plural(len(log["files"]), "file")
    skipped = "".join(f"; {count:,} skipped ({why})" for why, count in log["skipped"].items())
    if log["mode"] == "bundles":
        source = "the logged prices imply" if log["format"].endswith("prices") else "were logged"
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
        *_columns(log),
        *log["notes"],
        *_terms(log, markets),
        f"Mode: {log['mode']}, so {mode}.",
        *_order_of_markets(log, len(markets)),
        NO_REACTION,
    ]


def _order_of_markets(log: dict[str, Any], count: int) -> list[str]:
    """The order matters only to a maker that shares its weights."""
    if "simultaneous" not in log or count == 1:
        return []
    if (ties := log["simultaneous"]) is None:
        return [
            "The log has no times, so the shared weights were learned as if each market ended "
            "before the next began."
        ]
    note = "The shared weights were learned from all markets' trades in the order of their times"
    tied = f"; where markets tie ({plural(ties, 'trade')}), the one listed first went first"
    return [f"{note}{tied if ties else ''}."]


def predictability(evidence: dict[str, Any]) -> list[str]:
    """What shared weights earned over LMSR, and what that shows."""
    if not evidence:
        return []
    excess, e_value = evidence["excess_profit"], evidence["e_value"]
    earned = (
        f"Before any fees it earned {rounded(abs(excess))} {'less' if excess < 0 else 'more'} "
        "than an LMSR would have on the same orders."
    )
    if e_value is None:
        why = evidence["no_e_value"]
        return [earned, f"That is no test of whether the logged prices were predictable, as {why}."]
    if e_value < WEAK_EVIDENCE:
        return [
            earned,
            f"That is no real evidence that the logged prices were predictable (e-value "
            f"{e_value:.2g}), nor does it show that they were not.",
        ]
    strength = "strong" if e_value >= STRONG_EVIDENCE else "weak"
    odds = _rounded_down(min(e_value, 1e9))
    return [
        earned,
        f"That is {strength} evidence that the logged prices were predictable (e-value "
        f"{'over ' if e_value > 1e9 else ''}{odds}): prices whose next move is a fair bet give so "
        f"much at most 1 time in {odds}.",
    ]


def _rounded_down(value: float) -> str:
    """To two figures, so that the claim is never stronger than the truth."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return f"{math.floor(value / unit) * unit:,.10g}"


def _columns(log: dict[str, Any]) -> list[str]:
    def some(names: list[str]) -> str:
        more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
        return ", ".join(map(repr, names[:12])) + more

    roles = log.get("columns", {})
    used = [
        f"{some(roles[role])} for {meaning}" for role, meaning in _ROLES.items() if role in roles
    ]
    unused = [f"Columns not used: {some(log['unused'])}."] if log.get("unused") else []
    return [f"Columns used: {'; '.join(used)}.", *unused] if used else []


def _terms(log: dict[str, Any], markets: pl.DataFrame) -> list[str]:
    """Where the markets opened, and how deep they were."""
    if "opened" not in log:
        return []
    (usual, _), *others = sorted(log["opened"].items(), key=lambda pair: -pair[1])
    but = "".join(f", or ({count:,}) {_OPENINGS[source]}" for source, count in others)
    opened = f"{'Each' if len(markets) > 1 else 'The'} market opened {_OPENINGS[usual]}{but}."
    if is_on_a_budget(markets):
        return [opened, "The maker's budget limits its depth, which changes as it trades."]
    least, most = (f"{depth:,.5g}" for depth in np.quantile(markets["liquidity"], [0, 1]))
    depth = f"The liquidity is {least if least == most else f'from {least} to {most}'}"
    if log["depth"] == "log":
        return [opened, f"{depth}, to match the log's own market."]
    if log["depth"] == "default" and log["mode"] == "bundles":
        return [
            opened,
            f"{depth} by default, as the log does not show its own; --set maker.liquidity changes it.",
        ]
    return [opened]


def _caution(log: dict[str, Any], markets: pl.DataFrame) -> tuple[str, bool]:
    """A sentence on a liquidity that does not suit, if any, and whether that spoils the totals."""
    if not (found := misfit_of(log, markets)):
        return "", False
    thin = found["too_thin"] >= found["too_deep"]
    count = found["too_thin" if thin else "too_deep"]
    where = (
        "this log" if len(markets) == 1 else f"{count:,} of these {plural(len(markets), 'market')}"
    )
    effect = MISFIT_EFFECTS["thin" if thin else "deep"]
    sentence = (
        f"A liquidity of {markets['liquidity'][0]:,.10g} is far too {'thin' if thin else 'deep'} for "
        f"{where}: {effect}. Try --set maker.liquidity={found['suggested_liquidity']:.10g}."
    )
    return sentence, misfit_spoils(log, markets)


def depth_notes(log: dict[str, Any], markets: pl.DataFrame) -> tuple[list[str], list[str]]:
    """What must be said of the liquidity before any figure, and what is a warning after them."""
    sentence, spoils = _caution(log, markets)
    if sentence:
        return ([sentence], []) if spoils else ([], [sentence])
    if log["mode"] == "prices" and log.get("depth") == "default" and not is_on_a_budget(markets):
        return [], [
            "Prices do not show how deep a market was. These amounts are for a liquidity of "
            f"{markets['liquidity'][0]:,.10g}, and grow in proportion to it."
        ]
    if "logged_prices" not in markets or not len(priced := markets.drop_nulls("logged_prices")):
        return [], []
    gap = distance(padded(priced["prices"]), padded(priced["logged_prices"])).mean()
    return [], [
        f"The final prices are {100 * gap:.0f} points from the log's own."
    ] if gap >= 0.1 else []


def ending(market: dict[str, Any], names: list[str]) -> str:
    """How a market was settled, in a word or two."""
    if market.get("void"):
        return "void"
    if market.get("payout") is not None:
        paid = [(name, share) for name, share in zip(names, market["payout"], strict=True) if share]
        return ", ".join(
            f"{name} paid {share:.3g}" for name, share in paid[: 1 if len(names) == 2 else 4]
        )
    return "–" if market["outcome"] is None else names[market["outcome"]]


def by_market(markets: pl.DataFrame, outcomes: list[str], total: dict[str, Any]) -> TextTable:
    def figures(row: dict[str, Any]) -> list[str]:
        return [number(row["trades"]), number(row["profit"], True), number(row["worst_case_loss"])]

    shown = markets.sort(pl.coalesce("profit", -pl.col("worst_case_loss")), maintain_order=True)
    shown = shown if len(markets) <= 2 * MOST_MARKETS else shown.head(MOST_MARKETS)
    rows = []
    for market in shown.iter_rows(named=True):
        names, prices = market.get("names") or outcomes, market["prices"]
        top = 0 if len(names) == 2 else prices.index(max(prices))
        close = f"{names[top]} {prices[top]:.1%}"
        rows.append([market_name(market)[:60], close, ending(market, names), *figures(market)])
    note = ""
    if len(shown) < len(markets):
        note = f"These are the {MOST_MARKETS} largest losses of {len(markets):,} markets; --out has all."
    return TextTable(
        "By market",
        ["", "final price", "outcome", "trades", "profit", "worst-case loss"],
        [*rows, ["total", "", "", *figures(total)]],
        note,
    )


def calibration_table(markets: pl.DataFrame) -> list[TextTable]:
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
    return [TextTable("Calibration of the final prices", header, rows)]
