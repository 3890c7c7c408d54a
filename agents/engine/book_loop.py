"""The event loop of a scenario with an order book. A run without one never compiles this."""

from ...market.book.ladders import Resting
from ...market.native import compiled, prefetch, view
from ...market.order import FILLED
from ...market.slip import ENTRY, HEADER
from ..traders.trader import Trader
from .event_loop import ALERT, SLOT_BITS, EventLoop, MarketState


class BookLoop(EventLoop):
    @compiled
    def open_account(self, position: int, market: MarketState) -> None:
        trader, opens = self.turn_to(position), market.world.opens
        account = trader.account
        account.position, account.is_alerted = position, account.watches_fills
        account.orders, account.fills, account.ordered, account.filled = 0, 0, 0.0, 0.0
        market.venue.show(opens)
        if account.watches_fills:
            self.queue.push(max(opens, trader.schedule.enter), position << SLOT_BITS | ALERT)

    @compiled
    def look_ahead_in_book(self, at: int) -> None:
        """The same for an account, then its latest order, then that order's neighbours."""
        numbers = self.calendar.numbers
        later = view(Trader, self.traders[numbers[at + 6]])
        order = view(Trader, self.traders[numbers[at + 4]]).account.newest
        for line in (0, 56, 104):  # A row may lie across three lines of the cache.
            prefetch(later.account.address + line)
            prefetch(later.strategy.address + line)
            prefetch(order + line)
        prefetch(later.wallet.address + 24)
        order = view(Trader, self.traders[numbers[at + 2]]).account.newest
        if order:
            prefetch(view(Resting, order).ahead)
            prefetch(view(Resting, order).behind)

    @compiled
    def show(self, market: MarketState, time: float) -> None:
        market.venue.show(time)
        if market.venue.alerted:
            self.alert_owners(market, time)

    @compiled
    def obey(self, trader: Trader, market: MarketState, time: float, most: float) -> int:
        """With a book: cancel, fill the pending order, then place the limit orders.

        Returns the verdict on the last of them.
        """
        venue, entries, verdict = market.venue, market.venue.counter.book.entries, FILLED
        if entries[1]:
            venue.cancel(trader)
        if venue.counter.pending:
            verdict = self.submit(trader, market, time, most)
        for k in range(int(entries[0])):
            verdict = venue.place(trader, entries[HEADER + k * ENTRY :], time)
            if verdict != FILLED:
                self.refuse(trader, market, verdict)
        self.alert_all(market, time)
        return verdict
