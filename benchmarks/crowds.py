"""Random crowds, on which to judge a maker that was not fitted to them."""

import math
from functools import cache
from typing import Any

import numpy as np

from oddsmith.market import Lmsr, Maker
from oddsmith.scenarios import Scenario, change, sweep

HORIZON = 50.0


def crowds(seed: int, count: int) -> list[Scenario]:
    """Markets of 2 to 6 outcomes, with 10 to 300 informed traders whose cash is 1 to 10,000.

    Half of the truths are still and half drift. Half of the crowds also have noise traders.
    """
    return [_crowd(np.random.default_rng([seed, number])) for number in range(count)]


def error_of(crowd: Scenario, maker: Maker, replicates: int) -> float:
    study = sweep(change(crowd, {"maker": maker}), replicates=replicates, workers=1)
    return float(study.runs["mean_truth_distance"].to_numpy().mean())


def best_lmsr(crowd: Scenario, replicates: int) -> tuple[float, float]:
    """Its liquidity and its error. It is found downhill on a grid of factor 3, from a few traders' cash."""

    @cache
    def error(power: int) -> float:
        return error_of(crowd, Lmsr(liquidity=3.0**power), replicates)

    cash = crowd.traders[0].cash
    power = round(math.log(5 * getattr(cash, "median", cash), 3))
    while (best := min(range(max(power - 2, -6), power + 3), key=error)) != power:
        power = best
    return 3.0**power, error(power)


def _crowd(random: np.random.Generator) -> Scenario:
    def between(low: float, high: float) -> float:
        return math.exp(random.uniform(math.log(low), math.log(high)))

    cash, count, drifts = between(1, 10_000), round(between(10, 300)), random.random() < 0.5
    visits = between(1.5, 15)  # Of each trader.
    truth = {"kind": "drifting", "volatility": between(0.05, 0.3)} if drifts else {"kind": "drawn"}
    signals = between(2, 15) if drifts else random.choice([0, between(0.5, 5)])
    strategies: list[dict[str, Any]] = [
        {"kind": "kelly"},
        {"kind": "kelly", "fraction": random.uniform(0.2, 0.7)},
        {"kind": "cara", "tolerance": cash * between(0.2, 1)},
        {"kind": "risk-neutral"},
    ]
    spread = {"kind": "lognormal", "median": cash, "sigma": random.uniform(0.3, 1.2)}
    groups = [
        {
            "name": "informed",
            "count": count,
            "cash": spread if random.random() < 0.5 else cash,
            "belief": {
                "kind": "bayesian",
                "sample": round(between(2, 40)),
                "rate": float(signals) / HORIZON,
            },
            "schedule": {"kind": "poisson", "rate": visits / HORIZON},
            "strategy": strategies[random.choice(4, p=[0.35, 0.3, 0.25, 0.1])],
        }
    ]
    if random.random() < 0.5:
        size = {"size" if random.random() < 0.7 else "stake": cash * between(0.03, 0.5)}
        groups.append(
            {
                "name": "noise",
                "count": math.ceil(count * between(0.1, 1)),
                "cash": cash,
                "schedule": {"kind": "poisson", "rate": visits / HORIZON},
                "strategy": {"kind": "noise"} | size,
            }
        )
    world: dict[str, Any] = {"truth": truth, "polls": 50}
    if drifts and random.random() < 0.7:
        world["half_life"] = between(3, 20)
    if random.random() < 0.25:
        world["news"] = {"rate": between(2, 8) / HORIZON, "sample": round(between(10, 100))}
    return Scenario.from_dict(
        {
            "seed": int(random.integers(2**31)),
            "horizon": HORIZON,
            "market": {"outcomes": int(random.choice([2, 2, 3, 4, 5, 6]))},
            "world": world,
            "traders": groups,
        }
    )
