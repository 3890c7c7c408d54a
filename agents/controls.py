"""The handle through which a user's own process runs the maker."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..market.makers.fees import Fee
from ..market.native import Floats
from ..market.simplex import opening_prices
from .participant import ByName, Participant

if TYPE_CHECKING:
    from .engine.live_market import LiveMarket
    from .engine.round import Round


class Controls(Participant):
    """The `maker` in `def process(env, maker)`. Changes take effect at once."""

    def __init__(self, round_: "Round", market: "LiveMarket", by_hand: bool = False) -> None:
        super().__init__(round_, market)
        self._by_hand = by_hand

    @cached_property
    def markets(self) -> dict[str, "Controls"]:
        """The controls of every market, by name."""
        every = ByName(
            {m.name: Controls(self._round, m, self._by_hand) for m in self._round.markets}
        )
        every[self._market.name] = self
        return every

    @property
    def memory(self) -> dict:
        """Yours to fill. All markets and rounds share it, and it ends as `result.maker_memory`."""
        return self._market.maker.memory

    @property
    def liquidity(self) -> float:
        """The depth at which the next trade fills."""
        return self._curve().liquidity

    @property
    def fee(self) -> float | Fee:
        """The fee as it was given: a `Fee`, or a share of the money that changes hands."""
        return self._market.maker.settings.fee

    @property
    def profits(self) -> Floats:
        """The maker's profit so far in this market, in each outcome: what the traders have lost."""
        holdings = self._market.holdings()
        fees = self._market.book.fees if self._market.book else 0.0
        return holdings.paid.sum() - fees - np.einsum("ij->j", holdings.shares)

    def set_fee(self, fee: float | Fee) -> None:
        """Charge this from now on: a `Fee`, or a share of the money that changes hands."""
        if not self._can_change():
            return
        maker = self._market.maker
        maker.charge(maker.changed(fee=fee))
        self._market.show_hooks()
        self._round.uncross(self._market)

    def set_liquidity(self, liquidity: float) -> None:
        """Go on from the present prices with this liquidity. A learner starts afresh."""
        if not self._can_change():
            return
        if liquidity != self.liquidity:
            self._announce(self._market.maker.set_liquidity(liquidity))

    def requote(self, prices: ArrayLike) -> None:
        """Move the quote to these prices without a trade. A learner starts afresh."""
        if not self._can_change():
            return
        checked = opening_prices(len(self.outcomes), np.asarray(prices, float))
        self._announce(self._market.maker.requote(checked))

    def close(self) -> None:
        """Refuse all orders, until `open` or the horizon."""
        if not self._can_change():
            return
        self._market.venue.is_open = False

    def open(self) -> None:
        """Take orders again."""
        if not self._can_change():
            return
        self._market.venue.is_open = True
        self._round.uncross(self._market)

    def _announce(self, exposure: Floats | None) -> None:
        """The loss bound from here on is the worst sum of the loss so far and the exposure."""
        bound = None if exposure is None else float((exposure - self.profits).max())
        self._round.announce_requote(self._market, bound)

    def _can_change(self) -> bool:
        """A process runs on to the horizon, and its market may have been settled before that."""
        self._round.check_turn()
        if (
            self._market.is_settled
            and not self._by_hand
            and self._market.world.horizon < self._round.env.horizon
        ):
            return False
        if self._market.is_settled:
            raise ValueError("its market has been settled")
        if self._round.env.now < self._market.world.opens:
            raise ValueError(f"“{self._market.name}” opens at time {self._market.world.opens:g}")
        self._curve()
        self._market.maker.was_steered |= self._by_hand
        return True

    def _stream(self) -> tuple:
        return (*self._market.stream, "maker", "process")

    def _profit(self, market: "LiveMarket", paid: Floats) -> float:
        return float(self.profits @ paid)
