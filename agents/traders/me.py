"""The handle through which a user's own SimPy trader sees and trades the market."""

from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ...market.native import Floats
from ...market.parts import position
from ..exchange import FILLED, REASONS
from ..randomness import seed_for
from .population import Group

if TYPE_CHECKING:
    from ..engine.round import Round


class Me:
    """The `me` in `def process(env, me)`. Orders fill at once, and return whether they did."""

    def __init__(self, session: "Round", group: Group, index: int) -> None:
        self._session, self._book, self._setup = session, session.book, group.setup
        self._trader = group.rows.at(index)
        self.index = index
        """This trader's place in its group, from 0."""
        self.outcomes = group.setup.outcomes
        """The outcomes' names."""
        self.refusal: str | None = None
        """Why the latest order was refused, if it was."""

    def __reduce__(self) -> NoReturn:
        raise TypeError("me is part of a run, and cannot be copied; keep what you read from it")

    @cached_property
    def random(self) -> np.random.Generator:
        """This trader's own random stream."""
        later_round = [self._session.number] if self._session.number else []
        return np.random.default_rng(
            seed_for(*self._setup.stream, "process", self.index, *later_round)
        )

    @property
    def prices(self) -> Floats:
        """The maker's quote for each outcome."""
        return self._book.prices.copy()

    @property
    def security_prices(self) -> Floats:
        """The price of each security, or of each outcome if the market defines none."""
        securities = self._setup.securities
        return securities.prices(self._book.prices) if securities else self.prices

    @property
    def cash(self) -> float:
        return self._trader.cash

    @property
    def shares(self) -> Floats:
        """Shares held of each outcome. Complete sets have already turned into cash."""
        return self._trader.shares.copy()

    @property
    def belief(self) -> Floats:
        """Wake the group's `belief` part, and return what it thinks now."""
        self._trader.think(self._book, self._session.world, self._session.env.now)
        return self._trader.belief.copy()

    def cost(self, bundle: ArrayLike) -> float:
        """What `bundle` would cost now, fee included."""
        securities = self._setup.securities
        self._book.order(securities.bundle(bundle) if securities else np.asarray(bundle, float))
        return self._book.cost

    def trade(self, bundle: ArrayLike) -> bool:
        """Buy this many shares of each outcome, or of each security. Negative shares are sold."""
        self.cost(bundle)
        return self._submit()

    def buy(self, what: int | str, shares: float) -> bool:
        """Buy shares of one outcome or security, given by name or by position."""
        securities = self._setup.securities
        names, noun = (securities.names, "security") if securities else (self.outcomes, "outcome")
        bundle = np.zeros(len(names))
        bundle[position(what, names, noun)] = shares
        return self.trade(bundle)

    def sell(self, what: int | str, shares: float) -> bool:
        """Sell shares of one outcome. Selling more than you hold buys all the others."""
        return self.buy(what, -shares)

    def move_to(self, prices: ArrayLike) -> bool:
        """Buy whatever takes the fill to these prices, or as near as the securities allow."""
        book = self._book
        book.order_to(np.asarray(prices, float))
        if self._setup.securities and book.pending and book.tradables.restricted:
            book.tradables.confine(book)
        return self._submit()

    def _submit(self) -> bool:
        verdict = self._session.submit(self._trader) if self._book.pending else FILLED
        self.refusal = None if verdict == FILLED else REASONS[verdict]
        return verdict == FILLED
