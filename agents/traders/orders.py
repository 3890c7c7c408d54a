"""What a user's process sees of an order book."""

from typing import NamedTuple

from ...market.book.ladders import Ladders, Resting
from ...market.ledger import Position


class LimitOrder(NamedTuple):
    """A resting order. `shares` are those that are left, and are negative for a sale."""

    number: int
    outcome: str
    shares: float
    limit: float
    expires: float


class Levels(NamedTuple):
    """One outcome's resting orders, as (price, shares), best first."""

    bids: list[tuple[float, float]]
    asks: list[tuple[float, float]]


def orders_of(owner: Position, ladders: Ladders) -> list[Resting]:
    """Oldest first."""
    orders, address = [], owner.account.newest
    while address:
        orders.append(Resting.at(address, ladders))
        address = orders[-1].older
    return orders[::-1]


def described(order: Resting, outcomes: tuple[str, ...], ticks: int) -> LimitOrder:
    outcome = order.item ^ order.is_sale if len(outcomes) == 2 else order.item >> 1
    shares, rank = (-order.left, ticks - order.rank) if order.is_sale else (order.left, order.rank)
    return LimitOrder(order.number, outcomes[outcome], shares, rank / ticks, order.expires)


def levels_of(item: int, ladders: Ladders) -> Levels:
    ticks = ladders.ticks
    return Levels(
        bids=[((ticks - rank) / ticks, shares) for rank, shares in ladders.levels(item ^ 1)],
        asks=[(rank / ticks, shares) for rank, shares in ladders.levels(item)],
    )
