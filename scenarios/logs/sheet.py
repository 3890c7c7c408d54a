"""One file of a log while it is read: its columns' roles, and the account of its rows."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from ...market.parts import InputError
from .cells import Cells
from .layout import Layout, Roles
from .tables import SourceTable
from .vocabulary import BUY, FLAGS, NOT_TRADES, SELL, SIDES, words

WHOLE = 0.2
"""Prices of all the outcomes add up to 1, give or take this much, as some are stale."""
_NUMBERS = ("size", "price", "before", "prices", "bundle", "quotes", "amount", "volume", "payout")
_HUNDREDTHS = ("cent", "pct", "%", "¢")


class Sheet:
    """`load` the cells, settle the `roles`, then `take` the `columns`, which go by those roles.

    There `shares` is negative for a sale, and `prices` and `bundle` have an entry for each of `names`.
    """

    cells: Cells
    platform = ""
    """The name of its layout, if that is known."""
    has_pool = False

    def __init__(self, table: SourceTable, layout: Layout, roles: Roles) -> None:
        self.table, self.layout, self.roles = table, layout, roles
        self.rows, self.dated = 0, False
        self.columns: dict[str, pl.Series] = {}
        self.names: list[str] = []
        self.skipped: Counter[str] = Counter()
        self.notes = list(table.notes)
        self._flags = {table.find(name): why for name, why in FLAGS.items() if table.find(name)}

    def column(self, role: str) -> str | None:
        return self.roles[role][0] if role in self.roles else None

    @property
    def unused(self) -> list[str]:
        used = {*self._flags, *map(self.table.need, self.layout.where)}
        used.update(*self.roles.values())
        return [column for column in self.table.columns if column not in used]

    @property
    def kind(self) -> str:
        if "bundle" in self.roles:
            return self.platform or "bundles"
        return self.platform or ("trades" if "size" in self.roles else "prices")

    def load(self, others: Iterable[str] = ()) -> None:
        """Read the columns that have a role, and these others."""
        table, layout = self.table, self.layout
        text, numbers = [*filter(None, self._flags), *map(table.need, layout.where)], []
        for role, columns in [*self.roles.items(), ("other", others)]:
            for column in columns:
                either = role in ("time", "other") and "clock" not in self.roles
                numeric = role in _NUMBERS or (either and table.looks_numeric(column))
                (numbers if numeric else text).append(column)
        self.cells = Cells(table, text, numbers, layout.decimal, layout.dates)
        self.rows = len(self.cells)
        self.skip(self.cells.repeats_header(), "the header again")
        self.skipped["not chosen"] += self.cells.choose(layout.where)

    def skip(self, rows: pl.Series, reason: str) -> None:
        kept = ~rows.fill_null(False)
        if dropped := self.cells.keep(kept):
            self.skipped[reason] += dropped
            self.columns = {key: column.filter(kept) for key, column in self.columns.items()}

    def skip_what_is_no_trade(self) -> None:
        for column in (*self.roles.get("kind", ()), *self.roles.get("side", ())):
            for word in self.cells.vocabulary(column) & NOT_TRADES.keys():
                self.skip(
                    self.cells.text(column, False).str.to_lowercase() == word, NOT_TRADES[word]
                )
        for column, reason in self._flags.items():
            if column and column not in self.roles.get("leg", ()):
                self.skip(self.cells.flags(column), reason)

    def take(self) -> None:
        cells = self.cells
        for role in ("traded", "size", "result"):  # An API's old and new fields fill each other in.
            if role in self.roles:
                cells.merge(self.roles[role])
        if "bundle" in self.roles:
            self._take_bundles()
        elif "prices" in self.roles:
            self._take_price_columns()
        else:
            self._take_rows()
        self._take_time()
        if parts := [cells.text(column) for column in self.roles.get("market", ())]:
            self.columns["market"] = pl.select(pl.concat_str(parts, separator="/")).to_series()
        for role in ("id", "title", "trader", "answer", "result"):
            if column := self.column(role):
                self.columns[role] = cells.text(column, required=False)
        for role in ("amount", "volume", "payout"):
            if column := self.column(role):
                self.columns[role] = cells.numbers(column, required=False)
        if "amount" in self.columns and self.layout.unit:
            self.columns["amount"] *= self.layout.unit

    def _take_time(self) -> None:
        if not (column := self.column("time")):
            return
        if clock := self.column("clock"):
            days = self.cells.text(column).str.strip_suffix(" 00:00:00")
            hours = self.cells.text(clock).str.replace(r"^\S{10} ", "")  # Excel's has a date too.
            self.cells.replace(column, days + " " + hours)
        self.columns["time"], self.dated = self.cells.times(column)

    def _take_rows(self) -> None:
        """Each row is a trade of one outcome, or a price of one."""
        cells = self.cells
        if traded := self.column("traded"):
            self.skip(cells.text(traded, required=False).is_null(), "no outcome")
            self.columns["traded"] = cells.text(traded)
        if size := self.column("size"):
            self._take_shares(size)
        for role in ("price", "before"):
            if role in self.roles:
                either = [self._as_prices([column])[0] for column in self.roles[role]]
                self.columns[role] = pl.select(pl.coalesce(either)).to_series()
        if position := self.column("position"):  # Polymarket gives 999 where it does not know.
            known = {"0": 0, "1": 1, "999": None}
            self.columns["position"] = cells.words(position, known, required=False)
        if not size:
            self.skip(self.columns["price"].is_null(), "no price")

    def _take_shares(self, size: str) -> None:
        if "answer" not in self.roles:  # There, a bet's legs have no shares but tell of prices.
            self.skip(self.cells.numbers(size) == 0, "unfilled")
        shares = self.cells.numbers(size)
        if side := self.column("side"):
            signs = self._signs(side)
            self.cells.check(
                size, (shares > 0) | (signs < 0), f"is negative, though {side} says buy"
            )
            shares = shares.abs() * signs
        elif not self.platform and (shares > 0).all():
            self.notes.append("No column says buy or sell, so every trade is a purchase.")
        self.columns["shares"] = shares * self.layout.unit if self.layout.unit else shares

    def _signs(self, column: str) -> pl.Series:
        found, name = self.cells.vocabulary(column), words(column)
        named = bool(name & BUY) != bool(name & SELL) or (self.layout.side and name != {"side"})
        if found & {"true", "false"} or (found <= {"0", "1"} and named):
            signs = 2.0 * self.cells.flags(column, required=True).cast(pl.Float64) - 1
            return -signs if name & SELL and not name & BUY else signs
        return self.cells.words(column, SIDES)

    def _take_bundles(self) -> None:
        cells, columns = self.cells, self.roles["bundle"]
        if len(columns) < 2:
            raise InputError("give --bundle once for each outcome, or --size for a single column")
        if self.layout.bundle and (blanks := sum(cells.frame[c].null_count() for c in columns)):
            self.notes.append(f"Empty cells were read as no shares ({blanks:,}).")
            for column in map(cells.frame.get_column, columns):
                cells.replace(
                    column.name, column.fill_null("0" if column.dtype == pl.String else 0)
                )
        self.names = [column.removeprefix("bundle.") for column in columns]
        shares = pl.DataFrame([cells.numbers(column) for column in columns]).to_numpy(order="c")
        self.columns["bundle"] = pl.Series(
            shares * self.layout.unit if self.layout.unit else shares
        )
        # Our own tape's prices only tell of its maker, and in a book not even that.
        if (
            len(quotes := self.roles.get("quotes", ())) == len(columns)
            and "seller" not in self.unused
        ):
            prices = pl.DataFrame([cells.numbers(column, required=False) for column in quotes])
            self.columns["quotes"] = pl.Series(prices.to_numpy(order="c"))

    def _take_price_columns(self) -> None:
        """A zero or a blank is a price of zero if the rest of its row is whole, and else no quote."""
        self.names = self.roles["prices"]
        prices = pl.DataFrame(self._as_prices(self.names)).to_numpy(order="c", writable=True)
        totals = np.nansum(prices, axis=1, keepdims=True)
        zero, blank = prices == 0, np.isnan(prices)
        prices[zero & (totals < 0.95)], prices[blank & (abs(totals - 1) < 1e-6)] = np.nan, 0
        self.columns["prices"] = pl.Series(prices)
        self.skip(pl.Series(np.all(np.isnan(prices), axis=1)), "no price")

    def _as_prices(self, columns: list[str]) -> list[pl.Series]:
        """These columns, which share a unit, as probabilities."""
        values = [self.cells.numbers(column, required=False) for column in columns]
        top = 100 if self._in_hundredths(columns, pl.concat(values)) else 1
        hint = "; if these are cents or percent, say so with --scale" if top == 1 else ""
        for column, prices in zip(columns, values, strict=True):
            self.cells.check(
                column, prices.is_between(0, top), f"is not a price from 0 to {top}{hint}"
            )
        return values if top == 1 else [prices / top for prices in values]

    def _in_hundredths(self, columns: list[str], values: pl.Series) -> bool:
        first, above = columns[0], (values > 1).sum()
        if any(map(self.cells.has_hundredths, columns)) or "dollars" in words(first):
            return False
        if scale := self.layout.scale:  # People convert an export's cents, and keep its names.
            return scale != "probability" and not (self.platform and (values < 1).all())
        if len(columns) == 1 and any(mark in first.lower() for mark in _HUNDREDTHS):
            if above:
                return True
            raise InputError(
                f"{self.table.name}: {first!r} is named for hundredths, but nothing in it is above "
                "1. Add --scale probability if 0.4 is 40%, or --scale percent if it is 0.4%"
            )
        if len(columns) > 1:
            return bool((values > 2).any())
        if above <= (values > 0).sum() / 2:
            return False
        if values.is_between(1, 20).mean() > 0.9 and (values % 1 > 0).any():  # pyright: ignore
            raise InputError(
                f"{self.table.name}: {first!r} could hold betting odds, which are not read. "
                "If it holds cents or percent, add --scale cents"
            )
        self.notes.append(f"Prices in {first!r} are above 1, so were read as hundredths.")
        return True
