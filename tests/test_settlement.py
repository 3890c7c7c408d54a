"""Markets that settle at shares or are void, and liquidity that changes in mid-market."""

import math

import numpy as np
import pytest
from helpers import both_speeds, crowd, scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from oddsmith.agents import Traders
from oddsmith.analysis import load_result
from oddsmith.market import InputError, Maker
from oddsmith.scenarios import Market, Scenario, Simulation, change, load, run, sweep

SCALED = ["lmsr", "quadratic", "constant-product", "ls-lmsr", "profit-charging"]
COST = 100 * math.log((1 + math.e) / 2)  # Of 100 shares, from an LMSR at even prices.


def buyer(env, me):
    me.buy(0, 100)
    me.memory["end"] = yield me.settlement


def test_a_market_settles_at_a_share_for_each_outcome(tmp_path):
    described = scenario(Traders(process=buyer), market=Market(payout=[0.3, 0.7]), world={})
    result = run(described, out=tmp_path / "out")
    assert result.memory["traders"][0]["end"] == (None, approx(30 - COST))
    assert result.traders["cash"][0] == approx(1030 - COST)
    summary, price = load_result(tmp_path / "out").summary(), math.e / (1 + math.e)
    assert summary["profit"] == approx(COST - 30) == -summary["group_profit.traders"]
    assert summary["brier"] == approx(2 * (price - 0.3) ** 2) == result.accuracy()["brier"][-1]


@pytest.mark.parametrize("world", [None, {}])
@pytest.mark.parametrize("rounds", [1, 3])
def test_a_void_market_refunds_every_trade_and_scores_nothing(world, rounds, tmp_path):
    group = crowd(cash=50.0, strategy="kelly", belief="noisy-signal" if world else "dirichlet")
    described = scenario(group, market={"void": True}, maker={"fee": 0.05}, world=world)
    described = change(described, {"rounds": rounds})
    result = both_speeds(described)
    assert result.traders["cash"].to_numpy() == approx(50, abs=1e-9)
    assert result.traders["profit"].to_list() == [0] * 20
    saved = load_result(result.save(tmp_path / "out")).summary()
    studied = sweep(described, replicates=1, workers=1).runs.row(0, named=True)
    for figures in (saved, studied):
        assert (figures["profit"], figures["brier"], figures["poll_brier"]) == (0, None, None)
        assert figures.get("expected_profit") == (None if world is None else 0)
    assert load(tmp_path / "out").market.void


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"market": {"void": True, "outcome": 0}}, "only one of outcome, payout and void"),
        ({"market": {"payout": [0.5, 0.6]}}, "add up to 1"),
        ({"market": {"payout": [0.2, 0.3, 0.5]}}, "3 entries for 2 outcomes"),
        ({"maker": {"depth_changes": [{"time": 101, "factor": 2}]}}, "past the horizon"),
        ({"maker": {"depth_changes": [{"time": 1, "factor": 0}]}}, "factor"),
    ],
)
def test_what_cannot_be_meant_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        Scenario.from_dict(changes)


@pytest.mark.parametrize("kind", SCALED)
def test_twice_the_liquidity_sells_twice_the_shares_at_the_same_prices(kind):
    simulation = Simulation(Scenario(maker=kind, market=Market(outcomes=3)), cash=1e6)
    me, maker, bundle = simulation.me, simulation.maker, np.array([5.0, 40.0, 0.0])
    me.trade([150, 0, 20])
    prices, cost = maker.prices, me.cost(bundle)
    maker.set_liquidity(2 * maker.liquidity)
    assert maker.prices.tolist() == prices.tolist()
    assert me.cost(2 * bundle) == approx(2 * cost)


def test_an_lmsrs_bound_follows_its_liquidity():
    def mover(env, me):
        me.move_to([0.8, 0.2])
        yield me.settlement

    maker = {"depth_changes": [{"time": 9, "factor": 0.1}, {"time": 5, "factor": 3}]}
    result = both_speeds(scenario(Traders(process=mover), maker=maker))
    # It has lost 100 ln(p_i / 0.5) in outcome i, and can lose b ln(1/p_i) more.
    deep, shallow = (
        100 * math.log(0.4) + 300 * math.log(5),
        100 * math.log(1.6) + 30 * math.log(1.25),
    )
    rows = result.table("requotes").select("time", "liquidity", "loss_bound").rows()
    assert rows == [(5, 300, approx(deep)), (9, approx(30), approx(shallow))]
    assert (result.last_loss_bound(), result.summary()["loss_bound"]) == (approx(shallow), None)


trades = st.lists(st.lists(st.floats(0, 2000), min_size=3, max_size=3), max_size=4)


@pytest.mark.parametrize("kind", [*SCALED, "hedged"])
@settings(max_examples=30, deadline=None)
@given(before=trades, after=trades, factor=st.floats(0.05, 20), requote=st.booleans())
def test_no_trades_pass_the_bound_that_follows(kind, before, after, factor, requote):
    simulation = Simulation(Scenario(maker=kind, market=Market(outcomes=3)), cash=1e12)
    me, maker = simulation.me, simulation.maker
    for bundle in before:
        me.trade(bundle)
    if requote or factor == 1:
        maker.requote([0.2, 0.3, 0.5])
    maker.set_liquidity(factor * maker.liquidity)
    for bundle in [*after, [1e6, 0, 0]]:
        me.trade(bundle)
    result = simulation.finish()
    bound = result.last_loss_bound()
    assert bound is not None or kind == "profit-charging"
    assert bound is None or result.summary()["worst_case_loss"] <= bound + 1e-5


def test_a_maker_that_changes_is_refused_without_a_clock():
    with pytest.raises(InputError, match="remove depth_changes"):
        Maker.from_dict({"depth_changes": [{"time": 1, "factor": 2}]}).open()
