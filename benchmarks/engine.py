"""The engine beside its peers, and with traders written in Python."""

import sys
from functools import partial

from measure import HERE, Row, command, medians, timed

from oddsmith.scenarios import change, load, run


def rate(name, *size):
    script = HERE / "peers" / f"{name}_crowd.py"
    return lambda: [*map(int, command(sys.executable, script, *size).split())]


def rows():
    for outcomes, traders in [(2, 1000), (16, 1000), (2, 100_000), (16, 100_000)]:
        rates = (
            rate(name, outcomes, traders, 2_000_000) for name in ("oddsmith", "cimba", "numba")
        )
        for which, (ours, cimba, numba) in zip(
            ("first run", "repeated"), medians(*rates, rounds=7).T, strict=True
        ):
            yield Row(
                f"{outcomes} outcomes, {traders:,} traders, {which}",
                f"{ours / 1e6:.1f}M trades/s: {ours / cimba:.1f}× cimba, {ours / numba:.1f}× numba",
            )
    for outcomes in (2, 16):
        rates = (rate(name, outcomes, 1000, 200_000) for name in ("scripted", "simpy"))
        ours, simpy = medians(*rates)[:, 0]
        what = f"Python traders, {outcomes} outcomes"
        yield Row(what, f"{ours / simpy:.2f}× plain SimPy")
    yield one_python_trader()
    yield mixed_crowd()


def one_python_trader():
    from oddsmith_crowd import crowd
    from scripted_crowd import scripted

    base = crowd(2, 99, 2_000_000)
    joined = change(base, {"traders": [*base.traders, scripted(1)]})
    without, within = medians(*(timed(partial(run, each)) for each in (base, joined)), rounds=5)
    cost = within / without
    return Row("A Python trader with 1% of the wake-ups", f"{cost:.1f}× the time")


def mixed_crowd():
    mixed = load(
        "election",
        {
            "maker.liquidity": 4000,
            "traders.analysts.latency": 0.001,
            "traders.public.count": 3000,
            "traders.public.latency": 0.01,
            "traders.public.network": {"kind": "watts_strogatz", "k": 6, "p": 0.1},
            "traders.public.belief": {"kind": "social", "base": "bayesian", "period": 7},
            "traders.public.schedule.rate": 1,
        },
    )
    engines = (change(mixed, {"engine": engine}) for engine in ("compiled", "simpy"))
    compiled, simpy = medians(*(timed(partial(run, each)) for each in engines), rounds=7)
    gain = simpy / compiled
    return Row("Kelly traders, news, latency, a network", f"{gain:.0f}× `simpy` engine")
