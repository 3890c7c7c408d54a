"""The exports of Manifold, Polymarket and Kalshi, recognised from their fields."""

import ast
import json
from collections.abc import Callable
from typing import Any

import polars as pl

from ...market.learners import LARGEST
from .sheet import Sheet
from .tables import Table

FIELDS = (
    *("probBefore", "probAfter", "createdTime", "contractId", "conditionId", "transactionHash"),
    *("taker_side", "yes_price_dollars", "count_fp"),
)
_TAKER = ("taker_side", "taker_outcome_side")
_CENTS, _DOLLARS = "yes_price", "yes_price_dollars"
_BETWEEN_TRADERS = "matched between traders"


def recognise(table: Table) -> Callable[[Sheet], None] | None:
    def has(*names: str) -> bool:
        return all(map(table.find, names))

    if has("probBefore", "probAfter", "outcome", "shares", "createdTime"):
        return manifold
    if has("conditionId", "side", "outcome", "size", "price", "timestamp"):
        return polymarket
    if has("ticker", "created_time") and table.find(*_TAKER) and table.find("count_fp", "count"):
        return kalshi
    return None


def manifold(sheet: Sheet) -> None:
    """Bets. Only what was traded with the pool counts, and each answer is its own market."""
    sheet.kind, find, need = "Manifold bets", sheet.table.find, sheet.table.need
    outcome, shares, time = map(need, ("outcome", "shares", "createdTime"))
    before, after, fills = need("probBefore"), need("probAfter"), find("fills")
    market, answer, bet = map(find, ("contractId", "answerId", "id"))
    *books, challenge = map(find, ("isRedemption", "isAnte", "isLiquidityProvision", "isChallenge"))
    cells = sheet.load(
        [outcome, time, fills, market, answer, bet, *books, challenge], [shares, before, after]
    )
    for flag in filter(None, books):
        sheet.skip(cells.flags(flag), "bookkeeping")
    if challenge:
        sheet.skip(cells.flags(challenge), _BETWEEN_TRADERS)
    sheet.skip(cells.text(outcome).str.contains(r"^\d+$"), "parimutuel, with no yes/no price")
    sheet.skip(cells.numbers(shares) == 0, "unfilled")
    columns = sheet.columns = {
        "traded": cells.words(outcome, {"yes": "yes", "no": "no"}),
        "before": sheet.prices(before, "probability"),
        "price": sheet.prices(after, "probability"),
    }
    # Old bets list no fills. They met the pool if they moved its price.
    columns["shares"] = cells.numbers(shares) * (columns["before"] != columns["price"])
    if fills:
        pooled = pl.Series(map(_pool_shares, cells.frame[fills].to_list()), dtype=pl.Float64)
        cells.check(fills, pooled.is_finite(), "is not a list of fills")
        columns["shares"] = pooled.fill_null(columns["shares"])
    sheet.skip(columns["shares"] == 0, _BETWEEN_TRADERS)
    sheet.take_time(time)
    sheet.take_text(id=bet, market=market)
    sheet.take_text(False, answer=answer)
    _as_own_price(sheet)
    _describe_markets(sheet)


def _pool_shares(fills: Any) -> float | None:
    """NaN if they cannot be read. pandas writes them to CSV as Python would print them."""
    try:
        if isinstance(fills, str):
            fills = json.loads(fills) if '"' in fills else ast.literal_eval(fills)
        if not fills:
            return None
        shares = sum(float(fill["shares"]) for fill in fills if not fill.get("matchedBetId"))
        return shares if abs(shares) <= LARGEST else float("nan")
    except (
        ValueError,
        SyntaxError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
    ):
        return float("nan")


def _describe_markets(sheet: Sheet) -> None:
    """Titles and resolutions, from the market objects that held the bets."""
    about, columns = sheet.table.about, sheet.columns
    answers = columns.pop("answer", None)
    if "market" not in columns:
        return
    if answers is not None and answers.count():
        columns["market"] = (columns["market"] + "/" + answers).fill_null(columns["market"])
        sheet.notes.append("Each answer of a market with several is a yes/no market of its own.")
    titles, results = {}, {}
    for key, market in about.items():
        titles[key], results[key] = market.get("question"), market.get("resolution")
        listed = market.get("answers")
        listed = [a for a in listed if isinstance(a, dict)] if isinstance(listed, list) else []
        decided = any(results[key] == answer.get("id") for answer in listed)
        for answer in listed:
            name = f"{key}/{answer.get('id')}"
            titles[name] = f"{titles[key]}: {answer.get('text')}"
            won = "yes" if results[key] == answer.get("id") else "no"
            results[name] = answer.get("resolution") or (won if decided else None)
    for key, values in (("title", titles), ("result", results)):
        if known := {name: str(value) for name, value in values.items() if value}:
            columns[key] = columns["market"].replace_strict(known, default=None)


def _as_own_price(sheet: Sheet) -> None:
    """These logs give the YES price whichever side traded."""
    columns = sheet.columns
    columns["price"] = columns["price"].zip_with(columns["traded"] == "yes", 1 - columns["price"])


def polymarket(sheet: Sheet) -> None:
    """Trades, or a feed of activity that has trades among it."""
    sheet.kind, find, need = "Polymarket trades", sheet.table.find, sheet.table.need
    market, side, outcome, time = map(need, ("conditionId", "side", "outcome", "timestamp"))
    size, price, position = need("size"), need("price"), find("outcomeIndex")
    kind, title, deal, wallet = map(find, ("type", "title", "transactionHash", "proxyWallet"))
    text = [market, side, outcome, position, kind, title, deal, wallet]
    cells = sheet.load(text, [time, size, price])
    if kind:
        sheet.skip(cells.text(kind, False).str.to_uppercase() != "TRADE", "bookkeeping")
    _take_shares(sheet, size, cells.words(side, {"buy": 1.0, "sell": -1.0}))
    sheet.columns["price"] = sheet.prices(price, "probability")
    sheet.take_time(time)
    sheet.take_text(market=market, traded=outcome)
    sheet.take_text(False, title=title, id=deal, trader=wallet)
    if position:  # The API gives 999 where it does not know.
        known = {"0": 0, "1": 1, "999": None}
        sheet.columns["position"] = cells.words(position, known, required=False)


def kalshi(sheet: Sheet) -> None:
    """Trades. The taker bought `taker_side`."""
    sheet.kind, find, need = "Kalshi trades", sheet.table.find, sheet.table.need
    market, time, trade = need("ticker"), need("created_time"), find("trade_id")
    takers, sizes, prices = (
        [*filter(None, map(find, names))]
        for names in (_TAKER, ("count_fp", "count"), (_DOLLARS, _CENTS))
    )
    cells = sheet.load([market, time, trade, *takers], [*sizes, *prices])
    # Pages from before and after a change of the API have different fields filled in.
    for columns in (takers, sizes):
        cells.merge(columns)
    sheet.columns["traded"] = cells.words(takers[0], {"yes": "yes", "no": "no"})
    _take_shares(sheet, sizes[0], 1.0)
    if prices:
        first, *others = (_kalshi_prices(sheet, column) for column in prices)
        sheet.columns["price"] = first.fill_null(others[0]) if others else first
        _as_own_price(sheet)
    sheet.take_time(time)
    sheet.take_text(market=market, id=trade)


def _kalshi_prices(sheet: Sheet, column: str) -> pl.Series:
    values = sheet.cells.numbers(column, required=False)
    converted = (values < 1).all() or column == sheet.table.find(_DOLLARS)
    return sheet.prices(column, "probability" if converted else "cents", required=False)


def _take_shares(sheet: Sheet, column: str, sign: pl.Series | float) -> None:
    size = sheet.cells.numbers(column)
    sheet.cells.check(column, size >= 0, "is negative")
    sheet.columns["shares"] = size * sign
    sheet.skip(size == 0, "unfilled")
