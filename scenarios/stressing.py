"""Searching for the flow that hurts a maker most."""

import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..analysis.result import Result
from ..market import InputError, Maker
from ..market.native import Floats, Matrix
from .logs import Log
from .replaying import replay
from .scenario import Market

MAX_NUMBERS = 2_000_000
STEPS = 3000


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


def stress(
    maker: Maker,
    market: Market | None = None,
    *,
    trades: int = 1000,
    max_size: float = 1.0,
    seed: int = 1,
    seconds: float = 5.0,
) -> Result:
    """Replay the worst flow found of up to `trades` purchases of up to `max_size` shares.

    It tries one-way buying, round trips, split orders and dust, then climbs from the best of
    them by random changes, for `seconds` at most. The loss that it finds is real; a worse one
    may exist.
    """
    market = market or Market()
    prior = market.opening
    if not 1 <= trades * len(prior) <= MAX_NUMBERS:
        raise InputError(
            f"trades × outcomes must be from 1 to {MAX_NUMBERS:,}; trades is {trades:,}"
        )
    if not 0 < max_size <= 1e15:
        raise InputError(f"max_size must be above 0 and at most 1e15, not {max_size}")

    def losses(flow: Matrix) -> Floats:
        costs = maker.open(prior=prior.tolist()).replay(flow).costs
        return flow.cumsum(axis=0).max(axis=1) - costs.cumsum()

    def score(attack: Attack, length: int = trades) -> float:
        return float(losses(attack.flow(length)).max())

    best = max(_patterns(prior, trades, max_size, maker.liquidity), key=score)
    climbed, finished = _climb(best, score, trades, max_size, np.random.default_rng(seed), seconds)
    path = losses(climbed.flow(trades))
    noise = 1e-10 * (abs(path.max()) + maker.liquidity)
    flow = climbed.flow(trades)[: 1 + int(np.argmax(path >= path.max() - noise))]
    twice, four_times = (
        max(score(best, k * trades), score(climbed, k * trades), path.max()) for k in (2, 4)
    )
    # A loss that grows like ln T adds as much with each doubling; one that levels off adds less.
    growing = four_times - twice > max(0.6 * (twice - path.max()), 1e4 * noise)

    result = replay(Log.of_bundles(list(market.names), flow), maker, prior=prior.tolist())
    del result.info["log"]
    bound = result.summary()["loss_bound"]
    result.info |= {
        "kind": "stress",
        "limits": {"trades": trades, "max_size": max_size, "seed": seed},
    }
    result.info["findings"] = {
        "attack": climbed.name,
        "longer_losses": [float(twice), float(four_times)],
        "keeps_growing": bool(growing and (bound is None or four_times > bound + 1e4 * noise)),
        "cut_short": not finished,
    }
    return result


def _patterns(prior: Floats, trades: int, size: float, depth: float) -> Iterator[Attack]:
    buy = np.zeros((1, len(prior)))
    buy[0, prior.argmin()] = 1
    sell, nothing = 1 - buy, buy[:0]

    def repeated(trade: Matrix, times: int) -> Matrix:
        return trade.repeat(times, axis=0)

    yield Attack("buying the least likely outcome", nothing, size * buy, nothing)
    for shares in sorted({size, min(size, depth), min(size, 5 * depth)}):
        up, down, dust = shares * buy, shares * sell, 1e-9 * shares * buy
        cycles = {}
        for run in sorted({max(1, round(trades / 2 / 2.5**k)) for k in range(16)} | {1, 2, 3}):
            cycles[f"round trips of {run} each way"] = [repeated(up, run), repeated(down, run)]
        for parts in (2, 4, 16):
            cycles[f"orders that are sold back in {parts} parts"] = [
                up,
                repeated(down / parts, parts),
            ]
            cycles[f"orders with {parts - 1} of dust after each"] = [up, repeated(dust, parts - 1)]
        cycles["round trips with dust between"] = [up, dust, down, dust]
        for name, cycle in cycles.items():
            for finish in {0, min(math.ceil(5 * depth / size), trades // 2)}:
                yield Attack(name, nothing, np.vstack(cycle), repeated(size * buy, finish))
        for ageing in {trades // 20, trades // 2}:
            for name, cycle in (("buying", up), ("round trips", np.vstack([up, down]))):
                yield Attack(
                    f"dust to age the learner, then {name}", repeated(dust, ageing), cycle, nothing
                )


def _climb(
    attack: Attack,
    score: Callable[[Attack], float],
    trades: int,
    size: float,
    random: np.random.Generator,
    seconds: float,
) -> tuple[Attack, bool]:
    """Keep each random change that adds to the loss. Also says whether time sufficed."""
    deadline, name = time.monotonic() + seconds, attack.name
    start = best = score(attack)
    for _ in range(STEPS):
        if time.monotonic() > deadline:
            return attack, False
        part = random.choice(["opening", "cycle", "cycle", "closing"])
        changed = _mutate(getattr(attack, part), attack.cycle, size, random)[:trades]
        rival = attack._replace(**{part: changed})
        if len(rival.cycle) and (loss := score(rival)) > best + 1e-9 * abs(best):
            refined = loss > start + 1e-3 * abs(start)
            attack, best = rival._replace(name=name + ", refined by search" * refined), loss
    return attack, True


def _mutate(rows: Matrix, cycle: Matrix, size: float, random: np.random.Generator) -> Matrix:
    """Delete, insert, rescale or jiggle a stretch of trades."""
    at, span = (
        int(random.integers(len(rows) + 1)),
        int(2 ** random.uniform(0, 5) * random.random()) + 1,
    )
    stretch, outcomes = rows[at : at + span], rows.shape[1]
    match random.integers(5):
        case 0:
            stretch = stretch[:0]
        case 1:
            new = (
                size
                * (np.arange(outcomes) == random.integers(outcomes))
                * random.choice([1, random.random()])
            )
            stretch = np.vstack([np.tile(new, (span, 1)), stretch])
        case 2:
            stretch = np.vstack([cycle[:span], stretch])
        case 3:
            stretch = stretch * math.exp(random.normal(0, 0.5))
        case _:
            stretch = stretch + size * 10 ** random.uniform(-2, 0) * random.normal(
                size=stretch.shape
            )
    pure = np.minimum(stretch - stretch.min(axis=1, keepdims=True), size)
    return np.vstack([rows[:at], pure, rows[at + span :]])
