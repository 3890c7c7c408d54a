"""Columns that could name the contract or the outcome, and so change what a row means."""

from .. import vocabulary as usual
from ..vocabulary import is_incidental, words
from .inquiry import Answer, Inquiry, option
from .keys import are_kinds_of_row, says_buy_or_sell


def check_outcome_beside_prices(inquiry: Inquiry) -> None:
    """It may say whose price each row gives, or what happened in the end."""
    roles, traded = inquiry.roles, inquiry.presumed("traded")
    if not traded or roles.keys() & {"size", "result"} or "price" not in roles:
        return
    if inquiry.splits(traded, roles.get("market", [])):
        return
    if inquiry.cells.frame[traded].has_nulls():  # A price is always some outcome's.
        roles["result"] = roles.pop("traded")
        return
    inquiry.ask(
        f"What does {traded!r} say?",
        [traded],
        (option("traded", traded), "if whose price each row gives"),
        (option("outcome-column", traded), "if what happened"),
    )


def check_whose_price(inquiry: Inquiry) -> None:
    """A `price` is that of the row's own outcome. A probability may be that of yes throughout."""
    sheet = inquiry.sheet
    price, traded = sheet.column("price"), sheet.column("traded")
    if not price or not traded or sheet.layout.price_of:
        return
    name, outcomes = words(price), inquiry.cells.vocabulary(traded)
    pair = next((pair for pair in usual.PAIRS if outcomes <= {*pair}), [])
    if own := name & {*pair}:
        sheet.layout = sheet.layout.model_copy(update={"price_of": own.pop()})
    elif (
        pair
        and pair[1] in outcomes
        and ("after" in name or ("size" in sheet.roles and "price" not in name))
    ):
        inquiry.ask(
            f"On a trade of {pair[1]}, whose price is {price!r}?",
            [],
            (option("price-of", pair[0]), f"if it is always that of {pair[0]}"),
            (option("price-of", "traded"), f"if it is that of {pair[1]}"),
        )


def check_the_rest(inquiry: Inquiry) -> None:
    """A label that tells a market's rows apart may name other markets, or the outcome."""
    roles = inquiry.roles
    keys = {role: list(roles.get(role, ())) for role in ("market", "traded")}
    labels = inquiry.spare(lambda column: _is_label(inquiry, column))
    if (
        (id := inquiry.presumed("id"))
        and "time" in roles
        and inquiry.splits(roles["time"][0], [id])
    ):
        labels.append(id)  # One trade has one time.
    for column in sorted(labels, key=lambda c: (not words(c) & usual.MARKET, len(c))):
        readings = _readings(inquiry, column, keys)
        alike = keys["traded"] if words(column) & usual.OUTCOME else []
        if not readings or not inquiry.splits(column, [*keys["market"], *alike]):
            continue
        if are_kinds_of_row(inquiry, column):
            readings = {}
        values = inquiry.cells.text(column, False).drop_nulls().unique(maintain_order=True)
        shown = ", ".join(value[:24] for value in values[:3]) + (", ..." if len(values) > 3 else "")
        inquiry.ask(
            f"What is {column!r} ({shown})?",
            [column],
            *readings.values(),
            *_as_a_side(inquiry, column),
            (option("ignore", column), "if it makes no difference"),
            (option("where", f"{column}={values[0]}"), "to use only those rows"),
        )
        if readings:  # Another column that says the same needs no question of its own.
            keys[next(iter(readings))].append(column)


def _readings(inquiry: Inquiry, column: str, keys: dict[str, list[str]]) -> dict[str, Answer]:
    """The roles that it could have, the likelier first."""
    name, readings = words(column), {}
    if "market" not in inquiry.named:
        readings["market"] = option("market", *keys["market"], column), "if it names the market"
    if (
        inquiry.is_wide
        or "traded" in inquiry.named
        or (keys["traded"] and not name & usual.OUTCOME)
    ):
        return readings
    outcome = {"traded": (option("traded", column), "if it names the outcome")}
    likelier = name & usual.OUTCOME or (keys["market"] and not name & usual.MARKET)
    return outcome | readings if likelier and not keys["traded"] else readings | outcome


def _as_a_side(inquiry: Inquiry, column: str) -> list[Answer]:
    if "size" in inquiry.roles and "side" not in inquiry.roles and _is_a_flag(inquiry, column):
        return [(option("side", column), "if true or 1 is a purchase")]
    return []


def _is_label(inquiry: Inquiry, column: str) -> bool:
    name, cells = words(column), inquiry.cells.frame[column]
    if is_incidental(column) or cells.dtype.is_nested() or says_buy_or_sell(inquiry, column):
        return False
    if name & {"direction", "action"} and inquiry.roles.keys() >= {"traded", "side"}:
        return False
    if not inquiry.cells.is_numeric(column):
        return True
    if name & (usual.SHARES | usual.MONEY | usual.PRICE):
        return False
    repeats = cells.n_unique() <= len(cells) / 2 or _is_a_flag(inquiry, column)
    return bool(name & {"id", *usual.MARKET, *usual.OUTCOME}) or repeats


def _is_a_flag(inquiry: Inquiry, column: str) -> bool:
    return inquiry.cells.vocabulary(column) <= {"true", "false", "0", "1", "0.0", "1.0"}
