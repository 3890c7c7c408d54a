"""Manifold's bets: the part of each that met the pool, and markets with several answers."""

import ast
import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from ...analysis.figures.vectors import as_lists
from ...market.learning.learners import LARGEST
from ...market.native import Floats
from ...market.parts import InputError
from .merging import renumbered
from .replies import Listing
from .sheet import Sheet

_BETWEEN_TRADERS = "matched between traders"
_c = pl.col


def keep_what_met_the_pool(sheet: Sheet) -> None:
    """Leave in the column of shares what each bet bought from the pool."""
    cells, roles = sheet.cells, sheet.roles
    outcome, size, before, after = (
        roles[role][0] for role in ("traded", "size", "before", "price")
    )

    def moved() -> pl.Series:
        return cells.numbers(before) != cells.numbers(after)

    def legs() -> pl.Series:
        """Rows that only tell how a bet on another answer moved this one."""
        if "leg" not in roles or "answer" not in roles:
            return pl.repeat(False, len(cells), eager=True)
        return (
            cells.flags(roles["leg"][0]) & cells.frame[roles["answer"][0]].is_not_null() & moved()
        )

    for column in roles.get("leg", ()):
        sheet.skip(cells.flags(column) & ~legs(), "a redemption")
    sheet.skip(cells.text(outcome).str.contains(r"^\d+$"), "parimutuel, with no yes/no price")
    cells.words(outcome, {"yes": 0, "no": 1})
    sheet.skip((cells.numbers(size) == 0) & ~legs(), "unfilled")
    # Old bets list no fills. They met the pool if they moved its price.
    cells.replace(size, _from_the_pool(sheet).fill_null(cells.numbers(size) * moved()) * ~legs())
    sheet.skip((cells.numbers(size) == 0) & ~legs(), _BETWEEN_TRADERS)


def _from_the_pool(sheet: Sheet) -> pl.Series:
    cells, columns = sheet.cells, sheet.roles.get("fills", [])
    if amounts := [column for column in columns if column.endswith("shares")]:
        return _from_flattened_fills(sheet, amounts)
    if not columns:
        return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    pooled = pl.Series(
        map(_from_list_of_fills, cells.frame[columns[0]].to_list()), dtype=pl.Float64
    )
    cells.check(columns[0], pooled.is_finite(), "is not a list of fills")
    return pooled


def _from_flattened_fills(sheet: Sheet, amounts: list[str]) -> pl.Series:
    """A bet may have a row for each fill. Only its first is kept."""
    cells, fills = sheet.cells, []
    for column in amounts:
        match = sheet.table.need(column.removesuffix("shares") + "matchedBetId")
        shares = cells.numbers(column, required=False)
        fills.append((shares, shares * cells.present(match).is_null()))
    bet = [
        c for role in ("id", "market", "answer", "time", "size") for c in sheet.roles.get(role, ())
    ]
    rows = cells.frame.select(
        bet=pl.struct(*map(cells.frame.get_column, bet)),
        whole=cells.numbers(sheet.roles["size"][0]),
        filled=pl.sum_horizontal(shares for shares, _ in fills),
        pooled=pl.sum_horizontal(pooled for _, pooled in fills),
    )
    filled, pooled = (_c(key).sum().over("bet") for key in ("filled", "pooled"))
    copies = (filled / _c("whole")).round().clip(1)  # Where pages overlapped, fills stand twice.
    rows = rows.select(pl.when(filled != 0).then(pooled / copies), _c("bet").is_first_distinct())
    sheet.skip(~rows["bet"], "another fill of a bet")
    return rows.filter("bet")["pooled"]


def _from_list_of_fills(fills: Any) -> float | None:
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


def sort_out_answers(
    rows: pl.DataFrame, listings: Mapping[str, Listing], skipped: Counter[str], notes: list[str]
) -> tuple[pl.DataFrame, dict[str, list[str]]]:
    """Answers that sum to one become one market's outcomes, which are returned by its name.

    Any other answer is a yes/no market of its own.
    """
    skipped["a leg of a bet on another answer"] += int((rows["shares"] == 0).sum())
    if not rows["answer"].count():
        return rows, {}
    traded = rows.filter((_c("shares") != 0).any().over("market"))
    markets, answers = [], {}
    for bets in traded.with_columns(_c("market").cast(pl.String)).partition_by("market"):
        name = bets["market"][0]
        if own := _exclusive_answers(bets, listings.get(name)):
            answers[name] = list(own.values())
            markets.append(_as_one_market(bets, own))
            continue
        if bets["answer"].count():
            notes.append("Each answer of a market with several is a yes/no market of its own.")
        each = pl.concat_str("market", "answer", separator="/", ignore_nulls=True)
        markets.append(bets.filter(_c("shares") != 0).with_columns(market=each))
    if any(bets.schema != markets[0].schema for bets in markets):
        markets = [
            as_lists(bets).rename({"before": "befores"}) if "bundle" in bets else bets
            for bets in markets
        ]
    return renumbered(pl.concat(markets or [traded], how="diagonal")), answers


def _exclusive_answers(bets: pl.DataFrame, listing: Listing | None) -> dict[str, str]:
    """The names of a market's answers by their ids, if they sum to one. Otherwise nothing."""
    if bets["answer"].has_nulls():
        return {}
    seen = {answer: answer for answer in bets["answer"].unique().sort()}
    if listing and listing.exclusive is not None:
        names = listing.answers | {k: v for k, v in seen.items() if k not in listing.answers}
        return names if listing.exclusive else {}
    if (bets["shares"] == 0).any():
        return seen
    # Such answers open at 1/n each. Independent ones open at a half, and never move each other.
    opening = max(bets["before"][0], 1e-3)
    count = round(1 / opening) if abs(1 / opening - round(1 / opening)) < 1e-6 else 0
    pushed = bets.select(
        (_c("before") - _c("price").shift().over("answer")).abs() > 1e-6
    ).to_series()
    mirrored = (bets["before"] + bets["price"].shift() - 1).abs() < 1e-6
    others = bets["answer"] != bets["answer"].shift()
    if count >= max(len(seen), 3):
        return seen | {f"\0{k}": f"answer {k + 1}" for k in range(len(seen), count)}
    if len(seen) == 2 and mirrored.filter(others).all():
        return seen
    if pushed.filter(others).any() and not pushed.filter(~others).any():
        raise InputError(
            f"the answers of {bets['market'][0]!r} move each other, but the log does not list them "
            "all. Add Manifold's reply about the market with --outcomes FILE"
        )
    return {}


def _as_one_market(bets: pl.DataFrame, answers: Mapping[str, str]) -> pl.DataFrame:
    """Each bet as a bundle, with the prices of all answers before and after it."""
    places = bets["answer"].replace_strict({key: k for k, key in enumerate(answers)}).to_numpy()
    quotes = bets.select("before", "price").to_numpy().clip(1e-9, 1 - 1e-9)
    before, after = np.empty((2, len(bets), len(answers)))
    prices = np.full(len(answers), 1 / len(answers))
    starts = np.flatnonzero(np.diff(bets["time"].to_numpy(), prepend=-np.inf))
    for legs in map(slice, starts, [*starts[1:], len(bets)]):  # A bet's legs share their time.
        before[legs] = _balanced(prices, places[legs][::-1], quotes[legs, 0][::-1])
        after[legs] = prices = _balanced(before[legs.start], places[legs], quotes[legs, 1])
    chosen = places[:, None] == np.arange(len(answers))
    on_yes = (bets["traded"].cast(pl.String).str.to_lowercase() == "yes").to_numpy()
    bundles = (chosen == on_yes[:, None]) * bets["shares"].to_numpy()[:, None]
    vectors = {"bundle": bundles, "before": before, "prices": after}
    rows = bets.with_columns(pl.Series(key, matrix) for key, matrix in vectors.items())
    return rows.filter(_c("shares") != 0).drop("traded", "shares", "price")


def _balanced(prices: Floats, places: Any, quotes: Floats) -> Floats:
    """`prices` with these quotes put in, and the others moved so that all add up to 1.

    Manifold buys as many shares of each other answer. In a pool at the price q, shares move
    (1 − 2q)/√(q(1 − q)) in proportion, and answers open with pools of one size.
    """
    from scipy.optimize import brentq

    prices, free = prices.copy(), np.ones(len(prices), bool)
    prices[places], free[places] = quotes, False
    left = 1 - prices[~free].sum()
    if abs(prices.sum() - 1) > 1e-12 and free.any() and left > 1e-9:
        excess = (1 - 2 * prices[free]) / np.sqrt(prices[free] * (1 - prices[free]))

        def moved(shift: Any) -> Floats:
            return ((1 - (excess + shift) / np.hypot(excess + shift, 2)) / 2).clip(1e-15)

        prices[free] = moved(brentq(lambda shift: moved(shift).sum() - left, -1e9, 1e9))
    return prices / prices.sum()
