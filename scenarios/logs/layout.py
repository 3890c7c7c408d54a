"""What the user says about a log's columns."""

from typing import Annotated, Literal

from pydantic import Field

from ...market.parts import Model, Names, Positive
from .cells import Decimal
from .dates import DateOrder

Where = dict[str, str | int | tuple[str | int, ...]]
Roles = dict[str, list[str]]
"""For each role, such as `market` or `size`, the columns that have it."""


class Layout(Model):
    """How to read a log. Left out, each column is found by its usual names."""

    market: Names = ()
    """The column that names the market, or several that name it together."""
    time: str | None = None
    """The column of times. Without one, rows are in order."""
    trader: str | None = None
    """The column that says who traded."""
    traded: str | None = None
    """The column that names the outcome that was traded, or whose price is given."""
    side: str | None = None
    """The column that says buy or sell. True is a purchase, unless the column is named for sales."""
    size: str | None = None
    """The column of shares."""
    unit: Annotated[float, Field(gt=0, le=1e15)] | None = None
    """The shares that 1 in a column of shares stands for, such as 1e-6."""
    price: Names = ()
    """The column of prices after each trade, or one for each outcome."""
    before: str | None = None
    """The column of prices before each trade."""
    price_of: str | None = None
    """Whose price a single column gives: an outcome's name, or "traded" for the row's own."""
    bundle: Names = ()
    """The columns of shares bought, one for each outcome."""
    ignore: Names = ()
    """Columns to leave out."""
    where: Where = Field(default_factory=dict)
    """Use only the rows in which these columns have these values."""
    rows: str | None = None
    """In JSON that holds several lists, the key of the one with the rows."""
    scale: Literal["probability", "cents", "percent"] | None = None
    """The unit of the prices."""
    decimal: Decimal | None = None
    """The decimal mark, "point" or "comma", where the numbers leave it open."""
    dates: DateOrder | None = None
    """The order of day and month, "dmy" or "mdy", where the dates leave it open."""
    log_liquidity: Positive | None = None
    """The liquidity of the LMSR that made these prices, to recover its bundles from them."""

    def roles(self) -> Roles:
        """The columns that are named. Prices for each outcome have a role of their own."""
        single = ("time", "trader", "traded", "side", "size", "before")
        roles = {role: [getattr(self, role)] for role in single if getattr(self, role)}
        roles["market"], roles["bundle"] = list(self.market), list(self.bundle)
        roles["prices" if len(self.price) > 1 else "price"] = list(self.price)
        return {role: columns for role, columns in roles.items() if columns}
