"""One of Newton's steps: the best trade in a model that is straight but for its kinks."""

import math

import numpy as np

from ...market.ledger import complete_sets
from ...market.makers.curve import CHEAPEST, Curve, Margins
from ...market.native import Floats, Struct, compiled, expm1, inline, log, summing, virtual
from ...market.roots import Root
from ...market.simplex import copy, fill, largest, smallest

MOST_SHIFTS = 10
REACH = 30.0
"""One step changes k by this factor at most."""


class Step(Struct):
    """The model at the gains g. Shares cost what `margins` say, and are worth their `values`.

    Value less price falls by `curvatures` with each share. Holdings, held + g, must stay above
    `floor` and within `limit` of each other.
    """

    number: int  # How many steps came before.
    stalls: int  # How many of the latest could hardly be followed at all.
    margins: Margins
    held: Floats
    floor: float
    limit: float
    gains: Floats
    pivot: float  # The gain of an outcome that is neither bought nor sold.
    overspent: float  # What the bundle g costs.
    curvatures: Floats
    prices: Floats  # The curve's own.
    depths: Floats  # Each price over its true slope. The slopes in `margins` become chords.

    proposal: Floats
    next_pivot: float
    shift: float  # The curve itself moves by the change in the gains, less this.
    scale: float  # The factor on the values at which the proposal costs nothing.

    def __init__(self, outcomes: int) -> None:
        super().__init__(margins=Margins(outcomes))
        self.held, self.gains, self.curvatures, self.prices, self.depths, self.proposal = np.zeros(
            (6, outcomes)
        )

    @virtual
    def solve(self, market: Curve) -> None:
        """Set `proposal`, `next_pivot` and `scale`."""

    @virtual
    def shorten(self, kept: float, market: Curve) -> None:
        """Propose about this share of the move instead. The pending order has disappointed."""

    @compiled
    def pull_back(self, kept: float) -> None:
        self.next_pivot = self.pivot + kept * (self.next_pivot - self.pivot)
        for i in range(len(self.gains)):
            self.proposal[i] = self.gains[i] + kept * (self.proposal[i] - self.gains[i])

    @compiled
    def spare(self) -> float:
        """How far the proposal stays above the floor."""
        return complete_sets(self.held, self.proposal) - self.floor

    @compiled
    @summing
    def energy(self) -> float:
        """The square of the step's length, in cash: about twice the utility that it gains."""
        total = 0.0
        for i in range(len(self.gains)):
            total += self.curvatures[i] * (self.proposal[i] - self.gains[i]) ** 2
        return total

    @compiled
    @summing
    def margin(self) -> float:
        """What is left unspent, or rounding would make the ledger refuse."""
        turnover = 0.0
        for i in range(len(self.gains)):
            turnover += abs(self.margins.asks[i] * self.gains[i])
        return 1e-11 * turnover - 1e-15 * min(smallest(self.gains), 0.0)

    @compiled
    def find_marginal_prices(self, prices: Floats) -> None:
        """Each outcome's price on the side of any kink where its value lies, or else that value."""
        margins, gains = self.margins, self.gains
        for i in range(len(gains)):
            prices[i] = self.held[i] + gains[i]
        low, high, top, bottom = smallest(prices), largest(prices), largest(gains), smallest(gains)
        near, pivot = 1e-10 * (top - bottom), self.pivot
        low, high = (low, high) if high - low >= self.limit - near else (self.floor, math.inf)
        on_top, on_bottom = margins.top, margins.bottom
        for i in range(len(gains)):
            gain, ask, spread, held = gains[i], margins.asks[i], margins.spreads[i], prices[i]
            buying = ask - spread * (gain < pivot - near) + on_top * (gain >= top - near)
            selling = ask - spread * (gain <= pivot + near) - on_bottom * (gain <= bottom + near)
            buying = math.inf if held >= high - near else buying
            selling = 0.0 if held <= low + near else selling
            prices[i] = max(min(max(margins.values[i], selling), buying), CHEAPEST)


class SeparateStep(Step):
    """When any bundle can be bought, outcomes are linked only by a few numbers, each a root.

    They are the curve's shift, the scale, the least holding and the places of the three kinks.
    So the time is linear in the outcomes.
    """

    shifting: Root
    scaling: Root
    lowering: Root
    gives: Floats  # 1/curvature.
    purchases: Floats  # Where each gain would go at the asking price, without kinks or bounds.
    sales: Floats  # The same at the selling price.
    firsts: Floats  # These three are the terms of `find_level`.
    lasts: Floats
    starts: Floats
    spreads: float  # Their sum.
    curving: float  # `cost_of_curving` for the proposal.
    sets_fee_apart: bool  # Pools are modelled without the fee. That is faster, but may not ascend.
    weight: float  # On the fee. The model lets the pools' prices scale with k, so the fee must too.
    widths: Floats  # The spreads, weighted.
    befores: Floats
    afters: Floats
    low: float  # The least holding that is allowed.
    kinks: Floats  # Where the bottom, the pivot and the top last were.

    def __init__(self, outcomes: int) -> None:
        super().__init__(outcomes)
        self.shifting, self.scaling, self.lowering = Root(), Root(), Root()
        self.gives, self.purchases, self.sales = np.zeros((3, outcomes))
        self.firsts, self.lasts, self.starts, self.befores, self.afters = np.zeros((5, outcomes))
        self.kinks, self.widths = np.zeros(3), np.zeros(outcomes)

    @compiled
    def solve(self, market: Curve) -> None:
        margins, root, total, spreads = self.margins, self.shifting, 0.0, 0.0
        self.sets_fee_apart = margins.bend > 0 and market.charges and self.stalls == 0
        if self.number == 0:
            fill(self.kinks, 0.0)
            self.low = min(largest(self.held) - self.limit, 0.0) / 2
        for i in range(len(self.gains)):
            self.gives[i] = 1 / self.curvatures[i]
        for i in range(len(self.gains)):
            total, spreads = total + margins.slopes[i], spreads + margins.spreads[i]
        self.scale, self.spreads = 1.0, spreads
        root.start(-self.overspent, -math.inf, math.inf)
        while True:
            self.shift = root.x
            self.balance(root.x, market)
            if not (margins.shifts or self.sets_fee_apart) or root.trials >= MOST_SHIFTS:
                break
            excess = self.misplacement(total)
            if not root.moves(excess, 0.05 * math.sqrt(self.rise() / total) + 1e-12 / total, 1.0):
                break

    @compiled
    def shorten(self, kept: float, market: Curve) -> None:
        """A straight way back would underspend, which drains small pools. So their model stiffens."""
        if self.margins.bend <= 0 or kept == 0:
            self.pull_back(kept)
            return
        for i in range(len(self.gains)):
            self.curvatures[i] /= kept
            self.margins.slopes[i] /= kept
        self.solve(market)

    @compiled
    @summing
    def misplacement(self, total: float) -> float:
        """How far `shift` is above where the curve has it.

        Straight prices must still add up to 1. Pools must keep their product, and get no fee.
        """
        weights, excess = self.margins.slopes if self.margins.shifts else self.prices, 0.0
        for i in range(len(self.gains)):
            excess += weights[i] * (self.shift - (self.proposal[i] - self.gains[i]))
        return excess / total if self.margins.shifts else excess - self.curving

    @compiled
    @summing
    def rise(self) -> float:
        """The curve's part of the `energy`."""
        total = 0.0
        for i in range(len(self.gains)):
            total += self.margins.slopes[i] * (self.proposal[i] - self.gains[i] - self.shift) ** 2
        return total

    @compiled
    @summing
    def balance(self, shift: float, market: Curve) -> None:
        """Find the scale at which the proposal costs nothing. Prices rise from g + shift."""
        margins, root, margin, floor = self.margins, self.scaling, self.margin(), self.floor
        enough = margin / 4 + 1e-16 * (largest(self.held) + min(-floor, market.liquidity))
        allowed = margins.cost(self.gains, self.pivot) - self.overspent - margin
        worth, follows = 0.0, 0.0  # The part of a change in k that the pools' prices take up.
        for i in range(len(self.gains) if self.sets_fee_apart else 0):
            follows += self.prices[i] * margins.slopes[i] * self.gives[i]
            worth += margins.values[i]
        if complete_sets(self.held, self.gains) - floor <= 100 * margin:
            worth = 1.0
        root.start(self.scale, 1 / REACH, REACH)
        while True:
            self.weight = 1 + (root.x * worth - 1) * follows
            self.aim(root.x, shift)
            self.keep_within_limit()
            curving, slope, length = self.cost_of_curving(shift), 1e-300, 0.0
            for i in range(len(self.gains)):
                move = self.proposal[i] - self.gains[i] - shift
                price = max(margins.asks[i] + margins.slopes[i] * move, 0.0)
                response = margins.values[i] * price * self.gives[i]
                slope += response if self.proposal[i] > floor - self.held[i] else 0.0
                length += min(price, self.prices[i]) * abs(move)
            excess = margins.cost(self.proposal, self.next_pivot) + curving - allowed
            # With cash to spare in every outcome, a small excess is simply paid.
            slack = curving + (length if abs(excess) < self.spare() / 8 else 0.0)
            if not root.moves(excess, 1e-2 * slack + enough, slope):
                break
        self.scale, self.curving = root.x, curving

    @compiled
    @summing
    def cost_of_curving(self, shift: float) -> float:
        """What the proposal costs beyond the first order."""
        bend, total = self.margins.bend, 0.0
        for i in range(len(self.gains)):
            move = self.proposal[i] - self.gains[i] - shift
            total += max(self.prices[i], CHEAPEST) * move * mean_rise(move / self.depths[i], bend)
        return total

    @compiled
    def aim(self, scale: float, shift: float) -> None:
        margins, weight = self.margins, self.weight
        for i in range(len(self.gains)):
            self.starts[i] = margins.asks[i] + (weight - 1) * (margins.asks[i] - self.prices[i])
            self.widths[i] = weight * margins.spreads[i]
        for i in range(len(self.gains)):
            excess = scale * margins.values[i] - self.starts[i] + margins.slopes[i] * shift
            self.purchases[i] = self.gains[i] + excess * self.gives[i]
        for i in range(len(self.gains)):
            self.sales[i] = self.purchases[i] + self.widths[i] * self.gives[i]

    @compiled
    def keep_within_limit(self) -> None:
        """The range of holdings settles where the pulls on its two ends cancel."""
        margins, root = self.margins, self.lowering
        has_limit = self.limit < math.inf
        highest = self.floor
        for i in range(len(self.gains) if has_limit else 0):
            highest = max(highest, self.held[i] + max(self.sales[i], self.gains[i]))
        root.start(self.low, self.floor, highest)
        while True:
            self.low = root.x
            self.propose()
            if not has_limit:
                break
            excess = self.weight * (margins.top - margins.bottom - margins.rebate)
            slope = size = 0.0
            for i in range(len(self.gains)):
                gain, is_free = self.proposal[i], self.proposal[i] == self.sales[i]
                pull = self.curvatures[i] * (gain - self.purchases[i])
                pull = self.widths[i] if is_free else pull
                excess, size = excess + pull, size + abs(pull)
                slope += self.curvatures[i] * (not is_free and gain != self.purchases[i])
            if not root.moves(excess, 1e-11 * size, slope + 1e-300):
                break

    @compiled
    def propose(self) -> None:
        """Each gain goes as near its aim as the kinks and the bounds allow."""
        margins, kinks, count = self.margins, self.kinks, len(self.gains)
        spreads, pull, stiffness, low, limit = self.spreads, 0.0, 0.0, self.low, self.limit
        bottom, pivot, top = -math.inf, -math.inf, math.inf
        if margins.bottom > 0:
            bottom = pivot = kinks[0] = self.find_end(1.0, self.sales, margins.bottom, kinks[0])
        if margins.top > 0:
            top = kinks[2] = self.find_end(-1.0, self.purchases, margins.top, kinks[2])
        if spreads > 0:
            pivot = kinks[1] = self.find_pivot(min(margins.rebate, spreads * (1 - 1e-12)))
            if not bottom <= pivot <= top:  # Nothing is sold, or nothing bought: two kinks are one.
                is_purchase = pivot < bottom
                pivot = self.find_end(
                    1.0 if is_purchase else -1.0,
                    self.purchases if is_purchase else self.sales,
                    margins.rebate + margins.bottom
                    if is_purchase
                    else spreads - margins.rebate + margins.top,
                    pivot,
                )
                bottom, top = (pivot, top) if is_purchase else (bottom, pivot)
        if top <= bottom:  # All have met, so nothing is worth its fee.
            for i in range(count):
                pull += self.curvatures[i] * self.purchases[i]
                stiffness += self.curvatures[i]
            pivot = (
                pull + self.weight * (margins.rebate + margins.bottom - margins.top)
            ) / stiffness
            pivot = min(max(pivot, self.low), self.low + self.limit - largest(self.held))
            bottom = top = pivot
        for i in range(count):
            gain = min(max(pivot, self.purchases[i]), self.sales[i])
            self.proposal[i] = bounded(min(max(gain, bottom), top), low - self.held[i], limit)
        self.next_pivot = pivot if spreads > 0 else smallest(self.proposal)

    @compiled
    def find_pivot(self, rebate: float) -> float:
        """The L at which Σ clip(curvature_i (L − purchase_i), 0, spread_i) reaches the rebate."""
        low, limit = self.low, self.limit
        copy(self.purchases, self.starts)
        for i in range(len(self.gains)):
            self.firsts[i] = bounded(self.purchases[i], low - self.held[i], limit)
            self.lasts[i] = bounded(self.sales[i], low - self.held[i], limit)
        return self.find_level(max(rebate, 1e-300), self.kinks[1])

    @compiled
    def find_end(self, sign: float, aims: Floats, charge: float, guess: float) -> float:
        """The least gain B, at which Σ curvature_i (B − aim_i)⁺ is `charge`, or its mirror image."""
        low, limit = self.low, self.limit
        fill(self.lasts, math.inf)
        for i in range(len(self.gains)):
            self.starts[i] = sign * aims[i]
            self.firsts[i] = sign * bounded(aims[i], low - self.held[i], limit)
        furthest = low - largest(self.held) + limit if sign > 0 else smallest(self.held) - low
        return sign * min(self.find_level(charge, sign * guess), furthest)

    @compiled
    @summing
    def find_level(self, total: float, level: float) -> float:
        """Where the outcomes' pulls add up to `total`.

        One pulls by 0 below its `first`, its spread from its `last`, and curvature × (level − start)
        between. So each trial either holds the answer in its straight piece, or rules the piece out.
        """
        low, high = -math.inf, math.inf
        for _ in range(200):
            excess, slope = -self.weight * total, 0.0
            for i in range(len(self.gains)):
                first, last, spread = self.firsts[i], self.lasts[i], self.widths[i]
                pull = self.curvatures[i] * (level - self.starts[i])
                excess += spread if level >= last else pull if level >= first else 0.0
                slope += self.curvatures[i] * ((level >= first) & (level < last))
            for i in range(len(self.gains)):
                first, last = self.firsts[i], self.lasts[i]
                self.befores[i] = last if level >= last else first if level >= first else low
                self.afters[i] = high if level >= last else last if level >= first else first
            start, end = max(largest(self.befores), low), min(smallest(self.afters), high)
            root = level - excess / slope if excess else level
            if start <= root <= end and abs(root) < math.inf:
                if abs(level) <= 1e3 * abs(root) + 1e-100:  # Or the difference has lost digits.
                    return root
                level, low, high = root, start, end
                continue
            low, high = (low, start) if excess > 0 else (end, high)
            if low >= high:
                return low
            if low < root < high:
                level = root
            elif high - low < math.inf and (low + high) / 2 < high:
                level = (low + high) / 2
            else:
                level = low if low > -math.inf else high - 1e-9 * abs(high) - 1e-100
        return level


@inline
def bounded(gain: float, least: float, limit: float) -> float:
    return min(max(gain, least), least + limit)


@inline
def mean_rise(move: float, bend: int) -> float:
    """By what share the mean price is above the first, over a move of so many depths."""
    if bend < 0:
        return move / 2 if move > -1 else -1 - 0.5 / move
    if bend > 0:  # The last of a pool is all but unaffordable.
        cost = -log(max(1 - move, 1e-3)) + max(move - 0.999, 0.0) * 1e3
    else:
        cost = expm1(min(max(move, -700.0), 300.0))
    return cost / move - 1 if abs(move) > 1e-4 else move / 2
