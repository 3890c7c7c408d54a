"""The layouts that are known. To teach Oddsmith another, add it to `KNOWN`."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...market.parts import InputError
from . import manifold
from .layout import Layout, Roles
from .sheet import Sheet
from .tables import SourceTable
from .vocabulary import PRICE, is_incidental, words


class Known(NamedTuple):
    """Of columns, "a|b" is either, "a+b" those that there are, and "^a" all that match a pattern."""

    name: str
    marks: tuple[str, ...] | Callable[[SourceTable], bool]
    """The columns by which it is recognised."""
    roles: Mapping[str, str]
    rest_are_prices: bool = False
    """Whether each other column holds the prices of one outcome."""
    layout: Mapping[str, Any] = {}
    """Keys of `Layout` that go without saying."""
    prepare: Callable[[Sheet], None] | None = None
    """What it needs beyond reading each column by its role."""
    has_pool: bool = False
    """Whether its trades are with a maker, so that they show how deep that was."""
    refusal: str = ""

    def fits(self, table: SourceTable) -> bool:
        if callable(self.marks):
            return self.marks(table)
        return all(table.find(*mark.split("|")) for mark in self.marks)

    def open_sheet(self, table: SourceTable, layout: Layout, named: Roles) -> Sheet:
        """What the user says overrules what is declared."""
        if self.refusal:
            raise InputError(f"{table.name} holds {self.name}, which are not read: {self.refusal}")
        roles = self._roles_in(table)
        if named.keys() & {"price", "prices"}:
            roles = {role: columns for role, columns in roles.items() if role != "prices"}
        if "size" in named:
            roles.pop("fills", None)
        usual = {key: value for key, value in self.layout.items() if not getattr(layout, key)}
        sheet = Sheet(table, layout.model_copy(update=usual), roles | named)
        sheet.platform, sheet.has_pool = self.name, self.has_pool
        sheet.load()
        sheet.skip_what_is_no_trade()
        if self.prepare:
            self.prepare(sheet)
        return sheet

    def _roles_in(self, table: SourceTable) -> Roles:
        roles = {role: _matching(table, names) for role, names in self.roles.items()}
        if self.rest_are_prices:
            marks = () if callable(self.marks) else self.marks
            taken = {*map(table.need, marks)}.union(*roles.values())
            rest = [c for c in table.columns if c not in taken and not c.startswith("\0")]
            roles["prices" if len(rest) > 1 else "price"] = rest
        return {role: columns for role, columns in roles.items() if columns}


def _matching(table: SourceTable, names: str) -> list[str]:
    if names.startswith("^"):
        return [column for column in table.columns if re.match(names, column)]
    return [*filter(None, (table.find(*part.split("|")) for part in names.split("+")))]


def _is_kalshis_download(table: SourceTable) -> bool:
    """Its columns are named for the outcomes, so it is known by how its cells are written."""
    if len(table.columns) < 2 or table.columns[0] != "timestamp":
        return False
    if table.name.startswith("kalshi-price-history"):
        return True
    rows = [row for row in table.sample() if row and row[0]]
    times, prices = [row[0] for row in rows], [[*filter(None, row[1:])] for row in rows]
    cents = r"[1-9]\d?\.\d\d|100\.00" if len(table.columns) > 2 else r"[1-9]\d?(\.\d+)?|100(\.0+)?"
    return (
        not any(is_incidental(name) or words(name) <= PRICE for name in table.columns[1:])
        and all(re.fullmatch(r"[\d-]{10}T\d\d:\d\d:00Z", time) for time in times)
        and all(re.fullmatch(cents, cell) for row in prices for cell in row)
        and sum(len(row) >= min(2, len(table.columns) - 1) for row in prices) > len(rows) / 2
    )


def _is_our_tape(table: SourceTable) -> bool:
    return sum(column.startswith("bundle.") for column in table.columns) > 1


_TAKER = "taker_side|taker_outcome_side"
KNOWN = (
    Known(
        "Manifold bets",
        marks=("probBefore", "probAfter", "outcome", "shares", "createdTime"),
        roles={
            "market": "contractId",
            "answer": "answerId",
            "time": "createdTime",
            "trader": "userId|userUsername",
            "traded": "outcome",
            "size": "shares",
            "before": "probBefore",
            "price": "probAfter",
            "id": "id_x|betId|id",
            "leg": "isRedemption",
            "fills": r"^fills?$|^fills?[\W_\d]+(shares|matchedBetId)$",
            "title": "question",
            "result": "resolution",
            "payout": "resolutionProbability",
        },
        layout={"price_of": "yes", "scale": "probability"},
        prepare=manifold.keep_what_met_the_pool,
        has_pool=True,
    ),
    Known(
        "Polymarket trades",
        marks=("conditionId", "side", "outcome", "size", "price", "timestamp"),
        roles={
            "market": "conditionId",
            "title": "title",
            "time": "timestamp",
            "trader": "proxyWallet",
            "kind": "type",
            "traded": "outcome",
            "position": "outcomeIndex",
            "side": "side",
            "size": "size",
            "price": "price",
            "id": "transactionHash",
        },
        layout={"scale": "probability"},
    ),
    Known(
        "Polymarket prices",
        marks=("Date (UTC)", "Timestamp (UTC)"),
        roles={"time": "Timestamp (UTC)"},
        rest_are_prices=True,
        layout={"scale": "probability"},
    ),
    Known(
        "Polymarket prices",
        marks=lambda table: sorted(table.columns) == ["p", "t"],
        roles={"time": "t", "price": "p"},
    ),
    Known(
        "Polymarket's fills on the chain",
        marks=("makerAssetId", "takerAssetId", "makerAmountFilled", "takerAmountFilled"),
        roles={},
        refusal="a row swaps a token for cash either way round, and nothing says which tokens are "
        "the outcomes of one market. Download the market's trades from Polymarket's data API",
    ),
    Known(
        "Kalshi trades",
        marks=("created_time", _TAKER, "count_fp|count"),
        roles={
            "market": "ticker|market_ticker",
            "time": "created_time",
            "traded": "taker_side+taker_outcome_side",
            "size": "count_fp+count",
            "price": "yes_price_dollars+yes_price",
            "id": "trade_id",
            "result": "result",
        },
        layout={"price_of": "yes", "scale": "cents"},
    ),
    Known(
        "Kalshi candlesticks",
        marks=("end_period_ts", "price.close_dollars|price.close"),
        roles={
            "market": "ticker|market_ticker",
            "time": "end_period_ts",
            "price": "price.close_dollars+price.close",
            "before": "price.previous_dollars+price.previous+price.open_dollars+price.open",
            "volume": "volume_fp|volume",
        },
        layout={"scale": "cents"},
    ),
    Known(
        "Kalshi prices",
        marks=_is_kalshis_download,
        roles={"time": "timestamp"},
        rest_are_prices=True,
        layout={"scale": "cents"},
    ),
    Known(
        "PredictIt daily prices",
        marks=("ContractName|ContractId", "Date", "CloseSharePrice"),
        roles={
            "market": "MarketName|MarketId+ContractName|ContractId",
            "time": "Date",
            "before": "OpenSharePrice",
            "price": "CloseSharePrice",
            "volume": "TradeVolume",
        },
        layout={"dates": "mdy"},
    ),
    Known(
        "bundles",
        marks=_is_our_tape,
        roles={
            "market": "market",
            "time": "time",
            "trader": "trader",
            "bundle": r"^bundle\.",
            "quotes": r"^prices\.",
        },
    ),
)

FIELDS = [
    name
    for known in KNOWN
    if not callable(known.marks)
    for mark in known.marks
    for name in mark.split("|")
]


def recognise(table: SourceTable, named: Roles) -> Known | None:
    if "bundle" in named or named.keys() >= {"size", "traded"}:
        return None
    return next((known for known in KNOWN if known.fits(table)), None)
