"""Tables with a column for each outcome. They hold shares only if nothing else can be meant."""

import re

import numpy as np
import polars as pl

from ....market.native import Matrix
from .. import vocabulary as usual
from ..sheet import WHOLE
from ..tables import fold
from ..vocabulary import is_incidental, words
from .inquiry import Answer, Inquiry, option

_SAMPLE = 10_000
_BESIDE_YES_AND_NO = ("yes", "no", "maybe", "invalid", "other", "neither", "draw", "tie", "abstain")
_TELLING = frozenset().union(
    *(usual.TIME, usual.WHO, usual.MONEY, usual.SHARES, usual.PRICE, usual.CLERICAL),
    *(usual.MARKET, usual.OUTCOME),
) - {"shares", "high", "low", "team", "candidate", "party", "option", "t"}
"""A column with one of these words in its name may well be no outcome."""


def candidates(inquiry: Inquiry, numbers: list[str]) -> list[str]:
    """The columns of numbers that are not named as ids, times or amounts."""
    columns = [column for column in numbers if not is_incidental(column)]
    if "price" in inquiry.roles:  # Beside a price there are often others, such as a day's high.
        return [column for column in columns if not words(column) & (usual.PRICE | usual.SHARES)]
    return columns


def find_outcomes(inquiry: Inquiry, columns: list[str]) -> None:
    roles, inquiry.is_wide = inquiry.roles, True
    sample = inquiry.cells.spaced(_SAMPLE)
    figures = np.column_stack([sample.numbers(column, required=False) for column in columns])
    lone = [(role, column) for role in ("size", "price") for column in roles.pop(role, ())]
    strays = [name for k, name in enumerate(columns) if _is_stray(columns, figures, k)]
    amounts = any(words(column) & (usual.SHARES | usual.MONEY | {"id"}) for column in columns)
    if not lone and all(words(column) and words(column) <= usual.PRICE for column in columns):
        answers = [
            (option("price", column), "if these are one market's prices") for column in columns
        ]
        answers += _readings(inquiry, columns, figures, [])
        inquiry.ask("Which columns are the prices or the outcomes?", columns, *answers)
    elif not (lone or amounts) and "time" in roles and _add_up(figures):
        roles["prices"] = columns
    elif lone or strays or _could_be_prices(inquiry, columns, figures):
        answers = _readings(inquiry, columns, figures, strays)
        answers += [(option(role, column), "if there is none") for role, column in lone]
        about = [*columns, *(column for _, column in lone)]
        inquiry.ask("Which columns are the outcomes, and what do they hold?", about, *answers)
    else:
        roles["bundle"] = columns


def _readings(
    inquiry: Inquiry, columns: list[str], figures: Matrix, strays: list[str]
) -> list[Answer]:
    priced = [column for column in columns if words(column) & usual.PRICE]
    plain = [column for column in columns if column not in strays]
    likely = next((some for some in (priced, plain) if len(some) > 1), columns)
    answers = [
        (option("bundle", *likely), "if shares bought"),
        (option("price", *likely), "if each outcome's prices"),
    ]
    if likely is priced or _could_be_prices(inquiry, likely, figures[:, np.isin(columns, likely)]):
        answers.reverse()
    if likely != columns:
        answers.append((option("bundle", *columns), "if all of these are outcomes"))
    return answers


def _add_up(figures: Matrix) -> bool:
    """Whether the rows are prices that come to 1 or 100. Purchases of one share do not."""
    if not _are_several_and_small(figures):
        return False
    rows = pl.DataFrame(figures[np.nansum(figures, axis=1) > 0], nan_to_null=True, orient="row")
    totals = rows.fill_null(strategy="forward").sum_horizontal()
    return any((abs(totals / whole - 1) <= WHOLE).sum() >= 0.8 * len(totals) for whole in (1, 100))


def _could_be_prices(inquiry: Inquiry, columns: list[str], figures: Matrix) -> bool:
    if not _are_several_and_small(figures):
        return False
    if (whole := _add_up(figures)) or {*map(fold, columns)} == {*usual.YES_NO}:
        return whole
    if time := inquiry.sheet.column("time"):
        dated = (moments := inquiry.moments(time)) is None or moments[0] >= 1e8
        return dated or bool(np.nanmax(figures) <= 1)
    return bool(np.nanmin(figures) > 0 and np.nanmax(figures) < 1)


def _are_several_and_small(figures: Matrix) -> bool:
    """Prices are from 0 to 100, and most rows have several. Purchases mostly have one entry."""
    entries = (figures > 0).sum(axis=1)
    several = (entries > 1).sum() > (entries > 0).sum() / 2
    return bool(several and not ((figures < 0) | (figures > 100)).any())


def _is_stray(columns: list[str], figures: Matrix, k: int) -> bool:
    """Whether column k is unlike a column of shares, or unlike the others."""
    if re.fullmatch(r"(outcome ?)?\d+", columns[k], re.IGNORECASE):
        return False
    if words(columns[k]) & _TELLING:
        return True
    if not 2 < len(columns) <= 1000:
        return False
    if {*usual.YES_NO} <= {*map(fold, columns)}:
        return fold(columns[k]) not in _BESIDE_YES_AND_NO
    own = figures[:, k]
    if not (own > 0).all():
        return False
    others = np.nan_to_num(np.delete(figures, k, axis=1))
    unlike = (others <= 0).any() or (not (own % 1).any() and (others % 1).any())
    return bool(others.any(axis=1).all() and unlike)
