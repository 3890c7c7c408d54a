"""What happened in each market of a log, and so what each share pays."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...analysis.figures.vectors import column_of
from ...market.native import Floats
from ...market.parts import InputError, position, suggest
from .cells import Cells
from .layout import Layout
from .opening import is_json, open_table
from .records import read_json
from .replies import VOID, Listing, Verdict, listings_in
from .tables import reading, respell
from .vocabulary import PAIRS, USUAL, YES_NO

_FLAGS = {"1": 0, "true": 0, "y": 0, "0": 1, "false": 1, "n": 1}
_CANCELLED = (VOID, "voided", "cancel", "cancelled", "canceled", "annulled", "invalid")
_UNDECIDED = (
    *("", "open", "active", "pending", "unresolved", "unknown", "na", "n/a", "nan", "none", "null"),
    *("-", "mkt", "scalar", "choose_multiple"),
)
Said = list[tuple[str, Verdict]]
"""Markets' names, each with its verdict."""


class Verdicts:
    """Gathers what is said of each market. A later source overrules an earlier one."""

    def __init__(self, markets: pl.DataFrame) -> None:
        self._markets = markets
        columns = [markets[key] for key in ("title", "name") if key in markets]
        exact = {respell(n): k for column in columns for k, n in enumerate(column) if n is not None}
        self._numbers = {name.casefold(): k for name, k in exact.items()} | exact
        self._sources: list[tuple[str, list[tuple[int, Verdict]]]] = []

    def market_called(self, name: str) -> int | None:
        """A market goes by its name or its title."""
        return self._numbers.get(respell(name), self._numbers.get(respell(name).casefold()))

    def hear(self, source: str, said: Said, required: bool = False) -> None:
        numbered = [(self.market_called(name), verdict) for name, verdict in said]
        ours = [(market, verdict) for market, verdict in numbered if market is not None]
        if required and not ours:
            first = self._markets["name"][0]
            hint = f", such as {first!r}" if first else ", as the log does not name its market"
            raise InputError(f"{source} names none of the log's markets{hint}")
        self._sources.append((source, ours))

    def hear_the_user(self, outcome: Any) -> None:
        """One outcome for every market, or a mapping from markets to theirs."""
        names = self._markets["name"]
        chosen = outcome if isinstance(outcome, Mapping) else dict.fromkeys(names, outcome)
        for name in map(str, chosen):
            if self.market_called(name) is None:
                raise InputError(f"the log has no market {name!r}; {suggest(name, names)}")
        self.hear("outcome", [(str(name), verdict) for name, verdict in chosen.items()])

    def winners(self, traded: Sequence[str]) -> dict[int, list[str]]:
        """The names that won. One that looks like a misspelling of a traded outcome is left out."""
        known, winners = [name.casefold() for name in traded], {}
        reserved = {*_CANCELLED, *_UNDECIDED, *_FLAGS}.union(*PAIRS)
        for market, verdict in (said for _, ours in self._sources for said in ours):
            if isinstance(verdict, Mapping):
                winners[market] = [
                    k for k, share in verdict.items() if share and isinstance(k, str)
                ]
            elif isinstance(verdict, str) and (word := respell(verdict).casefold()) not in reserved:
                is_new = word not in known and _number(word) is None
                if word in known or (
                    is_new and not difflib.get_close_matches(word, known, 1, 0.85)
                ):
                    winners[market] = [verdict]
        return winners

    def settle(self, names: list[list[str]]) -> pl.DataFrame:
        """For each market, the `outcome` that happened; else any `payout` by shares, or `void`."""
        payouts = np.full((len(names), max(map(len, names))), np.nan)
        for source, said in self._sources:
            decided: dict[int, Floats] = {}
            for market, verdict in said:
                try:
                    paid = _payout(verdict, names[market])
                    if paid is not None and (decided.setdefault(market, paid) != paid).any():
                        raise InputError("it has two different outcomes")
                except InputError as error:
                    name = self._markets["name"][market]
                    where = f"{source}, market {name!r}" if name else source
                    raise InputError(f"{where}: {error}") from None
            for market, paid in decided.items():
                payouts[market, : len(paid)], payouts[market, len(paid) :] = paid, 0
        top = pl.Series(payouts.max(axis=1), nan_to_null=True)
        columns = [pl.when(top == 1).then(pl.Series(payouts.argmax(axis=1))).alias("outcome")]
        if (shared := top.is_between(0, 1, closed="none")).any():
            shares = column_of([paid[: len(own)] for paid, own in zip(payouts, names, strict=True)])
            columns.append(pl.when(shared).then(shares).alias("payout"))
        if (void := top.eq_missing(0)).any():
            columns.append(pl.lit(void).alias("void"))
        return pl.select(columns)


def _payout(verdict: Verdict, names: list[str]) -> Floats | None:
    """What a share of each outcome pays. All zeros stand for a void market."""
    paid, folded = np.zeros(len(names)), [respell(name).casefold() for name in names]
    word = respell(verdict).casefold() if isinstance(verdict, str) else None
    if isinstance(verdict, Mapping):
        for name, share in verdict.items():
            if share:
                paid += share * np.asarray(_payout(name, names))
        if not (paid.min() >= 0 and abs(paid.sum() - 1) < 0.02):
            raise InputError(f"its outcomes' shares add up to {paid.sum():g}, not to 1")
        return paid / paid.sum()
    if word in folded:
        paid[folded.index(word)] = 1
    elif verdict is None or word in _UNDECIDED:
        return None
    elif word in _CANCELLED:
        pass
    elif word and folded == YES_NO and word.removesuffix(".0") in _FLAGS:
        paid[_FLAGS[word.removesuffix(".0")]] = 1
    elif len(names) == 2 and (share := _share(verdict)) is not None:
        paid[:] = share, 1 - share
    else:
        paid[position(verdict, names)] = 1
    return paid


def _share(verdict: Verdict) -> float | None:
    """What the first of two outcomes pays, if the verdict is that. A whole number is a position."""
    if isinstance(verdict, float):
        return verdict if 0 <= verdict <= 1 else None
    share = _number(verdict) if isinstance(verdict, str) else None
    return share if share is not None and 0 < share < 1 else None


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def said_by_rows(rows: pl.DataFrame) -> Said:
    """A resolution to a share has the share in a column of its own."""
    share = pl.col("payout") if "payout" in rows else pl.lit(None, pl.Float64)
    said = rows.select("market", "result", share=share).drop_nulls("result").unique()
    return [
        (name, share if result.lower() in ("mkt", "scalar") else result)
        for name, result, share in said.rows()
    ]


def read_outcomes(
    sources: Iterable[Any], column: str | None, key: str | None, layout: Layout
) -> tuple[dict[str, Listing], Said]:
    """From platforms' replies, their listings. From any other table, markets and their verdicts."""
    listings, said = {}, []
    for source in sources:
        found = {}
        if is_json(source) and not column:
            with reading(name := Path(source).name):
                found = listings_in(read_json(Path(source)), name)
        listings |= found
        said += [] if found else _said_by_table(source, column, key, layout)
    return listings, said


def _said_by_table(source: Any, column: str | None, key: str | None, layout: Layout) -> Said:
    usual = (*USUAL["result"], "outcome", "resolved")
    table = open_table(source, [*USUAL["market"], *usual, *filter(None, (column, key))])
    result = table.need(column) if column else table.find(*usual)
    market = table.find(*filter(None, [key]), "id", *USUAL["market"], "name", "title")
    if not result:
        raise InputError(f"{table.name}: name its column of outcomes with --outcome-column")
    if not market:
        raise InputError(
            f"{table.name} needs a column called {key or 'market'} to name the markets"
        )
    shared = {name: values for name, values in layout.where.items() if table.find(name)}
    share = table.find(*USUAL["payout"], "settlement_value_dollars")
    cells = Cells(table, [market, result, *map(table.need, shared)], [share] if share else [])
    cells.choose(shared)
    rows = {"market": cells.text(market), "result": cells.text(result, False).fill_null("")}
    if share:
        rows["payout"] = cells.numbers(share, required=False)
    return said_by_rows(pl.DataFrame(rows))


def listings_by_market(
    listings: Mapping[str, Listing], markets: Sequence[str], outcomes: Sequence[str]
) -> dict[int, Listing]:
    if markets == [""]:
        listing = _of_an_unnamed_market(listings, outcomes)
        return {0: listing} if listing else {}
    known = {each.short: each for each in listings.values()} | dict(listings)
    return {k: known[name] for k, name in enumerate(markets) if name in known}


def _of_an_unnamed_market(
    listings: Mapping[str, Listing], outcomes: Sequence[str]
) -> Listing | None:
    """A download of prices names no market. Its outcomes may be the yes/no markets of one event."""
    parts = {listing.short: listing for listing in listings.values() if listing.short}
    if parts.keys() & outcomes:
        paid = {
            name: _payout(part.verdict, part.outcomes or YES_NO) for name, part in parts.items()
        }
        shares = {name: own[0] for name, own in paid.items() if own is not None and own[0]}
        return Listing(verdict=shares or None)
    whole = [listing for key, listing in listings.items() if "/" not in key]
    return whole[0] if len(whole) == 1 else None
