"""The shares or the prices: in one column, or in one for each outcome."""

import numpy as np

from ....market.parts import InputError
from .. import vocabulary as usual
from ..vocabulary import is_incidental, words
from . import wide
from .inquiry import Inquiry, option


def find(inquiry: Inquiry) -> None:
    roles, numbers = inquiry.roles, inquiry.spare(inquiry.cells.is_numeric)
    could_be_wide = not (
        roles.keys() & {"traded", "side"} or inquiry.named.keys() & {"size", "price"}
    )
    if inquiry.is_wide:
        pass
    elif could_be_wide and len(columns := wide.candidates(inquiry, numbers)) > 1:
        wide.find_outcomes(inquiry, columns)
    elif "size" in roles:
        _check_size(inquiry, numbers)
    elif "price" not in roles or roles.keys() >= {"traded", "side"}:
        _find_size(inquiry, numbers)
    if "price" in roles and not ("size" in roles and roles.keys() & {"traded", "side"}):
        # With no direction, sizes are no trades. They may still show an LMSR's depth.
        roles.pop("side", None)
        shares = inquiry.spare(lambda column: column in numbers and "shares" in words(column))
        if amounts := roles.pop("size", shares):
            roles["amount"] = amounts[:1]
    elif "prices" not in roles:
        roles.pop("volume", None)
    _check_unit(inquiry)


def _check_size(inquiry: Inquiry, numbers: list[str]) -> None:
    """An order's size may stand beside the part of it that filled, or beside its cost."""
    if not (size := inquiry.presumed("size")):
        return
    rivals = [
        column
        for column in numbers
        if words(column) & (usual.FILLED | usual.SHARES - {"amount", "volume"})
        and not words(column) & (usual.MONEY | usual.TIME | {"id", "price"})
        and not inquiry.agree([size, column])
    ]
    if rivals:
        filled = [
            column
            for column in rivals
            if words(column) & usual.FILLED - {"remaining", "leaves", "unfilled"}
        ]
        answers = [(_as_size(inquiry, c), "") for c in dict.fromkeys([*filled, size, *rivals])]
        inquiry.ask("Which column holds the shares that changed hands?", [size, *rivals], *answers)


def _find_size(inquiry: Inquiry, numbers: list[str]) -> None:
    roles, labels = inquiry.roles, usual.OUTCOME | usual.MARKET
    sized = [c for c in numbers if words(c) & (usual.SHARES | usual.FILLED)]
    sized = [c for c in [*sized, *roles.get("volume", ())] if not words(c) & usual.MONEY]
    sized.sort(key=lambda column: words(column) <= {"amount", "volume"})
    priced = [column for column in numbers if words(column) & usual.PRICE]
    others = [
        c for c in numbers if not (is_incidental(c) or words(c) & labels or c in sized + priced)
    ]
    if "price" in roles:
        if sized:
            answers = [(_as_size(inquiry, c), "if it holds shares, not cash") for c in sized[:3]]
            answers.append((option("ignore", *sized), "to replay the prices alone"))
            inquiry.ask("Which column holds the shares?", sized, *answers)
        return
    if len(lone := priced + others) == 1 and not sized and _is_a_path_of_prices(inquiry, lone[0]):
        roles["price"] = lone
        return
    answers = [(_as_size(inquiry, c), "if it holds shares, not cash") for c in (sized + others)[:3]]
    answers += [(option("price", column), "if it holds prices") for column in lone[:3]]
    if not answers:
        raise InputError(
            f"{inquiry.sheet.table.name} is no log that Oddsmith knows: it needs a column of "
            "shares for each outcome, or columns to name with --price or --size"
        )
    inquiry.ask("Which column holds the shares, or the prices?", sized + lone, *answers)


def _is_a_path_of_prices(inquiry: Inquiry, column: str) -> bool:
    if "time" not in inquiry.roles or "side" in inquiry.roles:
        return False
    values = inquiry.cells.numbers(column, required=False)
    return values.is_between(0, 1).all() and not values.is_in([0.0, 1.0]).all()


def _check_unit(inquiry: Inquiry) -> None:
    for column in inquiry.roles.get("size", inquiry.roles.get("bundle", [])):
        if not inquiry.was_asked(column) and (unit := _likely_unit(inquiry, column)):
            answers = (f"--unit {unit}", "as on a blockchain"), ("--unit 1", "if they are shares")
            inquiry.ask(f"In what unit are the large numbers of {column!r}?", [column], *answers)
            return


def _as_size(inquiry: Inquiry, column: str) -> str:
    unit = _likely_unit(inquiry, column)
    return option("size", column) + (f" --unit {unit}" if unit else "")


def _likely_unit(inquiry: Inquiry, column: str) -> str | None:
    """Blockchains count in whole millionths of a share, or in whole units of 1e-18."""
    sizes = inquiry.cells.head(1000).numbers(column, required=False).abs()
    sizes = sizes.filter(sizes > 0).to_numpy()
    if inquiry.sheet.layout.unit or not len(sizes) or (sizes % 1).any():
        return None
    if np.median(sizes) < 1e5 or sizes.max() < 1e6:
        return None
    return "1e-18" if np.median(sizes) >= 1e14 else "1e-6"
