"""How an investor spreads one wallet over several markets.

In each market they bet as if their whole wealth were the bankroll W / D. W is their cash and what
their open positions were worth when they last looked. With a_j the share of its bankroll that they
stake in market j,

    D = max(1 + Σ a_j² over the other markets,  Σ a_j over all markets / 0.99).

The first term makes the stakes those of the joint Kelly bet on independent even-odds markets, to
second order, and exactly for two. The second takes over when those would need more than all of W,
and keeps a hundredth back.
"""

from ...market.ledger import Position
from ...market.native import Floats, Struct, compiled, inline
from ...market.simplex import dot

MOST_STAKED = 0.99


class Portfolio(Struct):
    """Sums over the open markets that one trader follows."""

    markets: int
    visited: int
    value: float
    shares: float  # Σ a_j over those that they have visited.
    squares: float


class Stake(Struct):
    """One market's entry in a portfolio."""

    portfolio: Portfolio
    is_visited: bool
    value: float
    share: float  # a_j.
    bankroll: float

    @compiled
    def open(self) -> None:
        self.portfolio.markets += 1

    @compiled
    def close(self) -> None:
        self.enter(0.0, 0.0)
        self.portfolio.markets -= 1
        self.portfolio.visited -= 1
        self.is_visited = False

    @compiled
    def size(self, position: Position, belief: Floats, prices: Floats) -> None:
        """Set the bankroll, and the wallet's `backing` to match it."""
        share = self.share if self.is_visited else kelly_share(belief, prices)
        self.enter(dot(prices, position.shares), share)
        whole, divisor = self.portfolio, 1.0
        if whole.markets > 1:
            # Markets that they have yet to visit are taken to be like the rest.
            scale = whole.markets / whole.visited
            divisor += max(scale * whole.squares - share**2, 0.0)
            divisor = max(divisor, scale * whole.shares / MOST_STAKED)
        self.bankroll = max((position.cash + whole.value) / divisor, self.value)
        position.wallet.backing = self.bankroll - self.value - position.cash

    @compiled
    def note(self, position: Position, belief: Floats, prices: Floats) -> None:
        """Enter what they now hold."""
        value = dot(prices, position.shares)
        share = min(value / self.bankroll, 1.0) if self.bankroll > 0 else 0.0
        if position.cash <= 1e-6 * self.bankroll:  # They may have wanted more than they could buy.
            share = max(share, kelly_share(belief, prices))
        self.enter(value, share)

    @compiled
    def enter(self, value: float, share: float) -> None:
        whole = self.portfolio
        whole.visited += not self.is_visited
        whole.value += value - self.value
        whole.shares += share - self.share
        whole.squares += share**2 - self.share**2
        self.is_visited, self.value, self.share = True, value, share


@inline
def kelly_share(belief: Floats, prices: Floats) -> float:
    """The share of their wealth that a Kelly trader stakes at fixed prices: 1 − min f_i/p_i."""
    kept = 1.0
    for i in range(len(prices)):
        if belief[i] < kept * prices[i]:
            kept = belief[i] / prices[i]
    return 1 - kept
