"""How an investor spreads one wallet over several markets.

Their wealth W is their cash and what their open positions were worth when they last looked. Two
things make the joint Kelly bet on independent markets smaller than each bet alone.

- Risk taken elsewhere. They bet as if their wealth were the bankroll W / Π (1 + g_j), where g_j is
  the gain that they expect in each other market, as a share of W. That is right to first order.
  With an aversion γ above 1, each factor is raised to 1/γ.
- Cash that runs short. Its shadow price acts as a chance μ, added to the outcomes in which the bet
  would leave them least, so the smallest edges are given up first. Each market's stake is taken to
  fall in a line as μ rises, and μ is where the stakes add up to 0.99 W, or else 0.
"""

import math

from ...market.ledger import Position
from ...market.native import Floats, Struct, compiled, inline, virtual
from ...market.simplex import dot

MOST_STAKED = 0.99


class Portfolio(Struct):
    """Sums over the open markets that one trader follows."""

    markets: int
    visited: int
    value: float
    growth: float
    demand: float
    slope: float


class _Spreading(Struct):
    """These are virtual only so that a run with one market does not compile them."""

    @virtual
    def size(
        self, position: Position, chances: Floats, prices: Floats, aversion: float
    ) -> None: ...

    @virtual
    def note(self, position: Position, belief: Floats, prices: Floats) -> None: ...


class Stake(_Spreading):
    """One market's entry in a portfolio. At μ, the share of W staked in it is demand − μ × slope."""

    portfolio: Portfolio
    is_visited: bool
    value: float
    growth: float  # ln(1 + g).
    demand: float
    slope: float
    shortage: float  # μ at the last visit.

    @compiled
    def open(self) -> None:
        self.portfolio.markets += 1

    @compiled
    def close(self) -> None:
        self.enter(0.0, 0.0, 0.0, 0.0)
        self.portfolio.markets -= 1
        self.portfolio.visited -= 1
        self.is_visited = False

    @compiled
    def size(self, position: Position, chances: Floats, prices: Floats, aversion: float) -> None:
        """Set the wallet's `backing` to match the bankroll, and add μ to `chances`."""
        whole, value = self.portfolio, worth_of(position, prices)
        boldness = 1 / max(aversion, 1.0)
        discount = math.exp(boldness * min(self.growth - whole.growth, 0.0))
        share, slope = kelly_line(chances, prices)
        share, slope = boldness * share, boldness * slope
        if self.slope > 0:  # What they staked last time allows for their own effect on the price.
            share = (
                max(self.demand + self.shortage * (discount * slope - self.slope), 0.0) / discount
            )
        self.enter(value, self.growth, discount * share, discount * slope)
        self.shortage = 0.0
        if whole.markets > 1 and whole.slope > 1e-9:
            # Markets that they have yet to visit are taken to be like the rest.
            room = MOST_STAKED * whole.visited / whole.markets
            self.shortage = min(max((whole.demand - room) / whole.slope, 0.0), 1.0)
            add_caution(chances, prices, self.shortage)
        bankroll = max(discount * (position.cash + whole.value), value)
        position.wallet.backing = bankroll - value - position.cash

    @compiled
    def note(self, position: Position, belief: Floats, prices: Floats) -> None:
        """Enter what they now hold."""
        value = worth_of(position, prices)
        wealth = max(position.cash + self.portfolio.value - self.value + value, 1e-300)
        growth = math.log1p(max(worth_of(position, belief) - value, 0.0) / wealth)
        share = value / wealth
        if position.cash <= 1e-6 * wealth:  # They may have wanted more than they could buy.
            share = max(share, self.demand - self.shortage * self.slope)
        slope = self.slope if share > 1e-9 else 0.0
        self.enter(value, growth, share + self.shortage * slope, slope)

    @compiled
    def enter(self, value: float, growth: float, demand: float, slope: float) -> None:
        whole = self.portfolio
        whole.visited += not self.is_visited
        whole.value += value - self.value
        whole.growth += growth - self.growth
        whole.demand += demand - self.demand
        whole.slope += slope - self.slope
        self.is_visited, self.value, self.growth = True, value, growth
        self.demand, self.slope = demand, slope


@inline
def worth_of(position: Position, prices: Floats) -> float:
    """Its shares, and any cash that its resting orders tie up."""
    escrow = position.account.escrow if position.account else 0.0
    return dot(prices, position.shares) + escrow


@inline
def kelly_line(chances: Floats, prices: Floats) -> tuple[float, float]:
    """The share of wealth that Kelly stakes at fixed prices, 1 − min f/p, and its fall per unit of μ.

    It reaches 0 at μ = 1 − min p/f.
    """
    kept = fair = 1.0
    for i in range(len(prices)):
        if chances[i] < kept * prices[i]:
            kept = chances[i] / prices[i]
        if prices[i] < fair * chances[i]:
            fair = prices[i] / chances[i]
    return 1 - kept, (1 - kept) / max(1 - fair, 1e-6)


@inline
def add_caution(chances: Floats, prices: Floats, caution: float) -> None:
    """Make each chance max((1 − μ) f, c p), with the c at which they add up to 1."""
    level = 1.0
    for _ in range(len(prices) if caution > 0 else 0):
        chance, price = caution, 0.0
        for i in range(len(prices)):
            if (1 - caution) * chances[i] <= level * prices[i]:
                chance, price = chance + (1 - caution) * chances[i], price + prices[i]
        if not chance < level * price:
            break
        level = chance / price
    for i in range(len(prices) if caution > 0 else 0):
        chances[i] = max((1 - caution) * chances[i], level * prices[i], 1e-300)
