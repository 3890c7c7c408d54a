"""One pass over a tape, which keeps the running totals that every statistic is made from.

polars cannot express a running leader that keeps a tie, and its sums depend on how rows are
split up. Adding in order gives the same totals however a tape is paged. The figures themselves
are polars expressions of the totals (see `tally`).
"""

import math
from typing import Any

import numpy as np

from ..market.native import Floats, Matrix, Struct, compiled, inline
from ..market.simplex import copy, largest, smallest, sparsemax

SUMS = {
    "trades": "1",
    "revenue": "cash received, fees included",
    "fees": "the fee within that",
    "at_quote": "what the bundle would have cost at the quote, with no slippage",
    "clairvoyant": "the same at the prices of a leader who sees the bundle coming",
    "volume": "cash paid for the pure purchase",
    "shares": "the pure purchase's largest entry",
    "deviation_l2": "‖p_t − p_(t−1)‖₂² of the pure purchases",
    "deviation_linf": "the same in the maximum norm",
    "variation": "this trade's addition to Σ ‖p_t − mean‖₂²",
    "path": "‖p_t‖₂ ‖p_t − p_(t−1)‖₂",
    "echo": "<p_t, p_(t−1)>, each centred over the outcomes",
    "energy": "<p_t, p_t>, likewise",
    "leader_changes": "1 if the leader changed",
    "dominant_changes": "1 if this trade's most bought outcome differs from the last one's",
    "single": "1 if the trade bought one outcome only",
    "swings": "1 if a price moved by more than 0.99",
}
LEVELS = {
    "payout": "the most shares sold of any outcome",
    "owed": "the shares sold of the outcome that happened",
    "leader": "the outcome with most shares sold, or −1",
    "margin": "the leader's lead in shares",
    "least_margin": "the smallest that lead has been",
}
TOTALS = [*SUMS, *LEVELS]
NO_HISTORY = np.empty((0, 0))


class Scan(Struct):
    """The running state of one market. Feed it the tape's pages in order."""

    liquidity: float
    euclidean: bool
    outcome: int
    leader: int
    dominant: int
    origin: Floats  # The prior's dual point.
    quote: Floats
    sold: Floats
    last: Floats
    mean: Floats
    work: Floats
    totals: Floats

    def __init__(self, prior: Floats, liquidity: float, euclidean: bool, outcome: int) -> None:
        state = np.zeros((4, len(prior)))
        super().__init__(
            liquidity=liquidity,
            euclidean=euclidean,
            outcome=outcome,
            leader=-1,
            dominant=-1,
            origin=prior if euclidean else np.log(prior + 1e-300),
            quote=prior.copy(),
            totals=np.zeros(len(TOTALS)),
            **dict(zip(("sold", "last", "mean", "work"), state, strict=True)),
        )

    @compiled
    def run(
        self, costs: Floats, fees: Floats, bundles: Matrix, prices: Matrix, history: Matrix
    ) -> None:
        """Add these trades to `totals`. If `history` has rows, each trade fills a column of it."""
        outcomes, totals = len(self.sold), self.totals
        for t in range(len(costs)):
            bundle, sets = bundles[t], smallest(bundles[t])
            weight, first = 1 / (totals[0] + 1), totals[0] == 0
            at_quote = length = change = widest = variation = swing = size = 0.0
            echo = total = last_total = 0.0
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
                echo, total, last_total = (
                    echo + shares * before,
                    total + shares,
                    last_total + before,
                )
                bought += shares > 0
                dominant = i if shares > size else dominant
                size = max(size, shares)
                self.last[i] = shares
                self.sold[i] += bundle[i]
            copy(prices[t], self.quote)
            former = self.leader
            margin = self.follow_leader()
            sums = (
                1.0,
                costs[t],
                fees[t],
                at_quote + sets,
                self.clairvoyant_cost() + sets,
                costs[t] - sets,
                size,
                0.0 if first else change,
                0.0 if first else widest * widest,
                variation,
                math.sqrt(length) * math.sqrt(change),
                echo - total * last_total / outcomes,
                length - total * total / outcomes,
                1.0 * (former >= 0 and self.leader != former),
                1.0 * (self.dominant >= 0 and dominant != self.dominant),
                1.0 * (bought == 1),
                1.0 * (swing > 0.99),
            )
            levels = (
                self.sold[max(self.leader, 0)],
                self.sold[self.outcome] if self.outcome >= 0 else 0.0,
                float(self.leader),
                margin,
                margin if first else min(margin, totals[-1]),
            )
            self.dominant = dominant
            accumulate(totals, sums, levels)
            for k in range(len(history)):
                history[k, t] = totals[k]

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
    def clairvoyant_cost(self) -> float:
        """The latest purchase at the prices of Be the Regularized Leader, which include it."""
        work, step = self.work, 1 / self.liquidity
        for i in range(len(work)):
            work[i] = self.origin[i] + self.sold[i] * step
        if self.euclidean:
            sparsemax(work, work)
        top, cost, total = largest(work), 0.0, 0.0
        for i in range(len(work)):
            weight = work[i] if self.euclidean else math.exp(work[i] - top)
            cost, total = cost + weight * self.last[i], total + weight
        return cost / total


@inline
def accumulate(totals: Floats, sums: Any, levels: Any) -> None:
    for k, term in enumerate(sums):
        totals[k] += term
    for k, level in enumerate(levels):
        totals[len(sums) + k] = level
