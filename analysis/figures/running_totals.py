"""One pass over a tape, which keeps the running totals that every statistic is made from.

polars cannot express a running leader that keeps a tie, and its sums depend on how rows are
split up. Adding in order gives the same totals however a tape is paged. The figures themselves
are polars expressions of the totals (see `per_market`).
"""

import math

import numpy as np

from ...market.native import Floats, Matrix, Struct, compiled, exp
from ...market.simplex import copy, largest, smallest, sparsemax


class Totals(Struct):
    """Sums over the trades so far, where p_t is the pure purchase, and then levels."""

    trades: float
    revenue: float  # Cash received, fees included.
    fees: float
    at_quote: float  # What the bundles would have cost at the quote, with no slippage.
    clairvoyant: float  # The same at the prices of a leader who sees each bundle coming.
    volume: float  # Cash paid for p_t, before fees.
    shares: float  # The largest entry of p_t.
    deviation_l2: float  # ‖p_t − p_(t−1)‖₂².
    deviation_linf: float
    variation: float  # ‖p_t − mean‖₂².
    path: float  # ‖p_t‖₂ ‖p_t − p_(t−1)‖₂.
    echo: float  # <p_t, p_(t−1)>, each centred over the outcomes.
    energy: float  # <p_t, p_t>, likewise.
    leader_changes: float
    dominant_changes: float  # Trades whose most bought outcome differs from the last one's.
    single: float  # Trades that bought one outcome only.
    swings: float  # Trades that moved a price by more than 0.99.

    payout: float  # The most shares sold of any outcome.
    owed: float  # What the shares sold pay.
    leader: float  # The outcome with most shares sold, or −1.
    margin: float  # The leader's lead in shares.
    least_margin: float

    # With a book, all of the above count the maker's fills, and these the fills between traders.
    other_trades: float
    other_volume: float
    other_shares: float


TOTALS = list(Totals.fields)
NO_HISTORY = np.empty((0, 0))


class RunningTotals(Struct):
    """The running state of one market. Feed it the tape's pages in order."""

    liquidity: float
    euclidean: bool
    leader: int
    dominant: int
    origin: Floats  # The dual point of the prices that the maker started from.
    paid: Floats  # What a share of each outcome pays.
    quote: Floats
    sold: Floats
    last: Floats
    mean: Floats
    ahead: Floats  # What was sold since then, as of the last trade that was foreseen.
    work: Floats  # The clairvoyant's prices for a block of trades, end to end.
    foreseen: Floats  # What those trades cost at them.
    named: Totals
    totals: Floats  # The same numbers, as a vector.

    def __init__(self, prior: Floats, liquidity: float, euclidean: bool, paid: Floats) -> None:
        (sold, last, mean, ahead), named = np.zeros((4, len(prior))), Totals()
        block = 1 + 127 // len(prior)
        super().__init__(
            euclidean=euclidean,
            paid=paid,
            leader=-1,
            dominant=-1,
            sold=sold,
            last=last,
            mean=mean,
            ahead=ahead,
            work=np.empty(block * len(prior)),
            foreseen=np.empty(block),
            named=named,
            totals=np.frombuffer(memoryview(named)),
        )
        self.start_from(prior, liquidity)

    def start_from(self, prices: Floats, liquidity: float) -> None:
        """The maker opens, or re-quotes, at these prices and this depth."""
        self.origin = prices if self.euclidean else np.log(prices + 1e-300)
        self.quote, self.liquidity = prices.copy(), liquidity
        self.ahead[:] = 0.0

    @compiled
    def run(
        self, costs: Floats, fees: Floats, bundles: Matrix, prices: Matrix, history: Matrix
    ) -> None:
        """Add the maker's trades to `totals`. If `history` has rows, each fills a column of it."""
        outcomes, totals = len(self.sold), self.named
        block = place = len(self.foreseen)
        for t in range(len(costs)):
            if place == block:
                self.foresee(bundles, t, min(block, len(costs) - t))
                place = 0
            bundle, sets = bundles[t], smallest(bundles[t])
            weight, first = 1 / (totals.trades + 1), totals.trades == 0
            at_quote = length = change = widest = variation = swing = size = 0.0
            echo = total = last_total = owed = 0.0
            bought, dominant = 0, self.dominant
            for i in range(outcomes):
                shares, before = bundle[i] - sets, self.last[i]
                at_quote += self.quote[i] * shares
                swing = max(swing, abs(prices[t, i] - self.quote[i]))
                length += shares * shares
                change += (shares - before) ** 2
                widest = max(widest, abs(shares - before))
                surprise = shares - self.mean[i]
                self.mean[i] += weight * surprise
                variation += surprise * (shares - self.mean[i])
                echo += shares * before
                total, last_total = total + shares, last_total + before
                bought += shares > 0
                dominant = i if shares > size else dominant
                size = max(size, shares)
                self.last[i] = shares
                self.sold[i] += bundle[i]
                owed += self.paid[i] * self.sold[i]
            copy(prices[t], self.quote)
            former = self.leader
            margin = self.follow_leader()
            totals.trades += 1
            totals.revenue += costs[t]
            totals.fees += fees[t]
            totals.at_quote += at_quote + sets
            totals.clairvoyant += self.foreseen[place]
            place += 1
            totals.volume += costs[t] - fees[t] - sets
            totals.shares += size
            totals.deviation_l2 += 0.0 if first else change
            totals.deviation_linf += 0.0 if first else widest * widest
            totals.variation += variation
            totals.path += math.sqrt(length) * math.sqrt(change)
            totals.echo += echo - total * last_total / outcomes
            totals.energy += length - total * total / outcomes
            totals.leader_changes += (former >= 0) & (self.leader != former)
            totals.dominant_changes += (self.dominant >= 0) & (dominant != self.dominant)
            totals.single += bought == 1
            totals.swings += swing > 0.99
            totals.payout, totals.leader = self.sold[max(self.leader, 0)], self.leader
            totals.owed = owed
            totals.least_margin = margin if first else min(margin, totals.least_margin)
            totals.margin, self.dominant = margin, dominant
            for k in range(len(history)):
                history[k, t] = self.totals[k]

    @compiled
    def follow_leader(self) -> float:
        """A leader stays until strictly overtaken. Returns its margin."""
        leader = max(self.leader, 0)
        for i in range(len(self.sold)):
            leader = i if self.sold[i] > self.sold[leader] else leader
        margin = math.inf
        for i in range(len(self.sold)):
            margin = min(margin, self.sold[leader] - self.sold[i] if i != leader else math.inf)
        if self.leader >= 0 or self.sold[leader] > smallest(self.sold):
            self.leader = leader
        return margin

    @compiled
    def foresee(self, bundles: Matrix, first: int, count: int) -> None:
        """Price some bundles as Be the Regularized Leader would, whose prices include each one.

        Exponentials are several times as fast by the block as one trade at a time.
        """
        outcomes, step = len(self.ahead), 1 / self.liquidity
        for k in range(count):
            dual = self.work[k * outcomes : (k + 1) * outcomes]
            for i in range(outcomes):
                self.ahead[i] += bundles[first + k, i]
                dual[i] = self.origin[i] + self.ahead[i] * step
            if self.euclidean:
                sparsemax(dual, dual)
            else:
                top = largest(dual)
                for i in range(outcomes):
                    dual[i] -= top
        if not self.euclidean:
            for i in range(count * outcomes):
                self.work[i] = exp(self.work[i])
        for k in range(count):
            cost = total = 0.0
            for i in range(outcomes):
                weight = self.work[np.uint64(k * outcomes + i)]  # Unsigned: no wraparound check.
                cost, total = cost + weight * bundles[first + k, i], total + weight
            self.foreseen[k] = cost / total
