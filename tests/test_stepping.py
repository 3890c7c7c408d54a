"""A run in steps, and what a user's process can see and keep."""

import copy
import math

import numpy as np
import pytest
from helpers import both_speeds, crowd, scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from pytest import approx

from oddsmith.agents import Array, Once, Periodic, Strategy, Traders, compiled
from oddsmith.market import Fill, InputError, Order
from oddsmith.scenarios import Market, Scenario, Simulation, change, load, run

RAINS = Market(outcomes=["rain", "dry"], outcome="rain")


def ticker(env, me):
    while True:
        yield env.timeout(1.0)
        me.buy(0, me.random.normal())


def widener(env, maker):
    while True:
        yield env.timeout(2.5)
        maker.set_liquidity(maker.liquidity * 1.1)


BUSY = scenario(
    crowd(count=5),
    crowd(name="late", count=3, latency=0.5, schedule=Periodic()),
    crowd(name="watchers", count=3, schedule={"kind": "on-move", "threshold": 0.005}),
    Traders(name="own", process=ticker),
    horizon=10.0,
    rounds=2,
    maker={"process": widener},
    world={"news": {"rate": 0.5}},
)


def same_tables(ours, theirs):
    assert ours.tables.keys() == theirs.tables.keys()
    for name in ours.tables:
        assert_frame_equal(ours.table(name), theirs.table(name), check_exact=True)


@settings(max_examples=25, deadline=None)
@given(
    stops=st.lists(st.one_of(st.floats(0, 25), st.integers(0, 21)), max_size=8).map(sorted),
    engine=st.sampled_from(["compiled", "simpy"]),
)
def test_any_steps_give_one_run(stops, engine):
    whole, simulation = run(BUSY), Simulation(change(BUSY, {"engine": engine}))
    clock = whole.trades["time"] + 10.0 * whole.trades["market"]
    for stop in stops:
        simulation.run(until=stop)
        assert simulation.now == min(stop, 20)
        assert_frame_equal(simulation.trades, whole.trades.filter(clock < stop), check_exact=True)
    same_tables(simulation.finish(), whole)


def test_the_contracts_example():
    simulation = Simulation(load("election"))
    simulation.run(until=30.0)
    assert simulation.prices.tolist() == simulation.trades["prices"][-1].to_list()
    assert simulation.finish().summary() == run("election").summary()


def test_trading_between_steps_is_trading_as_a_process():
    def once(env, me):
        yield env.timeout(7.25)
        me.buy(0, 30)

    simulation = Simulation(scenario(), cash=100)
    simulation.run(until=7.25)
    assert simulation.me.buy(0, 30)
    scripted = scenario(crowd(), Traders(name="me", cash=100, process=once))
    same_tables(simulation.finish(), run(scripted))


def test_an_order_is_a_value_and_its_fill_names_both_parties():
    me, cost = Simulation(Scenario(), cash=100).me, 100 * math.log((1 + math.e) / 2)
    assert me.place(Order([100, 0], most=cost - 0.01)) is None
    assert (me.refusal, me.cash) == ("price limit", 100)
    price = math.e / (1 + math.e)
    expected = Fill(0.0, 0, -1, (100, 0), approx(cost), 0.0, approx((price, 1 - price)))
    assert me.place(Order([100, 0], most=cost + 0.01)) == expected
    assert me.cash == approx(100 - cost)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda s: s.run(until=1), "it is time 5"),
        (lambda s: s.run(until=math.nan), "it is time 5"),
        (lambda s: s.me, "cash=1000"),
        (lambda s: s.trades, "does not keep its tape"),
        (copy.deepcopy, "cannot be copied"),
    ],
)
def test_a_misuse_is_named_and_does_no_harm(misuse, cause):
    simulation = Simulation(scenario(), tape=False)
    simulation.run(until=5)
    with pytest.raises((InputError, TypeError), match=cause):
        misuse(simulation)
    assert simulation.finish().summary() == run(scenario()).summary()


def test_a_failed_step_gives_no_result():
    def failing(env, me):
        yield env.timeout(1)
        raise KeyError("oops")

    simulation = Simulation(scenario(Traders(process=failing)))
    with pytest.raises(InputError, match="oops"):
        simulation.run(until=2)
    with pytest.raises(InputError, match="stopped in mid-step"):
        simulation.finish()


def test_a_hook_cannot_reach_round_the_engine():
    class Meddler(Strategy):
        def act(self, trader, market, time):
            simulation.maker.set_liquidity(5)

    simulation = Simulation(scenario(crowd(strategy=Meddler())))
    with pytest.raises(InputError, match="only a process can"):
        simulation.run()


def diarist(env, me):
    me.buy("rain", 100)
    me.memory.setdefault("days", []).append((yield me.settlement))
    assert not me.buy("rain", 1) and not me.is_open


def test_a_process_sees_the_outcome_and_its_profit_and_hands_its_memory_back(tmp_path):
    market = change(RAINS, {"outcome": ["rain", "dry"]})
    described = scenario(Traders(name="a", process=diarist), market=market, rounds=2)
    cost = 100 * math.log((1 + math.e) / 2)
    days = [("rain", approx(100 - cost)), ("dry", approx(-cost))]
    assert run(described).memory == {"a": [{"days": days}]}
    assert run(described, out=tmp_path / "out").memory == {"a": [{"days": days}]}
    assert run(change(described, {"carry.beliefs": False})).memory == {"a": [{"days": days[1:]}]}


def test_an_unresolved_market_settles_with_no_outcome():
    market = Market(outcomes=["rain", "dry"])
    result = run(scenario(Traders(process=diarist), market=market))
    assert result.memory["traders"][0]["days"] == [(None, None)]


def count_visits(self, trader, market, time):
    self._visits[1, 2, 3] += 1.0
    market.order(np.array([self._visits.sum(), 0.0]))


@pytest.mark.parametrize("mark", [compiled, lambda hook: hook])
def test_each_trader_keeps_an_array_of_any_shape(mark):
    class Counter(Strategy):
        _visits: Array = np.ones((2, 3, 4))
        act = mark(count_visits)

    class Wider(Counter):
        _other: Array

        def prepare(self, setup):
            return {"_other": np.zeros((setup.count, 5)), "_visits": np.ones((3, 3, 4))}

    for part, cells in ((Counter(), 24), (Wider(), 36)):
        group = Traders(count=2, schedule=Periodic(), strategy=part)
        trades = both_speeds(scenario(group, horizon=3.0)).trades
        for trader in (0, 1):
            sizes = trades.filter(trader=trader)["bundle"].arr.first().to_list()
            assert sizes[:3] == [cells + 1, cells + 2, cells + 3]


def test_an_array_needs_something_to_start_from():
    class Blank(Strategy):
        _visits: Array
        act = count_visits

    with pytest.raises(InputError, match=r"Blank\._visits .* give it a default"):
        run(scenario(Traders(strategy=Blank(), schedule=Once())))


def test_changing_the_markets_array_in_compiled_code_is_named():
    class Slip(Strategy):
        @compiled
        def act(self, trader, market, time):
            trader.shares += 5.0

    with pytest.raises(InputError, match="Slip cannot be compiled"):
        run(scenario(Traders(strategy=Slip())))


def test_one_can_trade_at_the_open_of_each_round():
    simulation = Simulation(scenario(rounds=3), cash=100)
    for number in range(3):
        assert (simulation.round, simulation.now) == (number, 20 * number)
        assert simulation.prices.tolist() == [0.5, 0.5]
        simulation.me.buy(0, 10)
        simulation.run(until=20 * number + 5)
        simulation.next_round()
    own = simulation.finish().trades.filter(trader=20)
    assert own.select("market", "time").rows() == [(0, 0), (1, 0), (2, 0)]
