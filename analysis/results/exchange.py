"""An exchange's figures, worked out on request from a result's tables."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ...market import InputError, Maker
from ...market.native import Floats, Ints, Matrix
from ...market.order import MAKER
from ..figures import markouts
from ..figures.quotes import Columns, quote_facts, requoted
from ..figures.summary_keys import OF_AN_EXCHANGE

if TYPE_CHECKING:
    from .result import Result

USUAL_DELAY = 0.05
"""As a share of a market's life."""
_SLICE = 2**21  # Numbers per column.


def figures(result: "Result") -> pl.DataFrame:
    _need_a_counterparty(result)
    markets = result.markets
    if result.has_book:
        return markets.select("market", *OF_AN_EXCHANGE)
    quotes = (_requoted(result.only(market)) for market in range(len(markets)))
    rows = [quote_facts(own) if own else {} for own in quotes]
    trades = pl.col("trades")
    orders = trades + (pl.col("refused") if "refused" in markets else 0)
    table = pl.DataFrame(rows, dict.fromkeys(OF_AN_EXCHANGE, pl.Float64))
    return (
        markets.select("market")
        .hstack(table)
        .with_columns(
            markets.select(
                fill_rate=pl.when(orders > 0).then(trades / orders),
                maker_share=pl.when(trades > 0).then(1.0),
            )
        )
    )


def _requoted(one: "Result") -> Columns | None:
    """None where the maker's settings and this market's tape do not tell how the maker stood."""
    maker, terms, (opens, closes) = one.makers[0], one.terms(), life_of(one)
    is_steered = "requotes" in one.tables or "process" in maker or one.info.get("by_hand")
    if is_steered or maker.get("shared") or one.only_traded or not opens < closes:
        return None
    curve = Maker.from_dict(maker).left_alone().quoting(terms.prior)
    return requoted(curve, one.pages(), opens, closes)


def life_of(one: "Result") -> tuple[float, float]:
    """When a market opened and closed. A log only tells of its first and last trades."""
    markets = one.table("markets")
    if "closes" in markets:
        return markets["opens", "closes"].row(0)
    if "scenario" in one.info:
        return 0.0, one.info["scenario"]["horizon"]
    times = one.trades["time"]
    return (times[0], times[-1]) if len(times) else (0.0, 0.0)


def profit_split(result: "Result", delay: float | None) -> pl.DataFrame:
    _need_a_counterparty(result)
    if delay is not None and not delay >= 0:
        raise InputError(f"a delay is 0 or more, not {delay}")
    names, groups = _groups(result)
    totals = np.zeros((len(names) + 2, len(markouts.PARTS)))
    ones = [result.only(market) for market in range(len(result.markets))]
    settled = [one for one in ones if one.terms().resolution.settled]
    for one in settled or ones:  # As in the summary, profit counts only what was settled.
        if not one.terms().resolution.void:
            totals += markouts.split(one.trades, _values(one, delay), groups, len(names))
    table = pl.DataFrame(totals, markouts.PARTS, orient="row")
    table = table.select(pl.Series("party", [*names, "the exchange", "the maker"]), pl.all())
    table = table.with_columns(profit=pl.sum_horizontal(markouts.PARTS))
    if not settled:
        table = table.with_columns(pl.col("settlement", "profit") * None)
    has_fees = bool(totals[len(names)].any())
    return table.filter(pl.Series([*[True] * len(names), has_fees, result.has_maker]))


def _values(one: "Result", delay: float | None) -> list[Floats]:
    """What each fill's bundle was worth as its order arrived, after the delay, and in the end."""
    tape, terms, (opens, closes) = one.trades, one.terms(), life_of(one)
    times, quotes, places = _quote_path(one)
    wait = USUAL_DELAY * (closes - opens) if delay is None else delay
    due = tape["time"].to_numpy() + wait
    if one.has_maker:
        later = quotes[times.searchsorted(due, "right") - 1]
    else:  # The last trade's price would bounce between the bid and the ask.
        looks = one.table("quotes")
        mids = np.vstack([looks["mid"].to_numpy(), quotes[-1]])
        later = mids[looks["time"].to_numpy().searchsorted(due)]
    before = tape["worth"].to_numpy() if one.has_book else markouts.worth(tape, quotes[places - 1])
    final = markouts.worth(tape, terms.resolution.paid(len(terms.prior)))
    is_final = math.isinf(wait) and terms.resolution.settled
    return [before, final if is_final else markouts.worth(tape, later), final]


def _quote_path(one: "Result") -> tuple[Floats, Matrix, Ints]:
    """Every quote from the opening one, with its time, and where among them each fill stands."""
    times = np.append(-math.inf, one.trades["time"])
    quotes = np.vstack([one.terms().prior, one.trades["prices"].to_numpy()])
    places = np.arange(1, len(times))
    if "requotes" in one.tables:
        moves = one.table("requotes")
        at = moves["trade"].to_numpy() + 1
        times = np.insert(times, at, moves["time"])
        quotes = np.insert(quotes, at, moves["prices"].to_numpy(), axis=0)
        places += at.searchsorted(places, "right")
    return times, quotes, places


def slices(one: "Result") -> Iterator[pl.DataFrame]:
    """One market's tape, which may be too large to hold, in pieces. There is at least one."""
    one.need_tape()
    rows = max(_SLICE // len(one.outcomes), 1)
    for start in range(0, max(one.table("markets")["trades"][0], 1), rows):
        yield one.slice("trades", start, rows)


def inventory(one: "Result", outcome: int) -> Iterator[pl.DataFrame]:
    """A table for each party in each slice of the tape."""
    names, groups = _groups(one)
    holders = dict(enumerate(names)) | ({MAKER: "the maker"} if one.has_maker else {})
    held = dict.fromkeys(holders, 0.0)
    for tape in slices(one):
        takers, sellers = markouts.parties(tape, groups)
        shares = markouts.net_shares(tape, outcome)
        for number, name in holders.items():
            sign = (takers == number).astype(int) - (sellers == number)
            path = np.append(held[number], sign * shares).cumsum()
            held[number] = path[-1]
            table = tape.select("time", party=pl.lit(name), shares=pl.Series(path[1:]))
            yield table.filter(pl.Series(sign != 0))


def _groups(result: "Result") -> tuple[list[str], Ints]:
    """The groups' names, and each trader's by number. A log has no groups, so it is all one."""
    if "traders" not in result.tables or result.traders.is_empty():
        return ["traders"], np.empty(0, int)
    traders = result.traders
    groups = np.zeros(traders["trader"][-1] + 1, int)
    groups[traders["trader"].to_numpy()] = traders["group"].rle_id().to_numpy()
    return traders["group"].unique(maintain_order=True).to_list(), groups


def _need_a_counterparty(result: "Result") -> None:
    if not (result.has_maker or result.has_book):
        raise InputError("an auction clears at one price, so it has no spread or depth")
