"""Any other table: of trades, of prices over time, or of bundles."""

import re

import polars as pl

from ...market.parts import InputError
from .sheet import USUAL, Sheet
from .tables import ROW, fold

_SIDES = dict.fromkeys(("buy", "b", "bought", "purchase", "long", "1", "+1"), 1.0) | dict.fromkeys(
    ("sell", "s", "sold", "sale", "short", "-1"), -1.0
)
_NOT_OUTCOMES = (
    *("index", "unnamed0", "row", "trade", "step", "round", "trader", "user", "note"),
    *("total", "sum", "volume", "cost", "fee", "fees", "openinterest"),
)
_WITH_YES_AND_NO = ("yes", "no", "maybe", "invalid", "other", "neither", "draw", "tie", "abstain")
_TOTAL = r"(?i)^((grand |sub-?)?totals?|sum|average|mean|avg)\W*$"


def read_plain(sheet: Sheet) -> None:
    table, layout = sheet.table, sheet.layout
    claimed = {*map(table.need, layout.named_columns()), sheet.result}

    def column(role: str, *more: str) -> str | None:
        if named := getattr(layout, role, None):
            return table.need(named if isinstance(named, str) else named[0])
        found = (table.find(name) for name in (*USUAL[role], *more))
        return next((name for name in found if name and name not in claimed), None)

    history = sorted(map(fold, table.columns)) == ["p", "t"]  # Polymarket's price history.
    keys = {"market": column("market"), "id": column("id"), "time": column("time", *"t" * history)}
    keys["time"] = keys["time"] or _lone_time([c for c in table.columns if c not in claimed])
    if not layout.time and keys["time"] == table.find("date") and table.find("time"):
        keys["clock"] = table.find("time")
    traded, price = column("traded"), column("price", *"p" * history)
    side = column("side", *("transaction_type", "type") * bool(traded))
    size = column("size", *("volume", "amount") * bool(traded or side))
    if layout.bundle or len(layout.price) > 1:
        _wide(sheet, keys, [*map(table.need, layout.bundle or layout.price)])
    elif size and (traded or side or not price):
        _trades(sheet, keys, traded, side, size, price)
    elif price:
        _prices(sheet, keys, traded, size, price)
    elif traded or side:
        raise InputError(f"{table.name}: name its column of shares with --size, or use --price")
    else:
        used = {*keys.values(), sheet.result, *map(table.need, layout.where)}
        rest = [name for name in table.columns if name not in used and not name.startswith("\0")]
        _wide(sheet, keys, [name for name in rest if fold(name) not in _NOT_OUTCOMES])
    cells = sheet.cells
    if keys["time"] and (clock := keys.get("clock")):
        days = cells.text(keys["time"]).str.strip_suffix(" 00:00:00")
        cells.replace(keys["time"], days + " " + cells.text(clock).str.replace(r"^\S{10} ", ""))
    sheet.take_time(keys["time"])
    sheet.take_text(market=keys["market"])
    sheet.take_text(False, id=keys["id"])
    if unread := [name for name in table.columns if name not in cells.frame and name[0] != "\0"]:
        sheet.notes.append(
            f"Columns not used: {', '.join(unread[:12])}{', ...' * (len(unread) > 12)}."
        )


def _lone_time(columns: list[str]) -> str | None:
    """The only column with a name such as "Trade Date", unless it is about the market's end."""
    words = {name: set(re.findall(r"[a-z]+", name.lower())) for name in columns}
    ends = {"end", "close", "closing", "resolution", "resolved", "expiry", "expiration", "on", "in"}
    found = [n for n, w in words.items() if w & {"date", "time", "timestamp"} and not w & ends]
    return found[0] if len(found) == 1 else None


def _load(
    sheet: Sheet, keys: dict[str, str | None], text: list[str | None], numbers: list[str | None]
) -> None:
    time, others = keys["time"], [name for role, name in keys.items() if role != "time"]
    if time and sheet.table.looks_numeric(time) and not keys.get("clock"):
        text, numbers = [*others, *text], [time, *numbers]
    else:
        text = [time, *others, *text]
    needed = {*text, *numbers, sheet.result, *map(sheet.table.need, sheet.layout.where)}
    label = [name for name in sheet.table.columns[:1] if name not in needed]
    cells = sheet.load([*text, *label], numbers)
    _skip_totals(sheet, time)
    if label:
        cells.frame = cells.frame.drop(label)
        empty = cells.frame.select(pl.all_horizontal(pl.exclude(ROW).is_null())).to_series()
        sheet.skip(empty, "blank")


def _skip_totals(sheet: Sheet, time: str | None) -> None:
    """Rows labelled as totals, if they all stand at the foot. Otherwise that is a name."""
    frame = sheet.cells.frame
    labels = [name for name in sheet.table.columns[:2] if frame.schema.get(name) == pl.String]
    marked = pl.any_horizontal(
        False, *(pl.nth(frame.get_column_index(n)).str.contains(_TOTAL) for n in labels)
    )
    # A row with no gaps, and with a time or a side of its own, is a trade whatever it is called.
    text = pl.col(pl.String)
    timed = (
        pl.nth(frame.get_column_index(time)).cast(pl.String).str.contains(r"\d") if time else False
    )
    sided = text.str.contains("(?i)^(buy|sell)$")
    marked &= ~(pl.all_horizontal(pl.all().is_not_null()) & pl.any_horizontal(timed, sided))
    if frame.tail(5).select(marked.any()).item():
        totals = frame.select(marked.fill_null(False)).to_series()
        below = frame[totals.arg_true()[0] :].filter(~marked.fill_null(False))
        gaps = below.drop(ROW, *sheet.table.columns[:1], strict=False).null_count()
        at_the_foot = all(nulls == len(below) for nulls in gaps.row(0))
        if at_the_foot and not totals.head(-5).any() and not totals[0]:
            sheet.skip(totals, "a total")


def _trades(
    sheet: Sheet,
    keys: dict[str, str | None],
    traded: str | None,
    side: str | None,
    size: str,
    price: str | None,
) -> None:
    sheet.kind = "trades"
    traded = traded or (sheet.table.find("side") if side != sheet.table.find("side") else None)
    _load(sheet, keys, [traded, side], [size, price])
    cells = sheet.cells
    if side and not traded and cells.text(side).head(1).str.contains("(?i)^(yes|no)$").all():
        traded, side = side, None
    sheet.columns["shares"] = cells.numbers(size)
    sheet.skip(sheet.columns["shares"] == 0, "unfilled")
    shares = sheet.columns["shares"]
    if side:
        signs = cells.words(side, _SIDES)
        cells.check(size, (shares > 0) | (signs < 0), f"is negative, though {side} says buy")
        shares = shares.abs() * signs
    elif (shares > 0).all():
        sheet.notes.append("No column says buy or sell, so every trade is a purchase.")
    if fold(size) in ("amount", "volume") and not sheet.layout.size:
        sheet.notes.append(f"{size!r} was read as shares, not cash.")
    sheet.columns["shares"] = shares
    sheet.take_text(traded=traded)
    if price:
        _take_price(sheet, price, traded)


def _take_price(sheet: Sheet, price: str, traded: str | None) -> None:
    values = sheet.prices(price, required=False)
    if traded and "yes" in fold(price):
        values = values.zip_with(sheet.cells.text(traded).str.to_lowercase() != "no", 1 - values)
    sheet.columns["price"] = values


def _prices(
    sheet: Sheet, keys: dict[str, str | None], traded: str | None, size: str | None, price: str
) -> None:
    sheet.kind = "prices"
    size = size or next(
        (name for name in sheet.table.columns if fold(name).endswith("shares")), None
    )
    _load(sheet, keys, [traded], [price, size])
    cells = sheet.cells
    sheet.skip(cells.numbers(price, required=False).is_null(), "no price")
    if traded and not sheet.layout.traded and _is_result(sheet, keys["market"], traded):
        sheet.result, traded = traded, None
        sheet.notes.append(
            f"{sheet.result!r} is the same all through a market, so it is its result."
        )
    sheet.take_text(traded=traded)
    _take_price(sheet, price, traded)
    if size:
        sheet.columns["size"] = cells.numbers(size, required=False)


def _is_result(sheet: Sheet, market: str | None, column: str) -> bool:
    """Beside prices, `outcome` may say whose price each is, or what happened in the end."""
    pairs = sheet.cells.frame.select(market=market or pl.lit(0), name=column).drop_nulls().unique()
    if sheet.result or len(pairs) > pairs["market"].n_unique():
        return False
    if pairs["name"].n_unique() == 1 and not sheet.cells.frame[column].has_nulls():
        raise InputError(
            f"{sheet.table.name}: {column!r} could say whose price each row gives "
            f"(--traded {column}) or what happened (--outcome-column {column}); say which"
        )
    return True


def _wide(sheet: Sheet, keys: dict[str, str | None], names: list[str]) -> None:
    """A column for each outcome."""
    layout, name = sheet.layout, sheet.table.name
    if len(names) == 1 and keys["time"] and not layout.bundle:
        return _prices(sheet, keys, None, None, names[0])
    if len(names) < 2:
        raise InputError(
            f"{name} is no log that Oddsmith knows: it needs a column of shares for each outcome, "
            "or columns to name with --price or --size"
        )
    _load(sheet, keys, [], [*names])
    remarks = [] if layout.named_columns() else [*filter(sheet.cells.is_remarks, names)]
    if remarks and len(names) - len(remarks) > 1:
        sheet.cells.leave_out(remarks)
        sheet.notes.append(f"Columns with no numbers were left out: {', '.join(remarks)}.")
        names = [name for name in names if name not in remarks]
    strays = [column for column in names if fold(column) not in _WITH_YES_AND_NO]
    if strays and not layout.named_columns() and {"yes", "no"} <= {*map(fold, names)}:
        raise InputError(
            f"{name}: is {strays[0]!r} an outcome beside yes and no? Name each outcome's column "
            "with --bundle for shares, or --price for prices"
        )
    if layout.bundle:
        _fill_blanks(sheet, names)
    try:
        values = [sheet.cells.numbers(column) for column in names]
    except InputError as error:
        hint = "Each column was taken for an outcome; name others with --price, --size or --bundle"
        raise InputError(f"{error}. {hint}" if not layout.named_columns() else error) from None
    sheet.names, sheet.kind = names, "prices" if layout.price else "bundles"
    whole = _whole_of(values) if layout.price or (keys["time"] and not layout.bundle) else None
    if whole and not layout.price:
        sheet.kind = "prices"
        sheet.notes.append(
            f"Rows add up to {whole}, so were read as prices; --bundle reads shares."
        )
    elif keys["time"] and not (layout.price or layout.bundle) and _could_be_prices(values):
        doubt = f"{name} could hold prices, though its rows do not add up to 1 or 100"
        if sheet.cells.times(keys["time"])[1]:
            raise InputError(
                f"{doubt}; name columns of prices with --price, or of shares with --bundle"
            )
        sheet.notes.append(f"{doubt}. It was read as shares.")
    if sheet.kind == "prices":
        values = [sheet.prices(c, "percent" if whole == 100 else "probability") for c in names]
        total = sum(values[1:], values[0])
        sheet.cells.check(names[0], total.is_between(0.5, 1.5), "begins prices far from a sum of 1")
    sheet.columns["vector"] = pl.Series(pl.DataFrame(values).to_numpy(order="c"))
    return None


def _fill_blanks(sheet: Sheet, names: list[str]) -> None:
    columns = [sheet.cells.frame[name] for name in names]
    if blanks := sum(column.null_count() for column in columns):
        sheet.notes.append(f"Empty cells were read as no shares ({blanks:,}).")
        for cells in columns:
            sheet.cells.replace(cells.name, cells.fill_null("0" if cells.dtype == pl.String else 0))


def _whole_of(columns: list[pl.Series]) -> int | None:
    """1 or 100, if the rows look like prices that add up to it. Unit purchases do not."""
    rows = pl.DataFrame(columns).to_numpy()
    if not len(rows) or rows.min() < 0 or ((rows > 0).sum(axis=1) > 1).mean() <= 0.5:
        return None
    totals = rows.sum(axis=1)
    return next((w for w in (1, 100) if (abs(totals / w - 1) <= 0.15).mean() >= 0.9), None)


def _could_be_prices(columns: list[pl.Series]) -> bool:
    rows = pl.DataFrame(columns).head(1000).to_numpy()
    if not len(rows) or rows.min() < 0 or (rows > 0).all(axis=1).mean() <= 0.5:
        return False
    near_100 = rows.max() <= 100 and (abs(rows.sum(axis=1) - 100) <= 30).mean() > 0.7
    return bool(rows.max() < 1 or near_100)
