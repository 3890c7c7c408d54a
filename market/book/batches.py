"""A venue whose book collects orders, and clears them together at one price."""

import math

import numpy as np

from ..learning.learners import LARGEST
from ..ledger import Position
from ..makers.curve import Curve
from ..makers.lmsr import Lmsr
from ..native import Floats, compiled, view
from ..order import CLOSED, FILLED, MAKER, NO_CASH, PRICE_LIMIT, TOO_LARGE
from ..simplex import copy, dot, largest, smallest
from ..slip import ENTRY, HEADER, IS_POST_ONLY, IS_SALE, ITEM, LIFETIME, RANK, SHARES
from .crossing import Crossing
from .indicative import Indicative
from .joint import set_price
from .ladders import Pool, Resting
from .matching import BookVenue, is_dust
from .rules import OrderBook

MOST_ENTRIES = 128  # On one slip, so that it can hold an investor's demand at each price.


class Collected(Resting):
    batch: int  # The first that it was in.
    is_post_only: bool
    is_leaving: bool  # It goes after this batch.
    allotted: float  # The shares that it has yet to get from this batch,
    charge: float  # and the fee on each.


class BatchVenue(BookVenue):
    """Orders wait in the ladders, crossed or not, until `clear`.

    A fill is between two orders, of which the later counts as the taker, or between one and the maker.
    """

    indicative: Indicative
    crossing: Crossing
    period: float
    batch: int
    entry: Floats  # A part of a market order, as a limit order.
    maker_fee: float  # Within the price of each share that the maker trades in this batch.

    def __init__(self, curve: Curve, rules: OrderBook, pool: Pool) -> None:
        super().__init__(curve, rules, pool)
        joint, slip = self.joint, self.joint.book
        guide = (
            curve if joint.has_maker else Lmsr(liquidity=curve.liquidity).curve(curve.prices.copy())
        )
        indicative = Indicative(guide, joint.has_maker, self.ladders)
        indicative.book, indicative.charges, indicative.tariff = slip, joint.charges, joint.tariff
        indicative.resting_tariff = self.resting_tariff
        slip.entries = np.zeros(max(HEADER + ENTRY * MOST_ENTRIES, len(slip.entries)))
        self.counter = self.joint = self.indicative = indicative
        self.crossing, self.entry = Crossing(self.ladders, indicative), np.zeros(ENTRY)
        self.period, self.receipt[-3] = rules.batch or math.inf, MAKER

    @compiled
    def show(self, time: float) -> None:
        if self.ladders.pool.next_expiry <= time:
            self.ladders.pool.expire(time)
        self.indicative.show(self.curve.prices)
        self.indicative.book.wipe()

    @compiled
    def uncross(self, time: float) -> None:
        """Orders that the quote has moved past wait for the batch too."""

    @compiled
    def match(self, buyer: Position, time: float, most: float) -> int:
        """A market order becomes a limit order in each outcome, for the next batch only."""
        joint, verdict = self.indicative, NO_CASH
        if not joint.size <= LARGEST:
            return TOO_LARGE
        joint.order(joint.bundle)
        joint.pending = False
        if joint.cost > most:
            return PRICE_LIMIT
        if not buyer.can_pay(joint.bundle, joint.cost):
            return NO_CASH
        bundle = joint.bundle
        if joint.outcomes == 2:
            item = 0 if bundle[0] > bundle[1] else 1
            self.set_limit(item, smallest(bundle) < 0, joint.size)
            return self.place_within_means(buyer, time)
        for i in range(joint.outcomes):
            if bundle[i] != 0:
                self.set_limit(2 * i + (bundle[i] < 0), bundle[i] < 0, abs(bundle[i]))
                verdict = FILLED if self.place_within_means(buyer, time) == FILLED else verdict
        return verdict

    @compiled
    def set_limit(self, item: int, is_sale: bool, shares: float) -> None:
        """It is the first tick at or past the price where the order would end, were it alone."""
        joint, entry, ticks = self.indicative, self.entry, self.ladders.ticks
        joint.is_sale = is_sale
        joint.want(item, shares)
        copy(joint.wanted if joint.outcomes == 2 else joint.bundle, joint.from_maker)
        rank = math.ceil(joint.marginal(item, shares) * ticks - 1e-6)
        entry[ITEM], entry[IS_SALE], entry[SHARES] = item, is_sale, shares
        entry[RANK] = min(max(rank, 1), ticks - 1)

    @compiled
    def place_within_means(self, buyer: Position, time: float) -> int:
        """Escrow is taken at the limit, which is more than the trader reckoned on paying."""
        entry, account, spare = self.entry, buyer.account, math.inf
        item, price = int(entry[ITEM]), entry[RANK] / self.ladders.ticks
        for i in range(len(buyer.shares)):
            if (i == item >> 1) == (item & 1 == 1):  # Where it loses.
                spare = min(spare, buyer.shares[i] - account.risk[i])
        price += self.indicative.most_fee(item, entry[IS_SALE] > 0, entry[SHARES], price)
        most = (buyer.wallet.cash + account.escrow + spare) / price
        entry[SHARES] = min(entry[SHARES], most * (1 - 1e-9))
        return self.place(buyer, entry, time) if entry[SHARES] > 1e-12 else NO_CASH

    @compiled
    def place(self, owner: Position, entry: Floats, time: float) -> int:
        ladders = self.ladders
        if not self.is_open:
            return CLOSED
        if entry[RANK] < 1:
            return PRICE_LIMIT
        order = view(Collected, ladders.pool.new_order().address)
        order.item, order.rank = int(entry[ITEM]), int(entry[RANK])
        order.is_sale, order.is_post_only = entry[IS_SALE] > 0, entry[IS_POST_ONLY] > 0
        order.batch, order.is_leaving, order.allotted = self.batch, entry[LIFETIME] == 0, 0.0
        order.expires = math.inf if order.is_leaving else time + entry[LIFETIME]
        price = order.rank / ladders.ticks
        order.fee = self.indicative.most_fee(order.item, order.is_sale, entry[SHARES], price)
        ladders.adopt(order, owner)
        ladders.resize(order, entry[SHARES])
        if not owner.can_reserve():
            ladders.release(order)
            return NO_CASH
        self.cancel_own_crossed(order)
        ladders.queue(order, False)
        owner.reserve()
        if order.expires < math.inf:
            ladders.pool.schedule(order)
        owner.account.orders += 1
        owner.account.ordered += entry[SHARES]
        return FILLED

    @compiled
    def cancel_own_crossed(self, order: Collected) -> None:
        """Nobody trades with themselves: the older of two orders that could meet is cancelled."""
        ladders = self.ladders
        address = order.older if ladders.best[order.item] <= order.rank else 0
        while address:
            other = view(Resting, address)
            address = other.older
            if other.item == order.item ^ 1 and other.rank + order.rank >= ladders.ticks:
                ladders.cancel(other)

    @compiled
    def clear(self, time: float) -> None:
        """Fill all that clears. The maker moves once, for its net sales, and is paid the one price."""
        self.show(time)
        curve, crossing, traded = self.curve, self.crossing, 0.0
        copy(curve.prices, self.mid)
        if crossing.solve():
            shares = 0.0
            for sale in crossing.from_maker:
                shares += abs(sale)
            self.maker_fee = curve.fee / shares
            if curve.size > 0:
                curve.advance()
        for book in range(len(crossing.demand)):
            if crossing.has_orders(book):
                traded += self.clear_book(2 * book, crossing.prices[book], time)
        for item in range(len(self.ladders.best)):
            self.dismiss(item, self.resets and traded > 0)
        self.batch += 1

    @compiled
    def clear_book(self, item: int, price: float, time: float) -> float:
        """Returns the shares that change hands."""
        ladders, from_maker = self.ladders, self.crossing.from_maker[item >> 1]
        bought = min(self.bid_for(item, price), self.bid_for(item ^ 1, 1 - price) + from_maker)
        traded = max(bought, bought - from_maker)
        if traded > 0 and not self.joint.has_maker:
            set_price(item, price, self.curve.prices)
        self.allot(item, bought, price)
        self.allot(item ^ 1, bought - from_maker, 1 - price)
        bid, ask = view(Collected, ladders.first(item ^ 1)), view(Collected, ladders.first(item))
        while bid.address and ask.address and min(bid.allotted, ask.allotted) > 0:
            shares = min(bid.allotted, ask.allotted)
            if bid.number > ask.number:
                self.pair(bid, ask, shares, price, time)
            else:
                self.pair(ask, bid, shares, 1 - price, time)
            bid, ask = self.next_due(bid), self.next_due(ask)
        order, price = (bid, price) if from_maker > 0 else (ask, 1 - price)
        while from_maker and order.address and order.allotted > 0:
            shares = order.allotted
            self.set_leg(order, shares, price)
            self.use_up(order, shares)
            self.settle_up(view(Position, order.holder), MAKER, time, shares * order.charge, 0.0)
            order = self.next_due(order)
        return traded

    @compiled
    def bid_for(self, item: int, price: float) -> float:
        """The shares that are bid at this price or more."""
        total, order = 0.0, view(Resting, self.ladders.first(item ^ 1))
        while order.address and order.rank / self.ladders.ticks >= price - 1e-11:
            total += order.left
            order = view(Resting, self.ladders.next_in_line(order))
        return total

    @compiled
    def allot(self, item: int, shares: float, price: float) -> None:
        """Share them among the bids: by price, then by older batch, then pro rata."""
        ladders, dust = self.ladders, 1e-13 * shares
        order = view(Collected, ladders.first(item ^ 1))
        while order.address and shares > max(dust, 0.0):
            equals, after = 0.0, order
            while after.address and after.rank == order.rank and after.batch == order.batch:
                equals += after.left
                after = view(Collected, ladders.next_in_line(after))
            while order.address != after.address:
                order.allotted = order.left * min(shares / equals, 1.0)
                order.charge = self.charge_on(order, price)
                order = view(Collected, ladders.next_in_line(order))
            shares -= equals

    @compiled
    def charge_on(self, order: Collected, price: float) -> float:
        """The taker's fee in an order's first batch, and the resting fee after. Escrow caps it."""
        joint, takes = self.indicative, order.batch == self.batch and not order.is_post_only
        tariff = joint.tariff if takes else self.resting_tariff
        fee = joint.fee_rate(tariff, order.item, order.is_sale, order.allotted, price)
        return min(fee, order.fee + max(order.rank / self.ladders.ticks - price, 0.0))

    @compiled
    def next_due(self, order: Collected) -> Collected:
        if order.allotted > 0:
            return order
        return view(Collected, self.ladders.next_in_line(order))

    @compiled
    def pair(
        self, taker: Collected, other: Collected, shares: float, price: float, time: float
    ) -> None:
        seller, fee = view(Position, other.holder), shares * other.charge
        self.use_up(taker, shares)
        self.use_up(other, shares)
        self.set_leg(taker, -shares, price)
        self.enter(seller, self.leg_cost + fee)
        self.set_leg(taker, shares, price)
        buyer = view(Position, taker.holder)
        self.settle_up(buyer, seller.number, time, shares * taker.charge, fee)

    @compiled
    def set_leg(self, order: Collected, shares: float, price: float) -> None:
        joint = self.indicative
        joint.is_sale = order.is_sale
        joint.want(order.item, shares)
        copy(joint.wanted, self.leg)
        self.leg_cost = shares * (price - (joint.sign(order.item) < 0))

    @compiled
    def use_up(self, order: Collected, shares: float) -> None:
        """It stays in its queue until `dismiss`, as the queues are being walked."""
        owner, left = view(Position, order.holder), max(order.left - shares, 0.0)
        order.allotted = order.allotted - shares if order.allotted > shares * (1 + 1e-12) else 0.0
        order.is_leaving |= is_dust(left, shares)
        self.ladders.resize(order, left)
        owner.account.filled += shares
        self.alert(owner)

    @compiled
    def dismiss(self, item: int, everyone: bool) -> None:
        address = self.ladders.first(item)
        while address:
            order = view(Collected, address)
            address, order.allotted = self.ladders.next_in_line(order), 0.0
            if order.is_leaving or everyone:
                self.ladders.cancel(order)

    @compiled
    def write(self, buyer: int, seller: int, time: float, fee: float, resting_fee: float) -> None:
        tape, row = self.fills, self.fills.rows
        tape.times[row], tape.traders[row], tape.sellers[row] = time, buyer, seller
        tape.costs[row], tape.fees[row] = self.leg_cost + fee, fee
        if seller == MAKER:
            tape.fees[row] += self.maker_fee * (largest(self.leg) - smallest(self.leg))
        tape.taker_fees[row], tape.resting_fees[row] = fee, resting_fee
        tape.worths[row] = dot(self.leg, self.mid)
        copy(self.leg, tape.bundles[row])
        self.end_row()
