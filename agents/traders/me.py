"""The handle through which a user's own SimPy trader sees and trades the market."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ...market.native import Floats
from ...market.order import FILLED, REASONS, Fill, Order
from ...market.parts import position
from ..participant import Participant
from .population import Group

if TYPE_CHECKING:
    from ..engine.round import Round


class Me(Participant):
    """The `me` in `def process(env, me)`. Orders fill at once, and return whether they did."""

    def __init__(self, round_: "Round", group: Group, index: int) -> None:
        super().__init__(round_)
        self._group, self._trader = group, group.rows.at(index)
        self._wallet = group.wallets.at(index)
        self.index = index
        """This trader's place in its group, from 0."""
        self.refusal: str | None = None
        """Why the latest order was refused, if it was."""

    @property
    def memory(self) -> dict:
        """Yours to fill. It lasts from round to round, and ends in `result.memory`."""
        return self._group.memories[self.index]

    @property
    def cash(self) -> float:
        return self._wallet.cash

    @property
    def shares(self) -> Floats:
        """Shares held of each outcome. Complete sets have already turned into cash."""
        return self._trader.shares.copy()

    @property
    def belief(self) -> Floats:
        """Wake the group's `belief` part, and return what it thinks now."""
        self._trader.think(self._venue.curve, self._round.world, self._round.env.now)
        return self._trader.belief.copy()

    def cost(self, bundle: ArrayLike) -> float:
        """What `bundle` would cost now, fee included."""
        securities, curve = self._question.securities, self._venue.curve
        curve.order(securities.bundle(bundle) if securities else np.asarray(bundle, float))
        return curve.cost

    def place(self, order: Order) -> Fill | None:
        """Place an order with a limit on its cost. Returns the fill, or None if it is refused."""
        if math.isnan(order.most):
            raise ValueError("the most that an order may cost must be a number")
        self.cost(order.bundle)
        return self._venue.tape.latest() if self._submit(order.most) else None

    def trade(self, bundle: ArrayLike) -> bool:
        """Buy this many shares of each outcome, or of each security. Negative shares are sold."""
        self.cost(bundle)
        return self._submit(math.inf)

    def buy(self, what: int | str, shares: float) -> bool:
        """Buy shares of one outcome or security, given by name or by position."""
        securities = self._question.securities
        names, noun = (securities.names, "security") if securities else (self.outcomes, "outcome")
        bundle = np.zeros(len(names))
        bundle[position(what, names, noun)] = shares
        return self.trade(bundle)

    def sell(self, what: int | str, shares: float) -> bool:
        """Sell shares of one outcome. Selling more than you hold buys all the others."""
        return self.buy(what, -shares)

    def move_to(self, prices: ArrayLike) -> bool:
        """Buy whatever takes the fill to these prices, or as near as the securities allow."""
        curve = self._venue.curve
        curve.order_to(np.asarray(prices, float))
        if self._question.securities and curve.pending and curve.tradables.restricted:
            curve.tradables.confine(curve)
        if not curve.pending:
            self.refusal = None
            return True
        return self._submit(math.inf)

    def _submit(self, most: float) -> bool:
        verdict = self._round.submit(self._trader, most)
        self.refusal = None if verdict == FILLED else REASONS[verdict]
        return verdict == FILLED

    def _stream(self) -> tuple:
        return (*self._group.setup.stream, "process", self.index)

    def _profit(self, paid: Floats) -> float:
        closing, number = self._round.holdings(), self._trader.number
        return float(closing.shares[number] @ paid - closing.paid[number])
