"""Fits the logs of known crowds, and checks what the fits predict at other depths.

python benchmarks/fitting.py [CROWD ...]    the trial, on the unseen crowds or those named
python benchmarks/fitting.py anonymous      the same on logs that do not say who traded
python benchmarks/fitting.py timings        a small log, a usual one, and ten times that
"""

import os
import sys
import time
from zlib import crc32

import numpy as np
import polars as pl

from oddsmith.scenarios import Scenario, change, fit, read_log, run, sweep

FIGURES = ("shares", "worst_case_loss")
FACTORS = (0.5, 4)


def part(kind, **keys):
    return {"kind": kind, **keys}


def group(name, count, cash, rate, strategy, belief=None):
    schedule = rate if isinstance(rate, dict) else part("poisson", rate=rate)
    table = {"name": name, "count": count, "cash": cash, "schedule": schedule, "strategy": strategy}
    return table | ({"belief": belief} if belief else {})


def crowd(*traders, liquidity=100.0, fee=0.0, outcomes=2, truth="drawn", **world):
    return Scenario.from_dict(
        {
            "horizon": 20.0,
            "carry": {"wealth": False, "beliefs": False},
            "market": {"outcomes": outcomes},
            "maker": {"liquidity": liquidity, "fee": fee},
            "world": {"truth": truth, "polls": 1, **world},
            "traders": traders,
        }
    )


def polled(sample, **keys):
    return part("bayesian", sample=sample, **keys)


def unequal(median, sigma=1.0):
    return part("lognormal", median=median, sigma=sigma)


def noise(count, rate, cash=200.0, **keys):
    return group("noise", count, cash, rate, part("noise", **keys))


# The method was worked out on these.
PRACTICE = {
    "half-kelly": crowd(
        group("staff", 40, 100.0, 0.3, part("kelly", fraction=0.5), polled(20)),
        noise(10, 0.3, 100.0, size=20.0),
    ),
    "cara": crowd(
        group("informed", 10, 200.0, 1.0, part("cara", tolerance=100.0), polled(30)),
        noise(40, 0.1, size=20.0),
    ),
    "poor": crowd(
        group("informed", 20, unequal(12.0, 0.6), 0.2, part("kelly"), polled(10)),
        noise(20, 0.1, size=6.0),
    ),
    "nudgers": crowd(
        group("nudgers", 30, 1000.0, 0.25, part("nudge", fraction=0.15), part("noisy-signal")),
        noise(15, 0.2, stake=5.0),
    ),
    "all-in": crowd(
        group("bold", 25, unequal(30.0), 0.25, part("risk-neutral"), polled(8, rate=0.2)),
        group("chasers", 10, 100.0, 0.3, part("momentum")),
        noise(20, 0.15, size=10.0),
    ),
    "news": crowd(
        group(
            "analysts", 10, 300.0, part("on-news", delay=0.3), part("kelly"), polled(15, rate=0.3)
        ),
        group(
            "public",
            60,
            unequal(25.0),
            part("rush", rate=0.08, window=2.0),
            part("kelly", fraction=0.5),
            polled(3, lag=1.0),
        ),
        liquidity=200.0,
        truth=part("drifting", volatility=0.2),
        news={"rate": 0.4, "sample": 80},
        half_life=4.0,
    ),
    "three-way": crowd(
        group("informed", 15, unequal(150.0), 0.4, part("kelly"), polled(25)),
        noise(30, 0.1, size=12.0),
        liquidity=60.0,
        outcomes=3,
    ),
    "fee": crowd(
        group(
            "informed",
            12,
            400.0,
            0.5,
            part("cara", tolerance=250.0),
            part("noisy-signal", noise=0.4),
        ),
        noise(25, 0.2, stake=8.0, fee_aversion=10.0),
        fee=0.02,
        liquidity=150.0,
    ),
    "one-visit": crowd(
        group("readers", 30, 60.0, part("once"), part("kelly"), part("price-reader", accuracy=0.6)),
        group("faders", 8, 200.0, 0.3, part("contrarian")),
        noise(15, part("once"), size=15.0),
        liquidity=80.0,
    ),
    "opinions": crowd(
        group(
            "fans",
            50,
            part("pareto", minimum=15.0),
            part("bursts", rate=0.05),
            part("kelly"),
            part("dirichlet", concentration=3.0, mean=[0.65, 0.35]),
        ),
        group("whales", 2, 2000.0, 0.3, part("risk-neutral"), part("noisy-signal", noise=0.2)),
        truth=[0.65, 0.35],
    ),
    "coin-bettors": crowd(
        group(
            "learners",
            25,
            80.0,
            part("periodic", period=2.5),
            part("kt-bettor"),
            part("anchored", base=polled(12, rate=0.1)),
        ),
        noise(10, 0.4, 40.0, size=8.0),
        liquidity=50.0,
    ),
}
# These were written after the method was fixed, and nothing was changed for them.
UNSEEN = {
    "four-way": crowd(
        group("informed", 20, 300.0, 0.3, part("cara", tolerance=unequal(40.0, 0.7)), polled(15)),
        noise(25, 0.15, stake=4.0),
        outcomes=4,
    ),
    "trend": crowd(
        group(
            "informed", 12, 150.0, 0.4, part("kelly", fraction=0.7), part("noisy-signal", noise=0.6)
        ),
        group("chasers", 15, 150.0, 0.25, part("momentum", strength=0.3)),
        noise(15, 0.2, size=12.0),
        truth=part("drifting", volatility=0.2),
        fee=0.01,
    ),
    "rich": crowd(
        group("sharps", 6, 5000.0, 0.3, part("risk-neutral"), polled(40)),
        noise(40, part("cyclic", rate=0.1, period=5.0), size=25.0),
        liquidity=250.0,
    ),
    "small-change": crowd(
        group("public", 90, unequal(8.0), part("once"), part("risk-neutral"), polled(5)),
        group("nudgers", 4, 500.0, 0.3, part("nudge", fraction=0.1), polled(20)),
        liquidity=120.0,
    ),
    "partisans": crowd(
        group(
            "fans",
            35,
            part("pareto", minimum=25.0),
            part("bursts", rate=0.06),
            part("kelly"),
            part(
                "biased",
                confidence=1.4,
                lean=part("normal", mean=0.2, sd=0.5),
                base=polled(10, rate=0.1),
            ),
        ),
        noise(20, 0.1, size=8.0),
        liquidity=75.0,
    ),
}
CROWDS = PRACTICE | UNSEEN


def log_of(scenario, markets=100, ids=True, seed=2):
    """A table such as a platform would export, and what happened in each market."""
    result = run(change(scenario, {"rounds": markets, "seed": seed}))
    names = [f"outcome_{k}" for k in range(len(scenario.market.names))]
    table = result.trades.select(
        "market",
        "time",
        *["trader"] * ids,
        *(pl.col("bundle").arr.get(k).alias(name) for k, name in enumerate(names)),
    )
    happened = {str(k): names[outcome] for k, outcome in enumerate(result.markets["outcome"])}
    return read_log(table, bundle=names, outcome=happened)


def at_other_depths(scenario, replicates=600):
    depths = [factor * scenario.maker.liquidity for factor in FACTORS]
    runs = sweep(scenario, {"maker.liquidity": depths}, replicates=replicates).runs
    return runs.group_by("cell").agg(pl.mean(*FIGURES)).sort("cell").select(FIGURES).to_numpy()


def timed_fit(scenario, log):
    """The fit, and its seconds: on the clock, and of all cores together."""
    began, used = time.perf_counter(), sum(os.times()[:4])
    fitted = fit(log, scenario.maker)
    return fitted, f"{time.perf_counter() - began:.0f} ({sum(os.times()[:4]) - used:.0f} of CPU)"


def trial(names, ids):
    print("| crowd | shares at ½ | loss at ½ | shares at 4× | loss at 4× | seconds |")
    print("|---|---|---|---|---|---|")
    errors = []
    for name in names:
        known = CROWDS[name]
        fitted, seconds = timed_fit(known, log_of(known, 100, ids, crc32(name.encode())))
        predicted = at_other_depths(change(fitted.scenario, {"world.polls": 1}))
        errors.append((predicted / at_other_depths(known) - 1).ravel())
        print("|", name, *(f"| {e:+.0%}" for e in errors[-1]), f"| {seconds} |", flush=True)
    print(f"\nMedian error {np.median(np.abs(errors)):.0%}, worst {np.abs(errors).max():.0%}")


def timings():
    usual = PRACTICE["half-kelly"]
    busy = change(usual, {"traders.staff.count": 400, "traders.noise.count": 100})
    for scenario, markets in ((usual, 5), (usual, 100), (usual, 1000), (busy, 100)):
        log = log_of(scenario, markets)
        print(f"{log}: {timed_fit(scenario, log)[1]}", flush=True)


if __name__ == "__main__":
    named = [word for word in sys.argv[1:] if word in CROWDS]
    timings() if "timings" in sys.argv else trial(named or UNSEEN, "anonymous" not in sys.argv)
