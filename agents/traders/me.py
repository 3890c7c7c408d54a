"""The handle through which a user's own SimPy trader sees and trades the market."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...market.book.ladders import Ladders
from ...market.makers.curve import Curve
from ...market.native import Floats
from ...market.order import FILLED, REASONS, Fill, Order
from ...market.parts import position
from ..participant import ByName, Participant
from .orders import Levels, LimitOrder, described, levels_of, orders_of
from .population import Group

if TYPE_CHECKING:
    from ..engine.live_market import LiveMarket
    from ..engine.round import Round


class Me(Participant):
    """The `me` in `def process(env, me)`. Orders fill at once, and return whether they did."""

    def __init__(self, round_: "Round", group: Group, index: int, position: int) -> None:
        self._group, self._wallet = group, group.wallets.at(index)
        self._trader = round_.trader_at(position)
        super().__init__(round_, round_.markets[self._trader.market])
        self.index = index
        """This trader's place in its group, from 0."""
        self.refusal: str | None = None
        """Why the latest order was refused, if it was."""

    @cached_property
    def markets(self) -> dict[str, "Me"]:
        """The markets that this trader follows, by name. Each is a `me` that stays in its market."""
        first = self._group.first_position + self.index * self._group.each
        positions = range(first, first + self._group.each)
        own = (Me(self._round, self._group, self.index, position) for position in positions)
        return ByName({me.market: me for me in own})

    @property
    def memory(self) -> dict:
        """Yours to fill. It lasts from round to round, and ends in `result.memory`."""
        return self._group.memories[self.index]

    @property
    def cash(self) -> float:
        """All the trader's cash, `escrow` included."""
        return self._wallet.cash + self.escrow

    @property
    def escrow(self) -> float:
        """The cash that resting orders, in all markets, keep from being spent."""
        if self._market.book:
            self._counter()
        return max(self._wallet.escrow, 0.0)

    @property
    def shares(self) -> Floats:
        """Shares held of each outcome. Complete sets have already turned into cash."""
        self._now_in()
        return self._trader.shares.copy()

    @property
    def belief(self) -> Floats:
        """Wake the group's `belief` part, and return what it thinks now."""
        if not (market := self._now_in()).is_settled:
            self._trader.think(self._counter(), market.world, self._round.env.now)
        return self._trader.belief.copy()

    def cost(self, bundle: ArrayLike) -> float:
        """What `bundle` would cost now, fee included."""
        curve, securities = self._counter(), self._market.maker.question.securities
        curve.order(securities.bundle(bundle) if securities else np.asarray(bundle, float))
        return curve.cost

    def place(self, order: Order) -> Fill | None:
        """Place an order with a limit on its cost. Returns the fill, or None if it is refused."""
        if math.isnan(order.most):
            raise ValueError("the most that an order may cost must be a number")
        self.cost(order.bundle)
        if not self._submit(order.most):
            return None
        book = self._market.book
        return (
            book.latest(self._trader.number, self._round.env.now)
            if book
            else self._market.venue.tape.latest()
        )

    def trade(self, bundle: ArrayLike) -> bool:
        """Buy this many shares of each outcome, or of each security. Negative shares are sold."""
        self.cost(bundle)
        return self._submit(math.inf)

    def buy(
        self,
        what: int | str,
        shares: float,
        limit: float | None = None,
        *,
        lifetime: float = math.inf,
        post_only: bool = False,
    ) -> bool:
        """Buy shares of one outcome or security, given by name or by position.

        With a book, pay `limit` a share at most. What does not fill rests for its `lifetime`, so 0
        is immediate-or-cancel. A `post_only` order is refused if any of it would fill at once.
        """
        if limit is not None:
            slip = self._counter().book
            slip.place(position(what, self.outcomes), shares, limit, lifetime, post_only)
            return self._submit(math.inf)
        if lifetime != math.inf or post_only:
            raise ValueError("only an order with a limit can have a lifetime or be post-only")
        securities = self._now_in().maker.question.securities
        names, noun = (securities.names, "security") if securities else (self.outcomes, "outcome")
        bundle = np.zeros(len(names))
        bundle[position(what, names, noun)] = shares
        return self.trade(bundle)

    def sell(
        self, what: int | str, shares: float, limit: float | None = None, **terms: Any
    ) -> bool:
        """Sell shares of one outcome. Selling more than you hold buys all the others."""
        return self.buy(what, -shares, limit, **terms)

    @property
    def orders(self) -> list[LimitOrder]:
        """This trader's resting orders, oldest first."""
        ladders = self._ladders()
        return [
            described(o, self.outcomes, ladders.ticks) for o in orders_of(self._trader, ladders)
        ]

    def cancel(self, order: LimitOrder | None = None) -> bool:
        """Cancel one of `orders`, or all of them. Returns whether any was still resting."""
        ladders = self._ladders()
        own = [o for o in orders_of(self._trader, ladders) if not order or o.number == order.number]
        for resting in own:
            ladders.cancel(resting)
        return bool(own)

    def book(self, what: int | str = 0) -> Levels:
        """Everyone's resting `bids` and `asks` for an outcome, as (price, shares), best first."""
        ladders, slip = self._ladders(), self._market.venue.counter.book
        return levels_of(slip.item(position(what, self.outcomes), False), ladders)

    def move_to(self, prices: ArrayLike) -> bool:
        """Buy whatever takes the fill to these prices, or as near as the securities allow."""
        curve = self._counter()
        curve.order_to(np.asarray(prices, float))
        if self._market.maker.question.securities and curve.pending and curve.tradables.restricted:
            curve.tradables.confine(curve)
        if not curve.pending:
            self.refusal = None
            return True
        return self._submit(math.inf)

    def _counter(self) -> Curve:
        return self._round.counter_of(self._now_in())

    def _ladders(self) -> Ladders:
        self._counter()
        if not self._market.book:
            raise ValueError("limit orders need the scenario to have a [book]")
        return self._market.book.ladders

    def _submit(self, most: float) -> bool:
        verdict = self._round.submit(self._trader, self._market, most)
        self.refusal = None if verdict == FILLED else REASONS[verdict]
        return verdict == FILLED

    def _stream(self) -> tuple:
        own_market = (self._market.name,) if self._group.each > 1 else ()
        return (*self._group.setup.stream, "process", self.index, *own_market)

    def _profit(self, market: "LiveMarket", paid: Floats) -> float:
        closing, row = market.holdings(), market.holders.searchsorted(self._trader.number)
        return float(closing.shares[row] @ paid - closing.paid[row])


class _Roaming(Me):
    """Follows several markets. Whenever the time has moved on, it turns to one that is open."""

    _turned = -math.inf

    def _now_in(self) -> "LiveMarket":
        now = self._round.env.now
        if now != self._turned:
            self._turned = now
            self._turn(now)
        if self._market.is_settled and self._market.world.horizon == now:
            self._turn(math.nextafter(now, math.inf))
        return self._market

    def _turn(self, time: float) -> None:
        """With no market open at that time, it stays where it is."""
        round_, schedule = self._round, self._group.first_schedule + self.index
        trader = round_.trader_at(round_.loop.calendar.attention.position_of(schedule, time))
        market = round_.markets[trader.market]
        if market.world.opens <= time <= market.world.horizon:
            self._trader, self._market = trader, market

    def _stream(self) -> tuple:
        return (*self._group.setup.stream, "process", self.index)


def me_of(round_: "Round", group: Group, index: int) -> Me:
    kind = _Roaming if group.each > 1 else Me
    return kind(round_, group, index, group.first_position + index * group.each)
