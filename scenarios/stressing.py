"""Searching for the flows that hurt a maker most: in the worst outcome, and in all at once."""

import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ..analysis.figures.accuracy import certain
from ..analysis.results.result import Result
from ..market import InputError, Maker, Securities
from ..market.native import Floats, Matrix
from .logs import Log
from .markets import Market
from .replaying import replay

MAX_NUMBERS = 2_000_000
STEPS = 2000
SIZE = 5.0
"""Left out, an order may be this many times the liquidity, which takes an even price to 99%."""


class Attack(NamedTuple):
    """A flow of pure purchases: `opening`, then `cycle` over and over, then `closing`."""

    name: str
    opening: Matrix
    cycle: Matrix
    closing: Matrix

    def flow(self, trades: int) -> Matrix:
        room = max(trades - len(self.opening) - len(self.closing), 0)
        middle = self.cycle[np.arange(room) % len(self.cycle)]
        return np.vstack([self.opening, middle, self.closing])[:trades]


class Found(NamedTuple):
    name: str
    flow: Matrix
    loss: float
    longer_losses: list[float]  # With two and four times the trades.
    keeps_growing: bool
    finished: bool


def stress(
    maker: Maker,
    market: Market | None = None,
    *,
    trades: int = 1000,
    max_size: float | None = None,
    seed: int = 1,
    seconds: float = 5.0,
) -> Result:
    """Replay the worst flow found of up to `trades` purchases of up to `max_size` shares.

    The summary's `sure_loss` is the most that a flow was found to take in every outcome at once,
    and the table `exploit` has that flow. It tries one-way buying, round trips, split orders and
    dust, then climbs from the best of them by random changes, for `seconds` at most. The losses
    that it finds are real; worse ones may exist.

    >>> found = stress(Maker.from_dict("lmsr"), trades=20, seconds=0).summary()
    >>> round(found["worst_case_loss"], 2), found["sure_loss"]  # Its bound is 100 ln 2.
    (69.31, 0.0)
    """
    market = market or Market()
    prior, size = (
        market.opening,
        min(SIZE * maker.nominal_liquidity(market.opening), 1e15) if max_size is None else max_size,
    )
    if not 1 <= trades * len(prior) <= MAX_NUMBERS:
        raise InputError(
            f"trades × outcomes must be from 1 to {MAX_NUMBERS:,}; trades is {trades:,}"
        )
    if not 0 < size <= 1e15:
        raise InputError(f"max_size must be above 0 and at most 1e15, not {size}")
    search = _Search(maker, market, trades, size, np.random.default_rng(seed))
    sure, worst = (search.run(pick, seconds / 2) for pick in (np.min, np.max))

    log = Log.of_bundles(list(market.names), worst.flow)
    result = replay(log, maker, prior=prior.tolist())
    del result.info["log"]
    bound = result.summary()["loss_bound"]
    is_gamed = sure.loss > search.noise(sure.flow)
    result.info |= {"kind": "stress", "limits": {"trades": trades, "max_size": size, "seed": seed}}
    result.info["findings"] = {
        "sure_loss": sure.loss if is_gamed else 0.0,
        "sure_attack": sure.name if is_gamed else None,
        "sure_keeps_growing": is_gamed and sure.keeps_growing and bound is None,
        "attack": worst.name,
        "longer_losses": worst.longer_losses,
        "keeps_growing": worst.keeps_growing
        and not (bound and worst.longer_losses[1] <= bound * 1.001),
        "cut_short": not (sure.finished and worst.finished),
    }
    if is_gamed:
        costs = maker.open(prior=prior).replay(sure.flow).costs
        result.tables["exploit"] = pl.DataFrame({"cost": costs, "bundle": sure.flow})
    if securities := market.traded:
        result.tables["securities"] = pl.DataFrame(
            {"security": securities.names, "payoffs": securities.payoffs.T}
        )
    return result


class _Search:
    def __init__(
        self, maker: Maker, market: Market, trades: int, size: float, random: np.random.Generator
    ) -> None:
        self.maker, self.prior, self.trades = maker, market.opening, trades
        self.size, self.random = size, random
        self.depth = maker.nominal_liquidity(self.prior)
        # A maker on a budget may open far thinner, where only smaller orders find its weak spots.
        self.thin = [maker.open(prior=self.prior).liquidity] if maker.is_budgeted else []
        traded = market.traded
        self.securities: Securities | None = traded if traded and not traded.is_complete else None
        if self.securities:
            self.securities.tradables()  # Refuses securities on which nothing can be bet.

    def losses(self, flow: Matrix) -> Matrix:
        """What the maker has lost after each trade, in each outcome."""
        costs = self.maker.open(prior=self.prior).replay(flow).costs
        return (flow - costs[:, None]).cumsum(axis=0)

    def noise(self, flow: Matrix) -> float:
        """No less is a loss: cost functions in Python are differenced, and add up their errors."""
        return 1e-9 * (self.depth + float(flow.max(axis=1).sum()))

    def run(self, pick: Callable[..., Floats], seconds: float) -> Found:
        """`pick` takes a loss from those in all outcomes: the least is sure, the most the worst."""

        def score(attack: Attack, length: int = self.trades) -> float:
            flow = attack.flow(length)
            return float(pick(self.losses(flow), axis=1).max())

        patterns = list(self.patterns())
        scores = np.array([*map(score, patterns)])
        near_the_top = scores >= scores.max() - 1e-6 * (abs(scores.max()) + self.depth)
        best = patterns[near_the_top.argmax()]  # The simplest come first.
        climbed, finished = self.climb(best, score, seconds)
        flow = climbed.flow(self.trades)
        path = pick(self.losses(flow), axis=1)
        loss, slack = float(path.max()), 1e-10 * (abs(path.max()) + self.depth)
        twice, four_times = (
            max(score(best, k * self.trades), score(climbed, k * self.trades), loss) for k in (2, 4)
        )
        # A loss that grows like ln T adds as much with each doubling; one that levels off adds less.
        growing = bool(four_times - twice > max(0.6 * (twice - loss), 1e4 * slack))
        last = int(np.argmax(path >= loss - slack))
        return Found(
            climbed.name,
            flow[: last + 1],
            float(path[last]),
            [twice, four_times],
            growing,
            finished,
        )

    def cheapest(self) -> tuple[str, Matrix]:
        """The least likely thing on offer, and a bundle that pays up to 1 for it."""
        if not self.securities:
            return "the least likely outcome", certain([self.prior.argmin()], len(self.prior))
        bets = np.vstack([self.securities.units, 1 - self.securities.units])
        return "the cheapest side of a security", bets[[(bets @ self.prior).argmin()]]

    def patterns(self) -> Iterator[Attack]:
        (what, buy), trades, size, depth = (
            self.cheapest(),
            self.trades,
            self.size,
            self.depth,
        )
        sell, nothing = 1 - buy, buy[:0]

        def repeated(trade: Matrix, times: int) -> Matrix:
            return trade.repeat(times, axis=0)

        yield Attack(f"buys {what} over and over", nothing, size * buy, nothing)
        for shares in sorted({min(size, most) for most in (size, depth, 5 * depth, *self.thin)}):
            up, down, dust, many = (
                shares * buy,
                shares * sell,
                1e-9 * shares * buy,
                f"{shares:,.6g}",
            )
            cycles = {f"buys {many} shares, sells them back, and repeats": [up, down]}
            for run in sorted({max(2, round(trades / 2 / 2.5**k)) for k in range(16)} | {2, 3}):
                name = f"buys {many} shares {run:,} times, sells them back likewise, and repeats"
                cycles[name] = [repeated(up, run), repeated(down, run)]
            for parts in (2, 4, 16):
                cycles |= {
                    f"buys {many} shares, sells them back in {parts} parts, and repeats": [
                        up,
                        repeated(down / parts, parts),
                    ],
                    f"buys {many} shares in {parts} parts, sells them back at once, and repeats": [
                        repeated(up / parts, parts),
                        down,
                    ],
                    f"buys {many} shares in every {parts} orders, and next to nothing in the rest": [
                        up,
                        repeated(dust, parts - 1),
                    ],
                    f"buys {many} shares and sells them back, with {parts - 1} tiny orders after each": [
                        up,
                        repeated(dust, parts - 1),
                        down,
                        repeated(dust, parts - 1),
                    ],
                }
            for name, cycle in cycles.items():
                yield Attack(name, nothing, np.vstack(cycle), nothing)
                finish = repeated(size * buy, min(math.ceil(5 * depth / size), trades // 2))
                yield Attack(f"{name}, then buys {what}", nothing, np.vstack(cycle), finish)
            for ageing in {trades // 20, trades // 2}:
                for name, cycle in (
                    ("keeps buying", up),
                    ("makes round trips", np.vstack([up, down])),
                ):
                    name = f"places {ageing:,} tiny orders to age the learner, then {name} with {many} shares"
                    yield Attack(name, repeated(dust, ageing), cycle, nothing)

    def climb(
        self, attack: Attack, score: Callable[[Attack], float], seconds: float
    ) -> tuple[Attack, bool]:
        """Keep each random change that adds to the loss. Also says whether time sufficed."""
        deadline, name = time.monotonic() + seconds, attack.name
        start = best = score(attack)
        for _ in range(STEPS):
            if time.monotonic() > deadline:
                return attack, False
            part = self.random.choice(["opening", "cycle", "cycle", "closing"])
            rival = attack._replace(**{part: self.mutate(getattr(attack, part), attack.cycle)})
            if len(rival.cycle) and (loss := score(rival)) > best + 1e-6 * (abs(best) + self.depth):
                varied = loss > start + 0.05 * abs(start)
                attack, best = (
                    rival._replace(name=f"{name}, with variations" if varied else name),
                    loss,
                )
        return attack, True

    def mutate(self, rows: Matrix, cycle: Matrix) -> Matrix:
        """Delete, insert, rescale or jiggle a stretch of trades."""
        random, size, outcomes = self.random, self.size, len(self.prior)
        at = int(random.integers(len(rows) + 1))
        span = int(2 ** random.uniform(0, 5) * random.random()) + 1
        stretch = rows[at : at + span]
        match random.integers(5):
            case 0:
                stretch = stretch[:0]
            case 1:
                new = size * (np.arange(outcomes) == random.integers(outcomes))
                stretch = np.vstack(
                    [np.tile(new * random.choice([1, random.random()]), (span, 1)), stretch]
                )
            case 2:
                stretch = np.vstack([cycle[:span], stretch])
            case 3:
                stretch = stretch * math.exp(random.normal(0, 0.5))
            case _:
                stretch = stretch + size * 10 ** random.uniform(-2, 0) * random.normal(
                    size=stretch.shape
                )
        return np.vstack([rows[:at], self.allowed(stretch), rows[at + span :]])[: self.trades]

    def allowed(self, bundles: Matrix) -> Matrix:
        """The nearest pure purchases that the securities can make, within the size."""
        if self.securities:
            bundles = bundles @ self.securities.directions.T @ self.securities.directions
        pure = bundles - bundles.min(axis=1, keepdims=True)
        return pure * (self.size / pure.max(axis=1, keepdims=True).clip(self.size))
