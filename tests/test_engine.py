"""The clock, the ledger and the two speeds."""

import gc
import math
import random
import tracemalloc
import weakref

import numpy as np
import polars as pl
import pytest
from helpers import both_speeds, crowd, scenario
from pytest import approx

from oddsmith.agents import (
    Fixed,
    Kelly,
    Noise,
    Nudge,
    Periodic,
    Poisson,
    TraderError,
    Traders,
    Uniform,
    World,
)
from oddsmith.analysis.results.recorder import Recorder
from oddsmith.market import Lmsr, Optimistic, Tracking
from oddsmith.scenarios import Market, run
from oddsmith.scenarios.rounds import Rounds
from oddsmith.scenarios.stage import Stage


def dip_buyer(env, me):
    while True:
        if me.prices[0] < 0.5:
            me.buy(0, me.random.uniform(1, 5))
        yield env.timeout(1)


def scripted(process, cash=1000.0, **changes):
    return run(scenario(Traders(name="mine", process=process, cash=cash), **changes))


@pytest.mark.parametrize("maker", [Lmsr(), Tracking(optimism=0.3)])
@pytest.mark.parametrize("mixed", [False, True])
def test_both_speeds_give_the_same_trades(maker, mixed):
    groups = [
        crowd(count=150, schedule=Poisson(rate=Uniform(low=0.5, high=4))),
        crowd(name="clock", schedule=Periodic(offset=0), strategy=Kelly(), cash=20),
        crowd(name="noise", schedule=Periodic(period=0.5), strategy=Noise(), cash=30),
        *[Traders(name="mine", count=3, process=dip_buyer)] * mixed,
    ]
    result = both_speeds(scenario(*groups, maker=maker))
    assert result.trades["time"].is_sorted()
    assert result.traders.group_by("group").agg(pl.sum("trades"))["trades"].min() > 0


def test_a_burst_that_overflows_the_calendar_stays_in_order():
    burst = crowd(name="burst", count=40, schedule=Poisson(rate=1e6, enter=7, leave=7.0005))
    trades = both_speeds(scenario(crowd(), burst)).trades
    assert trades["time"].is_sorted()
    assert trades["trader"].ge(20).sum() == approx(20_000, abs=4 * 20_000**0.5)


def test_at_one_instant_built_in_traders_go_by_number_and_then_scripted_ones():
    def steady(env, me):
        while True:
            me.buy(0, 1)
            yield env.timeout(1)

    ticking = crowd(count=3, schedule=Periodic(offset=0), strategy=Noise())
    trades = both_speeds(scenario(Traders(process=steady, count=2), ticking, horizon=1)).trades
    assert trades["trader"].to_list() == [2, 3, 4, 0, 1] * 2


def test_an_event_due_at_the_horizon_is_not_lost():
    def tenths(env, me):
        while True:
            yield env.timeout(0.1)
            me.buy(0, 1)

    ticking = crowd(count=1, schedule=Periodic(period=0.1), strategy=Noise())
    result = both_speeds(scenario(ticking, Traders(process=tenths), horizon=0.3, world=World()))
    assert result.trades["time"].to_list() == [0.1, 0.1, 0.2, 0.2, 0.3, 0.3]
    assert result.traders["profit"].sum() == approx(-result.summary()["profit"])


def test_poisson_wakeups_have_their_rate():
    gaps = (
        run(scenario(crowd(count=100, schedule=Poisson(rate=2)), horizon=200)).trades["time"].diff()
    )
    error = 4 / math.sqrt(40_000)
    assert gaps.mean() * 200 == approx(1, abs=error)
    assert gaps.std() * 200 == approx(1, abs=error * math.sqrt(2))


@pytest.mark.parametrize("delay", [math.nan, -1, math.inf, "soon"])
def test_a_bad_delay_names_the_trader(delay):
    def sleeper(env, me):
        yield env.timeout(delay)

    with pytest.raises(TraderError, match=r"mine\[0\]"):
        scripted(sleeper)


@pytest.mark.parametrize(
    "order",
    [
        lambda me: me.trade([1, math.nan]),
        lambda me: me.trade([1, 2, 3]),
        lambda me: me.trade(5),
        lambda me: me.buy("maybe", 1),
        lambda me: me.buy(-1, 1),
        lambda me: me.move_to([1.5, -0.5]),
    ],
)
def test_a_malformed_order_names_the_trader(order):
    def careless(env, me):
        yield env.timeout(2)
        order(me)

    with pytest.raises(TraderError, match=r"mine\[0\] at time 2"):
        scripted(careless)


def test_a_process_must_yield_events():
    def impatient(env, me):
        yield 1.0

    with pytest.raises(TraderError, match=r"mine\[0\].*env.timeout"):
        scripted(impatient)
    with pytest.raises(TraderError, match="generator"):
        scripted(lambda env, me: None)


def test_the_ledger_refuses_and_counts_what_a_trader_cannot_afford():
    def spender(env, me):
        assert me.buy(0, 10)
        assert not me.buy(0, 100)
        assert me.refusal == "not enough cash"
        assert not me.sell(1, 100)
        yield env.timeout(1)

    result = scripted(spender, cash=10)
    assert result.refusals.rows() == [("mine", "not enough cash", 2)]
    assert result.summary()["refused"] == 2


def test_complete_sets_turn_into_cash():
    def hedger(env, me):
        me.buy(0, 10)
        me.buy(1, 10)
        yield env.timeout(1)

    row = scripted(hedger).traders.row(0, named=True)
    assert (row["cash"], row["shares"]) == (approx(1000), [0, 0])


def test_selling_everything_leaves_exactly_nothing():
    def churner(env, me):
        for _ in range(1000):
            me.buy(int(me.random.integers(3)), me.random.exponential())
        me.trade(-me.shares)
        yield env.timeout(1)

    assert scripted(churner, market=Market(outcomes=3)).traders["shares"][0].to_list() == [0, 0, 0]


def test_dust_is_paid_for_even_from_a_large_balance():
    def nibbler(env, me):
        for _ in range(100):
            me.buy(0, 1e-12)
        yield env.timeout(1)

    result = scripted(nibbler, cash=1e9, market=Market(outcome=1))
    assert result.traders["profit"][0] == approx(-50e-12, rel=1e-9, abs=0)


def test_the_tape_keeps_the_past():
    def meddler(env, me):
        bundle = np.array([1.0, 0.0])
        me.trade(bundle)
        bundle[0] = me.prices[0] = 99
        yield env.timeout(1)

    row = scripted(meddler).trades.row(0, named=True)
    assert (row["bundle"], row["prices"][0]) == ([1, 0], approx(1 / (1 + math.exp(-0.01))))


def test_divergence_is_reported_and_never_nan():
    chasers = crowd(cash=1e9, belief=Fixed(probabilities=[0.6, 0.4]), strategy=Nudge(fraction=1))
    result = run(scenario(chasers, maker=Optimistic(), horizon=200, world=World()))
    sizes = result.trades["bundle"].to_numpy().max(axis=1)
    assert sizes[20] / sizes[19] == approx((1 + 5**0.5) / 2)
    summary = result.summary()
    assert summary["diverged"]
    assert all(math.isfinite(v) for v in summary.values() if isinstance(v, float))
    assert not run(scenario(chasers)).summary()["diverged"]


def test_a_seed_gives_the_same_run_in_any_process(python):
    random.seed(5)
    np.random.seed(5)
    code = "from oddsmith.scenarios import *; print(run(load('crowd')).trades['cost'][-1])"
    printed = {python("-c", code, PYTHONHASHSEED=seed) for seed in "12"}
    from oddsmith.scenarios import load

    assert printed == {f"{run(load('crowd')).trades['cost'][-1]}\n"}


def test_a_finished_run_is_freed():
    result = run(scenario(crowd(), Traders(process=dip_buyer)))
    reference = weakref.ref(result)
    del result
    gc.collect()
    assert reference() is None
    assert not [thing for thing in gc.get_objects() if type(thing) is Rounds]


def test_memory_is_flat_over_many_runs():
    def held_after(runs):
        for seed in range(runs):
            run(scenario(seed=seed)).summary()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        warm = held_after(20)
        assert held_after(200) - warm < 200_000  # One run's tape alone takes 25,000 bytes.
    finally:
        tracemalloc.stop()


def test_a_trader_sees_and_trades_securities():
    def buyer(env, me):
        yield env.timeout(1)
        assert me.security_prices == approx([0.5, 0.5])
        me.buy("rain", 100 * math.log(3))  # An LMSR's odds rise by e^(shares / 100).

    result = run(scenario(Traders(process=buyer), market=Market(events=["rain", "delay"])))
    assert result.summary()["security_prices"] == approx({"rain": 0.75, "delay": 0.5})


def test_progress_is_reported_to_the_end_however_small_the_pages(monkeypatch):
    monkeypatch.setattr(Recorder, "page_bytes", 1)
    recorder, times = Recorder(False), []
    Rounds(Stage(scenario(crowd(count=10), horizon=100)), recorder).advance(math.inf, times.append)
    assert np.diff([0, *times]).max() < 10
