"""Looks at a market's book from time to time, and leaves it exactly as it was."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ...market.book.ladders import Ladders, Pool, Resting
from ...market.book.matching import BookVenue
from ...market.ledger import BookAccount, Position, Wallet
from ...market.makers.curve import Curve
from ...market.native import Floats, Ints, Matrix, Struct, compiled, prefetch, view
from ..maker import Steps
from .clock import SAMPLE, Clock
from .live_market import LiveMarket

BANDS = 100
ORDERS_PER_SLOT = 1000  # A larger book takes longer to copy, so it is looked at less often,
LONGEST = 10  # down to once in this many slots.


class Mirror(Struct):
    """A copy of a book with one order at each price, in which to price orders that nobody places.

    The real book drops expired orders only when a trader next comes. Dropping them sooner would
    change how wallets round, so they are left out of the copy instead.
    """

    venue: BookVenue
    owner: Position
    offers: Matrix  # The shares on offer, by item and by hundredth of the price, rounded up.
    cursors: Ints  # The next order in each queue that is being walked,
    sums: Floats  # and the shares before it.

    def __init__(self, venue: BookVenue) -> None:
        shares, risk = np.zeros((2, venue.curve.outcomes))
        owner = Position(wallet=Wallet(), shares=shares, account=BookAccount(risk=risk))
        offers = np.zeros((len(venue.ladders.best), BANDS + 1))
        super().__init__(venue=venue, owner=owner, offers=offers)
        self.cursors, self.sums = (
            np.zeros(venue.ladders.ticks, np.int64),
            np.zeros(venue.ladders.ticks),
        )

    @compiled
    def reflect(self, book: Ladders, time: float) -> int:
        """Copy the orders that are good at `time`, and return how many were looked at."""
        self.venue.ladders.cancel_all_of(self.owner)
        count = 0
        for item in range(len(book.best)):
            for band in range(BANDS + 1):
                self.offers[item, band] = 0.0
            count += self.copy_offers(book, item, time)
        self.venue.find_mid()
        return count

    @compiled
    def copy_offers(self, book: Ladders, item: int, time: float) -> int:
        """All queues are walked side by side, so that their waits for memory overlap."""
        cursors, sums, queues, count, rank = self.cursors, self.sums, 0, 0, book.best[item]
        while rank < book.ticks:
            cursors[queues], sums[queues] = book.firsts[item * book.stride + rank], 0.0
            queues, rank = queues + 1, book.after(item, rank)
        while queues:
            count += queues
            for k in range(queues - 1, -1, -1):
                order = view(Resting, cursors[k])
                sums[k] += order.left if order.expires > time else 0.0
                cursors[k] = order.behind
                prefetch(order.behind)
                prefetch(order.behind + 64)
                if not order.behind:
                    if sums[k]:
                        self.add_level(order, sums[k])
                    queues -= 1
                    cursors[k], sums[k] = cursors[queues], sums[queues]
        return count

    @compiled
    def add_level(self, like: Resting, shares: float) -> None:
        ladders = self.venue.ladders
        order = ladders.pool.new_order()
        order.item, order.rank = like.item, like.rank
        ladders.adopt(order, self.owner)
        ladders.resize(order, shares)
        ladders.queue(order, False)
        self.offers[like.item ^ 1, BANDS - like.rank * BANDS // ladders.ticks] += shares


def sample(
    env: Clock, market: LiveMarket, slots: int, note: Callable[[float, float, Mirror], None]
) -> Steps:
    """Cut the market's life into `slots`, and look in the middle of each, or of several together.

    `note` is given the time, the length of time that the look stands for, and the book.
    """
    book, rules, world = market.book, market.maker.book, market.world
    assert book and rules
    copy = BookVenue(book.curve, rules, Pool())
    mirror, slot, done, span = Mirror(copy), (world.horizon - world.opens) / slots, 0, 1
    while done < slots:
        yield env.at(world.opens + (done + span / 2) * slot, SAMPLE)
        curve = book.curve
        copy.stand(curve)
        with _borrowed(curve):
            if curve.catch_up_slot:
                curve.catch_up(world.age(env.now))
            orders = mirror.reflect(book.ladders, env.now)
            note(env.now, span * slot, mirror)
        done += span
        span = min(1 + orders // ORDERS_PER_SLOT, LONGEST, slots - done)


@contextmanager
def _borrowed(curve: Curve) -> Iterator[None]:
    """Put a curve back afterwards, as catching up in two steps rounds differently than in one."""
    fields = memoryview(curve).cast("B")
    before = bytes(fields), curve.prices.copy(), curve.dual.copy()
    yield
    fields[:], curve.prices[:], curve.dual[:] = before
