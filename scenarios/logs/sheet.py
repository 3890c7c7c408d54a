"""One file of a log while it is read: the user's choices, and the account of its rows."""

from collections import Counter
from collections.abc import Collection
from typing import Any, Literal

import polars as pl
from pydantic import Field

from ...market.parts import Model, Names, Positive
from .cells import Cells, Decimal
from .dates import DateOrder
from .tables import Table

Where = dict[str, str | int | tuple[str | int, ...]]
_HUNDREDTHS = ("cent", "pct", "%", "¢")

USUAL = {
    "market": (
        *("market", "market_id", "ticker", "contract_id", "condition_id", "question_id"),
        *("finding_id", "market_name", "question", "contract", "symbol", "slug"),
        *("event_name", "event"),
    ),
    "time": (
        *("timestamp", "datetime", "created_time", "created_at", "trade_time", "executed_at"),
        *("date", "time", "ts", "day", "date_utc", "datetime_utc", "timestamp_utc"),
    ),
    "traded": ("outcome", "option", "answer", "token", "selection", "candidate", "security"),
    "side": ("action", "side", "direction", "buy_sell", "trade_type", "order_type"),
    "size": ("size", "shares", "quantity", "qty", "contracts", "count", "units"),
    "price": (
        *("price", "yes_price", "price_yes", "probability", "prob", "prob_after", "price_after"),
        *("close", "close_price", "closing_price", "close_share_price", "last", "last_price"),
        *("price_cents", "yes_price_cents", "cents", "percent", "price_pct", "chance"),
    ),
    "id": ("trade_id", "transaction_id", "transaction_hash", "bet_id", "id"),
    "result": ("resolution", "result", "winner", "resolved_as", "replicated", "happened"),
}
"""The names by which a column is found, in any letter case, with or without punctuation."""


class Layout(Model):
    """How to read a log. Left out, each column is found by its usual names."""

    market: str | None = None
    """The column that names the market."""
    time: str | None = None
    """The column of times. Without one, rows are in order."""
    traded: str | None = None
    """The column that names the outcome that was traded, or whose price is given."""
    side: str | None = None
    """The column that says buy or sell."""
    size: str | None = None
    """The column of shares."""
    price: Names = ()
    """The column of prices after each trade, or one for each outcome."""
    bundle: Names = ()
    """The columns of shares bought, one for each outcome."""
    where: Where = Field(default_factory=dict)
    """Use only the rows in which these columns have these values."""
    scale: Literal["probability", "cents", "percent"] | None = None
    """The unit of the prices."""
    decimal: Decimal | None = None
    """The decimal mark, "point" or "comma", where the numbers leave it open."""
    dates: DateOrder | None = None
    """The order of day and month, "dmy" or "mdy", where the dates leave it open."""
    log_liquidity: Positive | None = None
    """The liquidity of the LMSR that made these prices, to recover its bundles from them."""

    def named_columns(self) -> list[str]:
        single = (self.market, self.time, self.traded, self.side, self.size)
        return [*filter(None, single), *self.price, *self.bundle]


class Sheet:
    """A reader loads the columns that it needs, skips rows with a reason, and sets `columns`.

    Those go by the keys of `USUAL`, and `shares` is negative for a sale. There may also be
    `title`, `position` (of the traded outcome), `before` (the price before the trade) and
    `vector` (a price or a bundle entry for each of `names`).
    """

    cells: Cells

    def __init__(self, table: Table, layout: Layout, result_column: str | None) -> None:
        self.table, self.layout = table, layout
        self.result = table.need(result_column) if result_column else table.find(*USUAL["result"])
        self.kind, self.platform, self.rows, self.dated = "", False, 0, False
        self.columns: dict[str, pl.Series] = {}
        self.names: list[str] = []
        self.skipped: Counter[str] = Counter()
        self.notes = list(table.notes)

    def load(self, text: Collection[str | None], numbers: Collection[str | None]) -> Cells:
        layout, where = self.layout, map(self.table.need, self.layout.where)
        words, figures = (
            [*filter(None, columns)] for columns in ([*text, self.result, *where], numbers)
        )
        self.cells = Cells(self.table, words, figures, layout.decimal, layout.dates)
        self.rows = len(self.cells)
        self.skipped["not chosen"] += self.cells.choose(layout.where)
        return self.cells

    def skip(self, rows: pl.Series, reason: str) -> None:
        kept = ~rows.fill_null(False)
        if dropped := self.cells.keep(kept):
            self.skipped[reason] += dropped
            self.columns = {key: column.filter(kept) for key, column in self.columns.items()}

    def take_text(self, required: bool = True, **columns: str | None) -> None:
        self.columns |= {k: self.cells.text(c, required) for k, c in columns.items() if c}

    def take_time(self, column: str | None) -> None:
        if column:
            self.columns["time"], self.dated = self.cells.times(column)

    def prices(self, column: str, scale: Any = None, required: bool = True) -> pl.Series:
        """A column as probabilities."""
        values, scale = self.cells.numbers(column, required), self.layout.scale or scale
        if self.cells.has_hundredths(column):
            scale = "probability"
        elif scale is None and any(word in column.lower() for word in _HUNDREDTHS):
            scale = "percent" if (values > 1).any() else None
        elif scale is None and (values > 1).sum() > values.count() / 2:
            scale = "percent"
            self.notes.append(f"Prices in {column!r} are above 1, so were read as hundredths.")
        top = 100 if scale in ("cents", "percent") else 1
        hint = "; if these are cents or percent, say so with --scale" * (scale is None)
        self.cells.check(column, values.is_between(0, top), f"is not a price from 0 to {top}{hint}")
        return values if top == 1 else values / top
