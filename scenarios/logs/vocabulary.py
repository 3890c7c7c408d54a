"""What columns and their cells are usually called."""

import re

USUAL = {
    "market": (
        *("market", "market_id", "ticker", "contract_id", "condition_id", "question_id"),
        *("finding_id", "market_name", "question", "contract", "symbol", "slug"),
        *("event_name", "event"),
    ),
    "time": (
        *("timestamp", "datetime", "created_time", "trade_time", "executed_at", "time", "ts"),
        *("timestamp_utc", "datetime_utc", "created_at", "date", "date_utc", "day"),
    ),
    "trader": (
        *("trader", "trader_id", "user_id", "user", "username", "forecaster_id", "forecaster"),
        *("account", "account_id", "wallet", "proxy_wallet", "taker"),
    ),
    "traded": ("outcome", "option", "answer", "token", "selection", "candidate", "security"),
    "side": ("action", "side", "direction", "buy_sell", "trade_type", "is_buy", "is_sell"),
    "size": ("size", "shares", "quantity", "qty", "contracts", "count", "units"),
    "price": (
        *("price", "yes_price", "price_yes", "probability", "prob", "prob_after", "price_after"),
        *("close", "close_price", "closing_price", "close_share_price", "last", "last_price"),
        *("price_cents", "yes_price_cents", "cents", "percent", "price_pct", "chance"),
    ),
    "before": ("prob_before", "price_before", "probability_before", "old_price", "previous_price"),
    "volume": ("volume", "trade_volume"),
    "id": ("trade_id", "transaction_id", "transaction_hash", "bet_id", "id"),
    "result": ("resolution", "result", "winner", "resolved_as", "replicated", "happened"),
    "payout": ("resolution_probability",),
}
"""The names that give a column its role, in any letter case, with or without punctuation."""

FLAGS = {
    "is_redemption": "a redemption",
    "is_ante": "bookkeeping",
    "is_liquidity_provision": "bookkeeping",
    "is_challenge": "matched between traders",
    "is_block_trade": "a block trade",
}
"""A row in which one of these columns is true is no trade with the market, for this reason."""

SIDES = dict.fromkeys(("buy", "b", "bought", "purchase", "long", "1", "+1"), 1.0) | dict.fromkeys(
    ("sell", "s", "sold", "sale", "short", "-1"), -1.0
)
_REDEMPTIONS = ["redeem", "redemption", "redeemed", "claim"]
_BOOKKEEPING = [
    *("split", "merge", "conversion", "convert", "reward", "rebate", "maker_rebate", "yield"),
    *("deposit", "withdraw", "withdrawal", "settlement", "payout", "transfer"),
]
NOT_TRADES = dict.fromkeys(_REDEMPTIONS, "a redemption") | dict.fromkeys(
    _BOOKKEEPING, "bookkeeping"
)
"""What an account's history calls the rows that are no trades, and why each is skipped."""

YES_NO = ["yes", "no"]
PAIRS = (YES_NO, ["up", "down"], ["over", "under"], ["true", "false"])


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The words of which a column's name is made. They decide what is asked, never what is read.
TIME = _set("time timestamp date datetime ts t when day epoch unix utc at created creation")
WHO = _set(
    "user username trader forecaster account wallet proxy maker taker buyer seller bettor "
    "participant creator owner customer client pseudonym email"
)
MONEY = _set("cost fee fees cash usd usdc dollars collateral paid spent profit pnl balance value")
SHARES = _set("shares tokens contracts units quantity qty size amount volume count")
FILLED = _set("filled fill executed exec dealt done matched remaining leaves unfilled")
BUY, SELL = _set("buy buying bought purchase"), _set("sell selling sold sale")
PRICE = _set("price prob probability chance odds bid ask mid open high low close last cents")
MARKET = _set("market contract question ticker event title slug symbol condition pool race strike")
OUTCOME = _set("outcome token side answer option candidate choice pick team party selection asset")
CLERICAL = _set(
    "id index idx row line number seq sequence step round unnamed hash tx txn transaction trade "
    "order bet log block note notes remark remarks comment comments total sum net vol interest "
    "updated fetched ms is"
)
ROW_KINDS = _set(
    "trade fill filled order placed cancel cancelled canceled buy sell quote match matched tick "
    "snapshot update book bid ask redeem"
)


def words(name: str) -> set[str]:
    """The words of a name, whether it is written userId, user_id or "User ID"."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name)}


def is_incidental(name: str) -> bool:
    """Whether a name can only be that of an id, a time, a trader, an amount or a remark."""
    own = words(name)
    if own <= {"value", "cash", "balance", "profit"}:  # Alone, these could be outcomes.
        return name.startswith("\0")
    if own & WHO:
        own -= {"name", "address"}
    if own & MONEY or own & SHARES or own & {"price", "interest"}:
        own -= PRICE | FILLED
    return own <= TIME | WHO | MONEY | SHARES | CLERICAL
