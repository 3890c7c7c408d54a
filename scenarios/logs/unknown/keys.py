"""Which market a row is of, whether it buys or sells, and when."""

import polars as pl

from .. import vocabulary as usual
from ..tables import fold
from ..vocabulary import is_incidental, words
from .inquiry import Inquiry, option


def check_market(inquiry: Inquiry) -> None:
    """An event is a question to bet on, or else a kind of row."""
    market = inquiry.presumed("market")
    if market and "event" in words(market) and are_kinds_of_row(inquiry, market):
        del inquiry.roles["market"]


def are_kinds_of_row(inquiry: Inquiry, column: str) -> bool:
    names = map(words, inquiry.cells.text(column, False).unique().drop_nulls())
    return all(name & usual.ROW_KINDS and len(name) <= 3 for name in names)


def find_side(inquiry: Inquiry) -> None:
    """A side is buy or sell, or else yes or no, which is the outcome."""
    cells, roles = inquiry.cells, inquiry.roles
    if inquiry.is_wide:
        return
    for column in [*roles.get("side", ()), *inquiry.spare(lambda c: fold(c) == "side")]:
        if "traded" not in roles and cells.vocabulary(column) <= {*usual.YES_NO}:
            roles["traded"] = [column]
    if "side" in roles and roles["side"] == roles.get("traded"):
        del roles["side"]
    for column in inquiry.spare(lambda c: not cells.is_numeric(c)):
        if cells.vocabulary(column) - usual.NOT_TRADES.keys() == {"trade"}:
            roles.setdefault("kind", []).append(column)
    others = inquiry.spare(lambda column: says_buy_or_sell(inquiry, column))
    if others and "side" not in inquiry.named:
        _choose_side(inquiry, sorted(others, key=lambda column: "taker" not in words(column)))
    inquiry.sheet.skip_what_is_no_trade()


def _choose_side(inquiry: Inquiry, others: list[str]) -> None:
    roles, presumed = inquiry.roles, inquiry.roles.get("side", [])
    if inquiry.agree([*presumed, *others]):
        roles["side"] = presumed or others[:1]
    elif "size" in roles or "price" not in roles:
        choices = [*others, *(c for c in roles.pop("side", ()) if says_buy_or_sell(inquiry, c))]
        answers = [(option("side", column), "") for column in choices]
        inquiry.ask("Which column says buy or sell?", [*presumed, *others], *answers)


def says_buy_or_sell(inquiry: Inquiry, column: str) -> bool:
    found = inquiry.cells.vocabulary(column) - usual.NOT_TRADES.keys()
    if found <= {"true", "false", "0", "1"}:
        return bool(found) and bool(words(column) & usual.BUY) != bool(words(column) & usual.SELL)
    return found <= usual.SIDES.keys() - {"1", "+1", "-1", "b", "s"} or found == {"b", "s"}


def find_time(inquiry: Inquiry) -> None:
    """Several columns of times are no matter if they put the rows in one order."""
    roles = inquiry.roles
    if "time" in inquiry.named or "clock" in roles:
        return
    times = inquiry.spare(lambda c: _is_named_as_a_time(c) and inquiry.moments(c) is not None)
    if "time" not in roles and times:
        roles["time"] = [times.pop(0)]
    if time := inquiry.sheet.column("time"):
        if rivals := [column for column in times if _orders_differently(inquiry, time, column)]:
            answers = [(option("time", column), "") for column in (time, *rivals)]
            inquiry.ask("Which column says when each row happened?", rivals, *answers)
    elif dates := inquiry.spare(lambda column: _could_be_a_time(inquiry, column)) + _countdown(
        inquiry
    ):
        answers = [(option("time", column), "") for column in dates]
        answers.append((option("ignore", *dates), "if the rows are in order"))
        inquiry.ask("Which column says when each row happened?", dates, *answers)


def _is_named_as_a_time(column: str) -> bool:
    name = words(column)
    return bool(name & usual.TIME) and is_incidental(column) and not name & {"updated", "fetched"}


def _could_be_a_time(inquiry: Inquiry, column: str) -> bool:
    """Whether it holds dates, or this century's seconds or milliseconds since 1970."""
    if (
        is_incidental(column)
        or words(column) & usual.SHARES
        or not inquiry.cells.is_numeric(column)
    ):
        return inquiry.cells.is_dates(column)
    values = inquiry.cells.head(200).numbers(column, required=False)
    return values.is_between(9e8, 4e9).all() or values.is_between(9e11, 4e12).all()


def _countdown(inquiry: Inquiry) -> list[str]:
    """A counter that falls from row to row, as in a table that is newest first."""
    cells = inquiry.cells.head(1000)
    for column in [
        *inquiry.spare(lambda c: words(c) and words(c) <= usual.CLERICAL),
        *inquiry.roles.get("id", ()),
    ]:
        if (
            len(cells) > 2
            and cells.is_numeric(column)
            and not words(column) & {"total", "sum", "net"}
        ):
            steps = cells.frame[column].cast(pl.Float64, strict=False).diff().drop_nulls()
            if (steps <= 0).all() and (steps < 0).any():
                return [column]
    return []


def _orders_differently(inquiry: Inquiry, time: str, other: str) -> bool:
    if (ours := inquiry.moments(time)) is None:
        return False
    pairs = pl.DataFrame({"ours": ours, "theirs": inquiry.moments(other)})
    return not pairs.sort("ours", "theirs")["theirs"].is_sorted()
