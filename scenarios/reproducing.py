"""The experiments of both papers."""

import math
from typing import Any

import numpy as np
import polars as pl

from ..agents import Alternating, StrongLeaders
from ..analysis import Reproduction
from ..market import KT, Cocob, MirrorDescent, Tracking
from ..market.parts import InputError
from ..market.yardsticks import best_fixed_fraction

BINARY_COINS = (0.5, 0.6, 0.75, 0.9)
UNIFORM_COINS = (-1.0, -0.8, 0.0, 0.6)
FLIPS = 10_000


def reproduce(seed: int = 1, runs: int = 200) -> Reproduction:
    """Tables 1 and 2 of "negative regrets", and Figure 2 of "one coin", over `runs` sequences.

    >>> table = reproduce(runs=2).table("table2")
    >>> gap = table["papers_measure"] - table["minus_regret"]
    >>> [round(shares) for shares in gap]  # The best outcome gets 50, 50 and 60; the paper takes 50.
    [0, 0, 10]
    """
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    random = np.random.default_rng(seed)
    tables = {"table1": _table1(random), "table2": _table2(), "figure2": _figure2(random, runs)}
    return Reproduction({"kind": "reproduce", "seed": seed}, tables)


def _table1(random: np.random.Generator) -> pl.DataFrame:
    rows = []
    for sequence in range(1, 101):
        flow = StrongLeaders(trades=1000, period=int(random.integers(8, 21)))
        losses = -flow.bundles(2, random)
        learners = {
            "entropy": MirrorDescent(rate="adaptive"),
            "euclidean": MirrorDescent(rate="adaptive", geometry="euclidean"),
            "no_optimism": MirrorDescent(rate="adaptive", optimism=0),
        }
        profits = {name: -learner.regret(losses) for name, learner in learners.items()}
        rows.append({"sequence": sequence, "period": flow.period} | profits)
    return pl.DataFrame(rows)


def _table2() -> pl.DataFrame:
    rows = []
    for periods in (2, 4, 5):
        flow, changes = Alternating(trades=100, periods=periods).bundles(), periods - 1
        learner = MirrorDescent(step=1 / math.sqrt(changes), share="1/t")
        reward = float(np.vdot(learner.plays(-flow)[:-1], flow))
        desk = Tracking(liquidity=math.sqrt(changes)).open(2)
        desk.replay(flow)
        rows.append(
            {
                "periods": periods,
                "papers_measure": reward - 50,
                "minus_regret": -learner.regret(-flow),
                "sure_cash": -desk.worst_case_loss,
            }
        )
    return pl.DataFrame(rows)


def _figure2(random: np.random.Generator, runs: int) -> pl.DataFrame:
    """ln(wealth / the best fixed fraction's) for each bettor, as the flips go by."""
    shape = (runs, FLIPS)
    rows: list[dict[str, Any]] = []
    for binary, settings in ((True, BINARY_COINS), (False, UNIFORM_COINS)):
        for setting in settings:
            if binary:
                name, coins = (
                    f"±1, P(+1) = {setting}",
                    np.where(random.random(shape) < setting, 1.0, -1),
                )
            else:
                name, coins = f"uniform on [{setting:g}, 1]", random.uniform(setting, 1, shape)
            flips = np.array([10, 30, 100, 300, 1000, 3000, 6000, FLIPS])
            best = np.array([[best_fixed_fraction(c[:n]).log_growth for n in flips] for c in coins])
            kt, cocob = (
                np.array([bettor.bets(c).log_wealth[flips] for c in coins]) - best
                for bettor in (KT(), Cocob())
            )
            rows += [
                {
                    "coin": name,
                    "binary": binary,
                    "flips": int(n),
                    "kt": kt[:, k].mean(),
                    "cocob": cocob[:, k].mean(),
                    "standard_error": (cocob - kt)[:, k].std(ddof=1) / math.sqrt(runs),
                    "kt_best_run": kt[:, k].max(),
                }
                for k, n in enumerate(flips)
            ]
    return pl.DataFrame(rows)
