"""A venue with a book: orders meet resting orders and the maker, and what is left of them rests."""

import math
from collections.abc import Callable

import numpy as np

from ..learning.learners import LARGEST
from ..ledger import Position
from ..makers.curve import Curve, Tariff
from ..makers.fees import as_fee
from ..native import Floats, compiled, inline, view, virtual
from ..order import (
    CLOSED,
    FILLED,
    MAKER,
    NO_CASH,
    NO_OFFERS,
    PRICE_LIMIT,
    TOO_LARGE,
    WOULD_TAKE,
    Fill,
)
from ..simplex import copy, dot, fill, largest
from ..slip import IS_POST_ONLY, IS_SALE, ITEM, LIFETIME, RANK, SHARES, Slip
from ..tape import BookTape
from ..venue import Venue
from .joint import Joint, price_of, set_price
from .ladders import Ladders, Pool, Resting
from .rules import Absent, OrderBook

MOST_UNCROSSINGS = 100_000


class _Writing(Venue):
    @virtual
    def turn_page(self) -> None:
        """Python gives the tape a new page."""

    @virtual
    def write(self, buyer: int, seller: int, time: float, fee: float, resting_fee: float) -> None:
        """Put `leg` on the tape. Being virtual, it sees the page as `turn_page` left it."""

    @virtual
    def trade(self, buyer: Position, time: float) -> int:
        """Fill what can be filled of the joint curve's `wanted`. Being virtual, it compiles once."""
        ...


class BookVenue(_Writing):
    """Every fill is between a taker and either one resting order or the maker."""

    joint: Joint
    ladders: Ladders
    fills: BookTape
    room: int  # Rows that are left on the tape's page, or 0 if that is not known.
    resting_tariff: Tariff
    resets: bool
    fees: float  # What the exchange has taken.

    receipt: (
        Floats  # The last bundle that was matched: what filled, a seller, the cost and the fee.
    )
    last_seller: int
    leg: Floats  # The taker's bundle in one fill,
    leg_cost: float  # and its cost before the exchange's fee.
    mid: Floats  # The prices as the taker's order arrived.

    def __init__(self, curve: Curve, rules: OrderBook, pool: Pool) -> None:
        slip = Slip(curve.outcomes, rules.ticks)
        self.ladders = Ladders(pool, rules.ticks, slip.best)
        self.joint = joint = Joint(curve, not isinstance(curve, Absent), self.ladders)
        joint.book = slip
        joint.set_tariff(as_fee(rules.taker_fee).tariff())
        super().__init__(curve)
        self.tape = self.fills = BookTape()
        self.resting_tariff = as_fee(rules.resting_fee).tariff() or Tariff()
        self.leg, self.mid = np.zeros((2, curve.outcomes))
        self.receipt = np.zeros(curve.outcomes + 3)
        self.has_book, self.resets = True, rules.reset
        self.turn: Callable[[], None]
        """Whoever pages the tape sets this."""

    def stand(self, curve: Curve) -> None:
        self.curve = self.joint.maker = curve
        self.counter = self.joint

    def turn_page(self) -> None:
        if self.fills.is_full():
            self.turn()
        self.room = len(self.fills.costs) - self.fills.rows

    def latest(self, buyer: int, time: float) -> Fill:
        """The order that was matched last, as one fill. Its `seller` is the last that it met."""
        bundle, (seller, cost, fee) = self.receipt[:-3], self.receipt[-3:].tolist()
        prices = tuple(self.curve.prices.tolist())
        return Fill(time, buyer, int(seller), tuple(bundle.tolist()), cost, fee, prices)

    @compiled
    def show(self, time: float) -> None:
        if self.ladders.pool.next_expiry <= time:
            self.ladders.pool.expire(time)
        if self.curve.catch_up_slot:
            self.uncross(time)
        self.joint.refresh()
        self.joint.book.wipe()

    @compiled
    def cancel(self, owner: Position) -> None:
        self.ladders.cancel_all_of(owner)

    @compiled
    def match(self, buyer: Position, time: float, most: float) -> int:
        joint = self.joint
        if not joint.size <= LARGEST:
            return TOO_LARGE
        joint.order(joint.bundle)  # The trader's own cancellations may have changed its price.
        joint.pending, size = False, joint.size
        verdict = PRICE_LIMIT if joint.cost > most else self.trade(buyer, time)
        if verdict in (FILLED, NO_OFFERS):
            buyer.account.orders += 1
            buyer.account.ordered += size
        copy(joint.bundle, self.receipt)
        self.receipt[-3], self.receipt[-2] = self.last_seller, joint.cost
        self.receipt[-1] = joint.fee + (self.curve.fee if joint.has_maker else 0.0)
        self.uncross(time)
        return verdict

    @compiled
    def place(self, owner: Position, entry: Floats, time: float) -> int:
        ladders = self.ladders
        if not self.is_open:
            return CLOSED
        if entry[RANK] < 1:
            return PRICE_LIMIT
        order = ladders.pool.new_order()
        order.item, order.rank, order.is_sale = (
            int(entry[ITEM]),
            int(entry[RANK]),
            entry[IS_SALE] > 0,
        )
        order.fee, order.expires = self.resting_fee(order, entry[SHARES]), time + entry[LIFETIME]
        ladders.adopt(order, owner)
        ladders.resize(order, entry[SHARES])
        verdict = FILLED if owner.can_reserve() else NO_CASH
        may_take = verdict == FILLED and self.is_crossing(order)
        if may_take and entry[IS_POST_ONLY]:
            verdict = WOULD_TAKE if self.would_take(order) else FILLED
        elif may_take and self.take(order, time) == NO_CASH:
            verdict = NO_CASH
        if verdict == FILLED:
            owner.account.orders += 1
            owner.account.ordered += entry[SHARES]
            if order.left == entry[SHARES] and order.expires <= time:
                verdict = NO_OFFERS
        self.rest(order, verdict == FILLED and order.expires > time, False)
        if order.left > 0 and order.expires < math.inf:
            ladders.pool.schedule(order)
        if may_take:
            self.uncross(time)
        return verdict

    @compiled
    def uncross(self, time: float) -> None:
        """Resting orders that the maker's quote has moved past become takers, best first."""
        ladders = self.ladders
        for _ in range(MOST_UNCROSSINGS if self.joint.has_maker and self.is_open else 0):
            moved = False
            for item in range(len(ladders.best)):
                order = view(Resting, ladders.first(item))
                if order.address and self.is_past_quote(order):
                    ladders.dequeue(order)
                    verdict = self.take(order, time)
                    if verdict == FILLED:
                        self.alert(view(Position, order.holder))
                    self.rest(order, verdict != NO_CASH, True)
                    moved |= verdict != NO_OFFERS
            if not moved:
                break

    @compiled
    def is_crossing(self, order: Resting) -> bool:
        """Whether it may fill at once. With a maker's fee or spread it may yet not."""
        meets_offer = self.ladders.best[order.item] <= order.rank
        return meets_offer or (self.joint.has_maker and self.is_past_quote(order))

    @compiled
    def is_past_quote(self, order: Resting) -> bool:
        return order.rank / self.ladders.ticks > price_of(order.item, self.curve.prices) + 1e-9

    @compiled
    def would_take(self, order: Resting) -> bool:
        self.aim(order)
        self.joint.plan()
        return self.joint.unfilled[order.item] < order.left

    @compiled
    def aim(self, order: Resting) -> None:
        joint = self.joint
        joint.is_sale, joint.limit_item, joint.limit_rank = order.is_sale, order.item, order.rank
        joint.want(order.item, order.left)

    @compiled
    def take(self, order: Resting, time: float) -> int:
        """Fill what can be filled of an order that is in no queue."""
        owner, shares = view(Position, order.holder), order.left
        self.aim(order)
        self.ladders.resize(order, 0.0)
        verdict = self.trade(owner, time)
        left = self.joint.unfilled[order.item] if verdict == FILLED else shares
        self.ladders.resize(order, 0.0 if is_dust(left, shares - left) else left)
        return verdict

    @compiled
    def rest(self, order: Resting, may: bool, at_the_front: bool) -> None:
        """Queue an order if anything is left of it, and a taker's fee has left it its escrow."""
        owner = view(Position, order.holder)
        if may and order.left > 0 and owner.can_reserve():
            self.ladders.queue(order, at_the_front)
            owner.reserve()
        else:
            self.ladders.release(order)

    @compiled
    def resting_fee(self, order: Resting, shares: float) -> float:
        """For each share, were the order filled whole."""
        if not self.resting_tariff.due_slot:
            return 0.0
        joint, price = self.joint, order.rank / self.ladders.ticks
        joint.is_sale = order.is_sale
        joint.want(order.item, shares)
        sets = joint.take_purchase(joint.wanted)
        copy(joint.prices, joint.fill)
        return self.resting_tariff.due(joint, shares * price, sets) / shares

    @compiled
    def trade(self, buyer: Position, time: float) -> int:
        joint, has_maker = self.joint, self.joint.has_maker
        cost = self.plan_for(buyer)
        if has_maker and self.breaks_limit(cost):  # As a fee with a fixed part can make it.
            joint.has_maker = self.curve.pending = False
            cost = self.plan_for(buyer)
            joint.has_maker = has_maker
        with_maker = has_maker and self.curve.pending
        if not (with_maker or largest(joint.taken) > 0):
            return NO_OFFERS
        copy(joint.wanted, joint.bundle)
        for item in range(len(joint.unfilled)):
            joint.bundle[joint.outcome(item)] -= joint.sign(item) * joint.unfilled[item]
        sets = joint.take_purchase(joint.bundle)
        joint.bill(cost - sets, sets)
        joint.pending = False
        if not buyer.can_pay(joint.bundle, joint.cost):
            return NO_CASH
        self.find_mid()
        buyer.account.filled += joint.size
        shares = self.curve.size if with_maker else 0.0
        for item in range(len(joint.taken)):
            shares += joint.taken[item]
        if with_maker:
            self.fill_from_maker(buyer, time, joint.fee / shares)
        for item in range(len(joint.taken)):
            self.fill_from_offers(buyer, item, time, joint.fee / shares)
        if self.resets:
            self.ladders.empty()
        return FILLED

    @compiled
    def breaks_limit(self, cost: float) -> bool:
        joint, item = self.joint, self.joint.limit_item
        if item < 0:
            return False
        shares = joint.sign(item) * joint.wanted[joint.outcome(item)] - joint.unfilled[item]
        most = shares * (joint.limit_rank / self.ladders.ticks - (joint.sign(item) < 0))
        return cost > most + 1e-7 * shares

    @compiled
    def plan_for(self, buyer: Position) -> float:
        """Nobody trades with themselves: their own orders that stand in the way are cancelled."""
        joint, ladders = self.joint, self.ladders
        while True:
            cost, is_clear = joint.plan(), True
            for item in range(len(joint.taken)):
                address, left = ladders.first(item), joint.taken[item]
                while address and left > 1e-12 * joint.taken[item]:
                    order = view(Resting, address)
                    address = ladders.next_in_line(order)
                    if order.holder == buyer.address:
                        ladders.cancel(order)
                        is_clear = False
                        break
                    left -= order.left
            if is_clear:
                return cost

    @compiled
    def find_mid(self) -> None:
        """The maker's quote or, without one, the middle of the spread where it has both sides."""
        joint, best, ticks = self.joint, self.ladders.best, self.ladders.ticks
        joint.refresh()
        copy(joint.prices, self.mid)
        for i in range(0 if joint.has_maker else len(best) // 2):
            if max(best[2 * i], best[2 * i + 1]) < ticks:
                self.mid[i] = (best[2 * i] + ticks - best[2 * i + 1]) / (2 * ticks)
        if joint.outcomes == 2:
            self.mid[1] = 1 - self.mid[0]

    @compiled
    def fill_from_maker(self, buyer: Position, time: float, fee_rate: float) -> None:
        curve = self.curve
        copy(curve.bundle, self.leg)
        self.leg_cost = curve.cost
        self.settle_up(buyer, MAKER, time, fee_rate * curve.size, 0.0)

    @compiled
    def fill_from_offers(self, buyer: Position, item: int, time: float, fee_rate: float) -> None:
        joint, ladders, left = self.joint, self.ladders, self.joint.taken[item]
        while left > 1e-12 * joint.taken[item] and ladders.best[item] < ladders.ticks:
            order = view(Resting, ladders.first(item))
            shares, price = min(order.left, left), ladders.best[item] / ladders.ticks
            left -= shares
            if not joint.has_maker:
                set_price(item, price, self.curve.prices)
            fill(self.leg, 0.0)
            self.leg[joint.outcome(item)] = -joint.sign(item) * shares
            self.leg_cost = shares * (price - (joint.sign(item) < 0))
            seller, fee = view(Position, order.holder), shares * order.fee
            self.fill_resting(order, shares, fee - self.leg_cost)
            self.leg[joint.outcome(item)] *= -1
            self.settle_up(buyer, seller.number, time, fee_rate * shares, fee)

    @compiled
    def fill_resting(self, order: Resting, shares: float, cost: float) -> None:
        """Give a resting order's owner `leg` for `cost`."""
        owner = view(Position, order.holder)
        if is_dust(order.left - shares, shares):
            self.ladders.cancel(order)
        else:
            self.ladders.resize(order, order.left - shares)
        owner.account.filled += shares
        self.enter(owner, cost)
        self.alert(owner)

    @compiled
    def settle_up(
        self, buyer: Position, seller: int, time: float, fee: float, resting_fee: float
    ) -> None:
        self.enter(buyer, self.leg_cost + fee)
        self.fees += fee + resting_fee
        if not self.room:
            self.turn_page()
        self.room, self.last_seller = self.room - 1, seller
        self.write(buyer.number, seller, time, fee, resting_fee)

    @compiled
    def enter(self, owner: Position, cost: float) -> None:
        account, before = owner.account, owner.paid
        owner.enter(self.leg, cost)
        if self.withholds:
            owner.withhold_gains(before)
        account.fills += 1

    @compiled
    def alert(self, owner: Position) -> None:
        account = owner.account
        if account.watches_fills and not account.is_alerted:
            account.is_alerted, account.next_alerted = True, self.alerted
            self.alerted = owner.address

    @compiled
    def write(self, buyer: int, seller: int, time: float, fee: float, resting_fee: float) -> None:
        tape, row = self.fills, self.fills.rows
        tape.times[row], tape.traders[row], tape.sellers[row] = time, buyer, seller
        tape.worths[row] = dot(self.leg, self.mid)
        copy(self.leg, tape.bundles[row])
        if seller == MAKER:
            self.fill()
        else:
            tape.costs[row] = self.leg_cost
            self.end_row()
        if fee + resting_fee:
            tape.costs[row] += fee
            tape.fees[row] += fee
            tape.taker_fees[row], tape.resting_fees[row] = fee, resting_fee


@inline
def is_dust(left: float, filled: float) -> bool:
    """A trader who solves for the end of a level misses it by a hair, which should not stay on show."""
    return left <= min(1e-4 * filled, 0.01)
