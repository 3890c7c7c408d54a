"""A result's summary as a newcomer reads it: a label, a value and what it means."""

from typing import Any

import polars as pl

from ..formatting import number, outcome_name, price_list
from ..results.result import Result
from .book_text import book_lines
from .replay_text import ending
from .story import Line


def main_lines(result: Result, s: dict[str, Any]) -> list[Line]:
    if result.info["kind"] == "stress":
        sure = (
            [Line("Sure loss", number(s["sure_loss"]), "in every outcome at once")]
            if "sure_loss" in s
            else []
        )
        return [*sure, *_risk(s)]
    has_maker = result.has_maker
    money = [*_profit(result, s), *_risk(s)] if has_maker else []
    if result.has_book:
        terms = _terms(result, s) if has_maker else []
        return [*money, *_prices(result, s), *book_lines(result, s), *terms]
    refused = f"; {s['refused']:,} more were refused" if s.get("refused") else ""
    return [
        *money,
        *_prices(result, s),
        Line("Trades", number(s["trades"]), f"orders filled{refused}"),
        Line("Volume", number(s["volume"]), "cash spent on shares, before fees"),
        *(_terms(result, s) if has_maker else ()),
    ]


def papers_lines(s: dict[str, Any]) -> list[Line]:
    """The measures by which the papers explain a learning maker's profit."""
    return [
        Line("Regret", number(s["regret"]), "the worst-case loss, had orders filled at the quote"),
        Line(
            "Deviation",
            number(s["deviation_l2"]),
            "the squared changes from order to order, summed",
        ),
        Line("Leader changes", number(s["leader_changes"]), "of the most sold outcome"),
    ]


def settled_count(markets: pl.DataFrame) -> str:
    void = int(markets["void"].sum()) if "void" in markets else 0
    resolved = f"{markets['profit'].count() - void:,} resolved"
    return f"{resolved}, {void:,} void" if void else resolved


def _profit(result: Result, s: dict[str, Any]) -> list[Line]:
    markets = result.markets
    if s["profit"] is None:
        return [Line("Maker's profit", "–", "unknown, as no outcome is given")]
    where = "over the resolved markets" if "log" in result.info else "as the outcomes fell"
    if len(markets) == 1:
        where = ending(markets.row(0, named=True), result.names())
        where = where if markets["outcome"][0] is None else f"{outcome_name(where)} happened"
    if s.get("expected_profit") is None:
        return [Line("Maker's profit", number(s["profit"], signed=True), where)]
    return [
        Line(
            "Expected profit",
            number(s["expected_profit"], True),
            "the maker's, given the true chances",
        ),
        Line("Profit as it fell", number(s["profit"], signed=True), where),
    ]


def _risk(s: dict[str, Any]) -> list[Line]:
    sure = "; negative is a sure profit" if s["worst_case_loss"] < 0 else ""
    bound = Line("Loss bound", number(s["loss_bound"]), "no trades can cost the maker more")
    if s["loss_bound"] is None:
        bound = Line("Loss bound", "none", "none is proven in advance for this maker")
    return [
        Line(
            "Worst-case loss", number(s["worst_case_loss"]), f"had the worst outcome happened{sure}"
        ),
        bound,
    ]


def _prices(result: Result, s: dict[str, Any]) -> list[Line]:
    markets, rows = result.markets, []
    if len(markets) > 1 and "log" in result.info:
        rows.append(Line("Markets", number(len(markets)), settled_count(markets)))
    elif len(markets) > 1:
        noun = "Markets" if result.is_programme else "Rounds"
        rows.append(
            Line(noun, number(len(markets)), "amounts are their totals, and scores their means")
        )
    elif not result.only_traded:
        rows.append(Line("Final prices", price_list(result.outcomes, s["prices"]), "the forecast"))
    if named := s.get("security_prices"):
        shown = [f"{name}: {number(price)}" for name, price in list(named.items())[:6]]
        rows.append(
            Line(
                "Securities",
                ", ".join(shown + (["..."] if len(named) > 6 else [])),
                "their final prices",
            )
        )
    if s.get("truth_distance") is not None:
        rows.append(
            Line(
                "Error",
                f"{100 * s['truth_distance']:.1f} points",
                "of the final prices, against the true chances",
            )
        )
    elif s["brier"] is not None:
        rows.append(Line("Brier score", number(s["brier"]), "of the final prices; 0 is perfect"))
    return rows


def _later_depths(result: Result) -> str:
    depth = pl.col("depth")
    ends = (
        result.tables["trades"].lazy().select(low=depth.min(), high=depth.max(), last=depth.last())
    )
    low, high, last = ends.collect().row(0)
    if last is None:
        return ""
    if len(result.markets) > 1:
        return f", then {number(low)} to {number(high)}"
    return f", {number(last)} after the last trade"


def _may_vary(result: Result) -> bool:
    """Without a tape, only the makers' settings tell."""
    return "budgeted" in result.markets or any(
        maker["kind"] in ("ls-lmsr", "profit-charging") or maker.get("rate") in ("sqrt", "adaptive")
        for maker in result.makers
    )


def _terms(result: Result, s: dict[str, Any]) -> list[Line]:
    seeded = pl.col("loss_bound").ne_missing(0) | (not result.has_book)
    depths = result.markets.filter(seeded)["liquidity"]
    depth = (
        number(depths[0])
        if depths.n_unique() == 1
        else f"{number(depths.min())} to {number(depths.max())}"
    )
    meaning = "the liquidity"
    if "trades" in result.tables and "depth" in result.tables["trades"].collect_schema():
        depth += f" at the open{_later_depths(result)}"
    elif "trades" not in result.tables and _may_vary(result):
        depth, meaning = f"{depth} at the open", "the liquidity, which trades then change"
    elif "requotes" in result.tables and len(depths) == 1:
        depth += f", then {number(result.table('requotes')['liquidity'][-1])} at the last change"
    slippage = (
        ""
        if s["slippage"] is None
        else f"; a share cost {100 * s['slippage']:.2f} points over the quote"
    )
    is_void = "void" in result.markets and result.markets["void"].all()
    fate = "refunded with the trades" if is_void else "included in the profit"
    if result.has_book:
        fees = Line("Maker's fees", number(s["fees"]), fate)
        return [Line("Liquidity", depth, "the maker's"), fees]
    return [
        Line("Depth", depth, f"{meaning}{slippage}"),
        Line("Fee income", number(s["fees"]), fate),
    ]
