"""No copy, kept array or slip in a hook can corrupt a run."""

import copy
import gc
import math
import pickle

import networkx as nx
import numpy as np
import pytest
from helpers import WORKED_FLOW, both_speeds, crowd, scenario
from pytest import approx
from test_part_contract import tables

from oddsmith import market
from oddsmith.agents import (
    Alternating,
    Bayesian,
    Belief,
    Fixed,
    Floats,
    Kelly,
    Network,
    Once,
    Periodic,
    RiskNeutral,
    Strategy,
    TraderError,
    Traders,
    World,
    compiled,
)
from oddsmith.market import CostFunction, Learner, Lmsr, Maker, check_maker
from oddsmith.scenarios import Market, load, read_log, run, sweep

COPIES = [copy.copy, copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))]
MAKERS = [table for table in tables(Maker) if table["kind"] != "none"]


class Plain(CostFunction):
    def cost(self, shares, prior):
        return self.liquidity * np.log(prior @ np.exp(shares / self.liquidity))


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("maker", [*MAKERS, Plain()], ids=str)
def test_a_copy_of_a_desk_goes_its_own_way(maker, duplicate):
    outcomes = 2 if maker == {"kind": "pm-amm"} else 3
    flow, last = np.array(WORKED_FLOW)[:, :outcomes], [9, 0, 0][:outcomes]
    desk, untouched = (Maker.from_dict(maker).open(outcomes) for _ in range(2))
    for each in (desk, untouched):
        each.replay(flow)
    twin = duplicate(desk)
    costs = twin.replay(flow).costs
    assert (desk.quote == untouched.quote).all() and desk.revenue == untouched.revenue
    del desk
    gc.collect()
    assert (costs == untouched.replay(flow).costs).all()
    assert twin.trade(last) == untouched.trade(last)


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize(
    "part",
    [market.MirrorDescent(optimism="auto"), market.BettingExperts(), market.KT(), market.Cocob()],
    ids=str,
)
def test_a_copy_of_a_learner_or_a_bettor_goes_its_own_way(part, duplicate):
    original = part.start(2)
    original.update([0.3, -0.2])
    twin = duplicate(original)
    assert (twin.update([0.1, 0.5]) == original.update([0.1, 0.5])).all()


def test_a_pickled_desk_works_in_a_new_process(python, tmp_path):
    desk = market.Hedged().open(2)
    desk.trade([50, 0])
    (tmp_path / "desk").write_bytes(pickle.dumps(desk))
    code = "import pickle; print(pickle.load(open('desk', 'rb')).trade([0, 20]))"
    assert float(python("-c", code)) == desk.trade([0, 20])


@pytest.mark.parametrize("duplicate", COPIES)
def test_scenarios_logs_and_results_copy(duplicate):
    company = load("company")
    assert run(duplicate(company)).summary() == duplicate(run(company)).summary()
    study = sweep(company, replicates=2)
    assert duplicate(study).summary() == study.summary()
    assert duplicate(read_log(np.eye(2))).bundles.tolist() == [[1, 0], [0, 1]]


def test_what_cannot_be_copied_or_set_says_so():
    class Steady(Learner):
        def learn(self, prior):
            while True:
                yield prior

    with pytest.raises(TypeError, match=r"Steady\.learn keeps its state in a generator"):
        copy.deepcopy(Steady().start(2))
    with pytest.raises(AttributeError):
        Lmsr().open(2).revenue = 5


KEPT = []


class Hoarder(Strategy):
    def act(self, trader, market, time):
        KEPT.append((time, market.prices, trader.shares, market, trader, self.random))
        market.order([10.0, 0.0])


class Diarist(Belief):
    def update(self, market, world, time):
        self.opinion = [0.25, 0.75]
        KEPT.append((None, self.opinion, world))


def test_what_a_hook_keeps_is_a_snapshot_that_outlives_the_run():
    KEPT.clear()
    group = Traders(belief=Diarist(), schedule=Periodic(), strategy=Hoarder())
    run(scenario(group, horizon=3, rounds=2, carry={"beliefs": False}))
    gc.collect()
    litter = [np.full(size, 7.0) for size in range(1, 200) for _ in range(20)]
    for time, *kept in KEPT:
        if time is None:
            assert kept[0].tolist() == [0.25, 0.75] and kept[1].truth(1, 0) == 0.5
            continue
        prices, shares, book, trader, random = kept
        assert prices[0] == approx(1 / (1 + math.exp(-0.1 * (time - 1))))
        assert shares.tolist() == [10 * (time - 1), 0]
        assert book.prices[0] == approx(1 / (1 + math.exp(-0.3))) and trader.shares.tolist() == [
            0,
            0,
        ]
        assert 0 < random.uniform() < 1
        with pytest.raises(TypeError, match="cannot be copied"):
            copy.deepcopy(book)
    assert len(KEPT) == 12 and litter


def slipping(line, mark):
    names = {"Strategy": Strategy, "compiled": compiled, "np": np}
    source = f"class _Slip(Strategy):\n {mark}\n def act(self, trader, market, time):\n  {line}"
    exec(compile(source, "slip.py", "exec"), names | {"__name__": "slip"}, names)
    return names["_Slip"]()


@pytest.mark.parametrize("mark", ["", "@compiled"])
@pytest.mark.parametrize(
    "line",
    [
        "trader.cash += 100",
        "market.order(np.ones(2)); market.cost = 0",
        "trader.shares = np.ones(2)",
        "trader.shares[0] = 5",
        "market.liquidity = 1",
        "trader.afford(0.0, market)",
        "trader.afford(market)",
        "trader.settle(0)",
        "market.advance()",
        "print(market.address)",
    ],
)
def test_a_slip_in_a_hook_is_an_error_that_names_the_trader(line, mark):
    with pytest.raises(TraderError, match="culprits"):
        run(scenario(crowd(), crowd(name="culprits", strategy=slipping(line, mark))))


class Chaser(Strategy):
    _last: Floats

    def act(self, trader, market, time):
        if market.prices[0] > self._last[0] > 0:
            market.order(np.array([1.0, 0.0]))
            trader.afford(market, 0.0)
        self._last = market.prices


class FastChaser(Strategy):
    _last: Floats
    act = compiled(Chaser.act)


def test_the_last_prices_that_a_hook_keeps_do_not_move():
    slow, fast = (
        run(scenario(crowd(), crowd(name="chasers", strategy=s))) for s in (Chaser(), FastChaser())
    )
    assert slow.groups()["trades"][1] > 50 and slow.trades.equals(fast.trades)


@pytest.mark.parametrize("venue", [{}, {"markets": [{"count": 2}]}, {"book": {"batch": 1.0}}])
def test_a_python_subclass_of_a_built_in_part_trades_as_it_does(venue):
    class Watched(Kelly):
        def act(self, trader, market, time):
            super().act(trader, market, time)

    class Thoughtful(Bayesian):
        def update(self, market, world, time):
            pass

    ours, theirs = (
        run(scenario(crowd(cash=50, **parts), world=World(), horizon=3, **venue))
        for parts in (
            {"belief": Bayesian(), "strategy": Kelly()},
            {"belief": Thoughtful(), "strategy": Watched()},
        )
    )
    assert theirs.trades["cost"].to_numpy() == approx(ours.trades["cost"].to_numpy())


def test_a_process_cannot_trade_after_the_close():
    kept = []

    def keeper(env, me):
        kept.append(me)
        yield env.timeout(1)

    run(scenario(Traders(process=keeper)))
    assert not kept[0].buy(0, 1)
    assert (kept[0].refusal, kept[0].cash) == ("market closed", 1000)


def sure(strategy, **changes):
    return Traders(
        **{"cash": 100, "belief": Fixed(probabilities=[0.8, 0.2]), "strategy": strategy} | changes
    )


@pytest.mark.parametrize(
    "maker", ["lmsr", "constant-product", {"kind": "lmsr", "fee": 0.02}], ids=str
)
@pytest.mark.parametrize("strategy", [Kelly(), RiskNeutral(), Kelly(limit=10)], ids=repr)
def test_waking_often_with_latency_stakes_what_one_visit_would(strategy, maker):
    once = run(scenario(sure(strategy, schedule=Once(at=1)), maker=maker))
    often = both_speeds(scenario(sure(strategy, schedule=Periodic(), latency=5), maker=maker))
    held = often.trades["bundle"].to_numpy().cumsum(axis=0) @ [1, -1]
    assert held == approx(once.traders["shares"][0][0], rel=0.02)


def test_a_position_limit_holds_when_an_earlier_order_is_refused():
    changing = {"belief": {"kind": "noisy-signal", "noise": 3}, "latency": 2, "price_limit": 0}
    result = run(scenario(sure(Kelly(limit=10), count=20, **changing), world=World(), horizon=50))
    for _, own in result.trades.group_by("trader"):
        assert abs(own["bundle"].to_numpy().cumsum(axis=0) @ [1, -1]).max() <= 10 + 1e-9
    assert {"price limit", "position limit"} <= set(result.refusals["reason"])


def test_a_users_strategy_sees_its_orders_in_flight():
    class UpToTen(Strategy):
        def act(self, trader, market, time):
            if trader.shares[0] < 10:
                market.order([5.0, 0.0])

    assert run(scenario(sure(UpToTen(), latency=8))).traders["shares"][0].to_list() == [10, 0]


@pytest.mark.parametrize("cash", [{}, {"cash": 1e12}])
def test_a_flows_money_is_conserved(cash):
    flow = Traders(flow=Alternating(trades=7, size=0.37), **cash)
    result = run(scenario(flow, market=Market(outcome=0), rounds=3, maker=Lmsr(fee=0.5)))
    assert result.summary()["refused"] == 0
    assert result.traders["profit"][0] == approx(-result.summary()["profit"], abs=1e-12)


def test_parallel_edges_add_up():
    graph = nx.MultiGraph([(0, 1), (1, 0), (1, 2, {"weight": 0.5})])
    assert Network.from_dict(graph).adjacency(3, 0).toarray()[1].tolist() == [2, 0, 0.5]


def test_a_maker_for_two_outcomes_is_told_how_to_be_checked():
    class Binary(CostFunction):
        def cost(self, shares, prior):
            yes, no = prior * np.exp(shares / self.liquidity)
            return self.liquidity * math.log(yes + no)

    with pytest.raises(AssertionError, match=r"prior=\(0.6, 0.4\)"):
        check_maker(Binary())
