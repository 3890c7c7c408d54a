"""Resting orders: where they wait, and the escrow that they hold."""

import math

import numpy as np

from ..heap import Heap
from ..ledger import Position
from ..native import Ints, Rows, Struct, compiled, view, virtual
from ..parts import InputError

MAX_RESTING = 20_000_000
BLOCK = 64  # Ranks are counted by the block, so that a search skips the empty ones.


class Resting(Struct):
    """A bid for an item, which is also an offer of the opposite one. Links are addresses, or 0."""

    behind: int  # At its price. In a slot that is not in use, the next such slot.
    ahead: int
    older: int  # Of its owner's orders in this market.
    newer: int
    holder: int
    item: int
    rank: int
    left: float  # Shares. It is 0 once the order has gone.
    fee: float  # For each share.
    is_sale: bool
    number: int
    expires: float
    ladders: int


class _Growing(Struct):
    @virtual
    def grow(self) -> None:
        """Python makes more room."""

    @virtual
    def schedule(self, order: Resting) -> None:
        """Note when an order expires. Being virtual, it sees the heap as `grow` left it."""

    @virtual
    def expire(self, time: float) -> None: ...


class Pool(_Growing):
    """The slots for a round's orders, which never move, and the times at which orders expire."""

    spare: int
    placed: int
    expiries: Heap
    room: int  # In that heap.
    next_expiry: float

    def __init__(self, kind: type[Resting] = Resting) -> None:
        super().__init__(expiries=Heap(), next_expiry=math.inf)
        self.kind = kind
        self.blocks: list[Rows[Resting]] = []

    def grow(self) -> None:
        if self.expiries.size == self.room:
            self.room = max(2 * self.room, 64)
            self.expiries.resize(self.room)
        if self.spare:
            return
        count = sum(map(len, self.blocks))
        if max(count, self.room / 4) >= MAX_RESTING:
            raise InputError(
                f"{MAX_RESTING:,} orders can rest at most; cancel some, or let them expire"
            )
        block = Rows(self.kind(), min(max(count, 256), 2**20), {})
        block["behind"] = np.append(block.addresses[1:], 0)
        self.blocks.append(block)
        self.spare = int(block.addresses[0])

    @compiled
    def new_order(self) -> Resting:
        if not self.spare or self.expiries.size == self.room:
            self.grow()
        order = view(Resting, self.spare)
        self.spare, self.placed, order.number = order.behind, self.placed + 1, self.placed
        return order

    @compiled
    def schedule(self, order: Resting) -> None:
        self.expiries.push(order.expires, order.address)
        self.next_expiry = self.expiries.keys[0]

    @compiled
    def expire(self, time: float) -> None:
        """An entry may be that of an order which has gone, and whose slot has been used again."""
        heap = self.expiries
        while heap.size and heap.keys[0] <= time:
            order = view(Resting, heap.pop())
            if order.left > 0 and order.expires <= time:
                view(Ladders, order.ladders).cancel(order)
        self.next_expiry = heap.keys[0] if heap.size else math.inf


class Ladders(Struct):
    """For each item, a queue of offers at each rank. Lower ranks are better."""

    pool: Pool
    ticks: int
    tick: float
    best: Ints  # `ticks` for an item with no offers.
    firsts: Ints  # By item, then rank.
    lasts: Ints
    counts: Ints  # The ranks that have offers, by block.
    stride: int

    def __init__(self, pool: Pool, ticks: int, best: Ints) -> None:
        stride = (ticks // BLOCK + 1) * BLOCK
        firsts, lasts = np.zeros((2, len(best) * stride), np.int64)
        counts = np.zeros(len(firsts) // BLOCK, np.int64)
        super().__init__(pool=pool, ticks=ticks, tick=1 / ticks, best=best, stride=stride)
        self.firsts, self.lasts, self.counts = firsts, lasts, counts

    @compiled
    def first(self, item: int) -> int:
        """The address of the best offer of an item, or 0."""
        return self.firsts[item * self.stride + int(self.best[item])]

    @compiled
    def after(self, item: int, rank: int) -> int:
        """The next rank that has offers, or `ticks`."""
        rank += 1
        while rank < self.ticks and not self.firsts[item * self.stride + rank]:
            is_empty = not self.counts[(item * self.stride + rank) // BLOCK]
            rank = (rank // BLOCK + 1) * BLOCK if is_empty else rank + 1
        return min(rank, self.ticks)

    @compiled
    def next_in_line(self, order: Resting) -> int:
        if order.behind:
            return order.behind
        item = order.item ^ 1
        return self.firsts[item * self.stride + self.after(item, self.ticks - order.rank)]

    @compiled
    def shares_at(self, item: int, rank: int, enough: float) -> float:
        """The shares at one rank. Counting stops once there are `enough`."""
        total, address = 0.0, self.firsts[item * self.stride + rank]
        while address and total < enough:
            total += view(Resting, address).left
            address = view(Resting, address).behind
        return total

    @compiled
    def adopt(self, order: Resting, owner: Position) -> None:
        account = owner.account
        order.holder, order.ladders = owner.address, self.address
        order.older, order.newer = account.newest, 0
        if account.newest:
            view(Resting, account.newest).newer = order.address
        account.newest = order.address

    @compiled
    def queue(self, order: Resting, at_the_front: bool) -> None:
        item, rank = order.item ^ 1, self.ticks - order.rank
        level = item * self.stride + rank
        order.ahead = order.behind = 0
        if not self.firsts[level]:
            self.firsts[level] = self.lasts[level] = order.address
            self.counts[level // BLOCK] += 1
            self.best[item] = min(self.best[item], rank)
        elif at_the_front:
            order.behind, self.firsts[level] = self.firsts[level], order.address
            view(Resting, order.behind).ahead = order.address
        else:
            order.ahead, self.lasts[level] = self.lasts[level], order.address
            view(Resting, order.ahead).behind = order.address

    @compiled
    def dequeue(self, order: Resting) -> None:
        item, rank = order.item ^ 1, self.ticks - order.rank
        level = item * self.stride + rank
        if order.ahead:
            view(Resting, order.ahead).behind = order.behind
        else:
            self.firsts[level] = order.behind
        if order.behind:
            view(Resting, order.behind).ahead = order.ahead
        else:
            self.lasts[level] = order.ahead
        if not self.firsts[level]:
            self.counts[level // BLOCK] -= 1
            if rank == self.best[item]:
                self.best[item] = self.after(item, rank)

    @compiled
    def resize(self, order: Resting, left: float) -> None:
        """Change an order's shares, and its owner's risk with them. The escrow is yet to follow."""
        risk, change = view(Position, order.holder).account.risk, left - order.left
        price = order.rank * self.tick + order.fee
        lost, won = change * price, change * max(price - 1, 0.0)
        if len(risk) == 2:  # The usual case, without a branch that the processor could guess wrong.
            risk[order.item] += won
            risk[order.item ^ 1] += lost
        else:
            for i in range(len(risk)):
                risk[i] += won if (i == order.item >> 1) != (order.item & 1) else lost
        order.left = left

    @compiled
    def release(self, order: Resting) -> None:
        """Give up an order that is in no queue."""
        self.resize(order, 0.0)
        owner = view(Position, order.holder)
        if order.older:
            view(Resting, order.older).newer = order.newer
        if order.newer:
            view(Resting, order.newer).older = order.older
        else:
            owner.account.newest = order.older
        order.behind, self.pool.spare = self.pool.spare, order.address
        owner.reserve()

    @compiled
    def cancel(self, order: Resting) -> None:
        self.dequeue(order)
        self.release(order)

    @compiled
    def cancel_all_of(self, owner: Position) -> None:
        while owner.account.newest:
            self.cancel(view(Resting, owner.account.newest))

    @compiled
    def empty(self) -> None:
        for item in range(len(self.best)):
            while self.best[item] < self.ticks:
                self.cancel(view(Resting, self.first(item)))

    def levels(self, item: int) -> list[tuple[int, float]]:
        """The rank and the shares of each level of an item's offers, best first."""
        ranks = np.flatnonzero(self.firsts[item * self.stride :][: self.ticks]).tolist()
        return [(rank, self.shares_at(item, rank, math.inf)) for rank in ranks]
