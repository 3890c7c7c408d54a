"""Whole simulations against results from theory."""

import math

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import both_speeds, crowd, scenario
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize
from scipy.special import logsumexp

from oddsmith.agents import (
    Alternating,
    Bayesian,
    Cara,
    Choice,
    Drawn,
    Fixed,
    Kelly,
    News,
    Once,
    OnNews,
    Periodic,
    PriceReader,
    RiskNeutral,
    Sampled,
    Social,
    Traders,
    World,
)
from oddsmith.analysis.results.recorder import Recorder
from oddsmith.market import ConstantProduct, Lmsr, LsLmsr, PurePurchase, Quadratic
from oddsmith.scenarios import Market, run
from oddsmith.scenarios.rounds import Rounds
from oddsmith.scenarios.stage import Stage

BELIEFS = [(0.1, 0.3, 0.6), (0.6, 0.2, 0.2), (0.3, 0.4, 0.3)]
THREE = Market(outcomes=3, prior=[0.5, 0.3, 0.2])


def trio(strategies, cash=(5, 3, 2), order=(0, 1, 2), schedule=None):
    schedule = schedule or Periodic()
    return [
        Traders(
            name=str(k),
            cash=cash[k],
            belief=Fixed(probabilities=BELIEFS[k]),
            strategy=strategies[k],
            schedule=schedule,
        )
        for k in order
    ]


def one_trade(strategy, maker, belief=BELIEFS[0], cash=3.0, shares=(0, 2, 1), market=THREE):
    """The wealth in each outcome, and the prices, after a trader with holdings has acted once."""
    trader = Traders(
        cash=cash, belief=Fixed(probabilities=belief), strategy=strategy, schedule=Once()
    )
    rounds = Rounds(Stage(scenario(trader, market=market, maker=maker)), Recorder(False))
    group = rounds.population.groups[0]
    rows = group.cohorts[0].rows
    rows["shares"][0] = shares
    rounds.advance(math.inf)
    return group.wallets["cash"][0] + rows["shares"][0], rounds.series[0].maker.venue.curve.prices


@pytest.mark.parametrize(
    ("strategy", "prices"),
    [
        (RiskNeutral(), (0.370409110341, 0.209863629886, 0.419727259773)),
        (Cara(tolerance=5), (0.370409110341, 0.310482127149, 0.319108762510)),
        (Kelly(), (0.410368884997, 0.283785728185, 0.305845386819)),
    ],
)
def test_the_best_trade_against_lmsr(strategy, prices):
    assert one_trade(strategy, Lmsr(liquidity=10))[1] == approx(prices, abs=1e-10)


UTILITIES = {
    RiskNeutral: lambda wealth, belief: belief @ wealth,
    Cara: lambda wealth, belief: -100 * logsumexp(-wealth / 100, b=belief),
    Kelly: lambda wealth, belief: np.exp(belief @ np.log(np.maximum(wealth, 1e-12))),
}


@pytest.mark.parametrize("kind", UTILITIES)
@pytest.mark.parametrize(
    ("maker", "limit", "payoffs"),
    [
        (Lmsr(fee=PurePurchase(rate=0.05)), 30.0, np.eye(4)),
        (Quadratic(fee=PurePurchase(rate=0.05)), None, np.eye(4)),
        (Lmsr(), 30.0, np.eye(4)),
        (Quadratic(), None, np.eye(4)),
        (ConstantProduct(), None, np.eye(4)),
        (LsLmsr(), None, np.eye(4)),
        (Lmsr(), None, np.array([[1, 1], [1, 0], [0, 1], [0, 0]])),
    ],
)
def test_the_numerical_best_trade_matches_a_general_optimiser(kind, maker, limit, payoffs):
    random, count = np.random.default_rng(3), payoffs.shape[1]
    market = Market(outcomes=4, securities={str(j): payoffs[:, j].tolist() for j in range(count)})
    for cash in (10.0, 40.0, 1000.0):
        belief, desk = random.dirichlet([1.5] * 4), maker.open(4)

        def wealth(amounts, desk=desk, cash=cash):
            bundle = payoffs @ amounts[:count] + (1 - payoffs) @ amounts[count:] * (count < 4)
            return cash + bundle - desk.price(bundle)

        rules = [{"type": "ineq", "fun": wealth}]
        best = minimize(
            lambda x, belief=belief: -UTILITIES[kind](wealth(x), belief),
            np.full(2 * count, 0.01),
            bounds=[(0, limit)] * 2 * count,
            constraints=rules,
            method="SLSQP",
            tol=1e-10,
        )
        ours, _ = one_trade(kind(limit=limit), maker, belief, cash, [0] * 4, market)
        assert UTILITIES[kind](ours, belief) - cash >= 0.99 * (-best.fun - cash) > 0
        assert np.ptp(ours) <= (limit or math.inf) + 1e-9


@given(
    kind=st.sampled_from(list(UTILITIES)),
    outcomes=st.sampled_from([2, 3, 8]),
    fee=st.sampled_from([1e-4, 0.02, 0.3]),
    cash=st.sampled_from([0.0, 0.5, 20.0, 1e4]),
    holdings=st.sampled_from([0.0, 5.0, 300.0]),
    seed=st.integers(0, 10**6),
)
def test_no_purchase_beats_the_best_trade_with_a_fee(kind, outcomes, fee, cash, holdings, seed):
    random, maker = np.random.default_rng(seed), Lmsr(fee=PurePurchase(rate=fee))
    belief, prior = random.dirichlet([1.5] * outcomes, 2)
    shares = holdings * random.permutation(outcomes) * random.uniform(size=outcomes)
    market = Market(outcomes=outcomes, prior=prior.tolist())
    ours, _ = one_trade(kind(), maker, belief, cash, shares, market)

    def wealth(bundle):
        return cash + shares + bundle - (1 + fee) * 100 * logsumexp(bundle / 100, b=prior)

    best = minimize(
        lambda bundle: -UTILITIES[kind](wealth(bundle), belief),
        np.full(outcomes, 0.01),
        bounds=[(0, None)] * outcomes,
        constraints=[{"type": "ineq", "fun": wealth}],
        method="SLSQP",
        tol=1e-12,
    )
    rivals = [w for w in (wealth(best.x), cash + shares) if w.min() >= -1e-9]
    assert UTILITIES[kind](ours, belief) >= max(UTILITIES[kind](w, belief) for w in rivals) - 1e-6


def test_a_call_auction_is_bayes_rule_on_wealth():
    market = Market(outcomes=3, outcome=[2, 0, 2, 1])
    result = run(scenario(*trio([Kelly()] * 3), market=market, auction=True, rounds=4))
    assert result.markets["prices"][0].to_list() == approx([0.29, 0.29, 0.42])
    assert result.traders["cash"].to_list() == approx([6, 1.6, 2.4])
    assert result.markets["log_score"].sum() == approx(4.710530701646, abs=1e-10)
    assert result.summary()["profit"] == approx(0, abs=1e-12)
    timid = trio([Kelly(fraction=f) for f in (0.5, 1, 0.25)])
    prices = run(scenario(*timid, market=market, auction=True)).summary()["prices"]
    assert prices == approx([0.366666666667, 0.258333333333, 0.375], abs=1e-10)


@pytest.mark.parametrize(
    ("order", "price"), [((0, 1, 2), 0.391072213491), ((2, 1, 0), 0.390342984958)]
)
def test_kelly_traders_taking_turns_end_at_an_order_dependent_price(order, price):
    result = run(
        scenario(
            *trio([Kelly()] * 3, order=order), market=THREE, maker=Lmsr(liquidity=10), horizon=200
        )
    )
    assert result.summary()["prices"][0] == approx(price, abs=1e-8)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_a_cara_crowd_reaches_the_geometric_mean(order):
    groups = trio([Cara(tolerance=t) for t in (5, 10, 20)], cash=[1e4] * 3, order=order)
    result = run(scenario(*groups, market=THREE, maker=Lmsr(liquidity=10), horizon=60))
    assert result.summary()["prices"] == approx(
        [0.373453533997, 0.335314015131, 0.291232450872], abs=1e-8
    )


def talk(graph, **settings):
    """Three traders' beliefs before and after a long conversation, and the final price."""
    base = Sampled(choices=[(0.9, 0.1), (0.5, 0.5), (0.2, 0.8)])
    for seed in range(100):
        group = crowd(count=3, network=graph, belief=Social(base=base, **settings))
        first = run(scenario(group, horizon=0.5, seed=seed)).traders["belief"].to_numpy()[:, 0]
        if first == approx([0.9, 0.5, 0.2]):
            result = run(scenario(group, horizon=400, seed=seed))
            return result.traders["belief"].to_numpy()[:, 0], result.summary()["prices"][0]
    raise AssertionError("no seed deals the three beliefs in order")


def test_degroot_reaches_its_weighted_consensus():
    trust = np.array([(0.5, 0.5, 0), (0.25, 0.5, 0.25), (0, 0.2, 0.8)])
    beliefs, price = talk(nx.from_numpy_array(trust, create_using=nx.DiGraph))
    assert [*beliefs, price] == approx([0.436363636364] * 4, abs=1e-9)
    assert talk(nx.path_graph(3))[1] == approx((2 * 0.9 + 3 * 0.5 + 2 * 0.2) / 7)


def test_bounded_confidence_leaves_camps():
    assert talk(nx.path_graph(3), tolerance=0.35)[0] == approx([0.9, 0.35, 0.35])


def test_bayesian_traders_pool_their_signals_and_the_maker_pays_for_the_information():
    groups = [
        Traders(
            name=str(k),
            cash=1e4,
            belief=PriceReader(accuracy=accuracy),
            strategy=RiskNeutral(),
            schedule=Once(),
        )
        for k, accuracy in enumerate((0.7, 0.6, 0.8))
    ]
    market, rounds = Market(prior=[0.3, 0.7]), 3000
    result = run(
        scenario(
            *groups, market=market, maker=Lmsr(liquidity=10), world=World(polls=1), rounds=rounds
        )
    )
    markets = result.markets
    assert markets["pooled_distance"].max() < 1e-9
    assert np.abs(markets["prices"].to_numpy()[:, 0] - 0.727272727273).min() < 1e-10
    assert -markets["profit"].mean() == approx(
        2.211563094291, abs=4 * markets["profit"].std() / rounds**0.5
    )
    table = result.calibration(5)
    error = (table["price"] * (1 - table["price"]) / table["forecasts"]).sqrt()
    assert ((table["happened"] - table["price"]).abs() < 4 * error).all()


def test_polls_make_a_bayesian_as_accurate_as_theory_says():
    """With an even prior on the truth, the mean squared error after n draws is 1/(6(n + 2))."""
    group = crowd(count=1, belief=Bayesian(sample=8), schedule=Once())
    world = World(truth=Drawn(), news=News(times=[1], sample=10), polls=1)
    errors = run(scenario(group, world=world, rounds=1500)).markets["poll_truth_distance"] ** 2
    assert errors.mean() == approx(1 / 120, abs=4 * errors.std() / 1500**0.5)


def test_news_is_absorbed_when_the_first_reader_trades():
    reader = crowd(
        count=1,
        belief=Bayesian(times=[], lag=1.5),
        schedule=OnNews(delay=0),
        strategy=RiskNeutral(),
        latency=0.25,
    )
    result = both_speeds(scenario(reader, world=World(news=News(times=[3, 9], accuracy=0.7))))
    assert result.table("news")["absorption_time"].to_list() == approx([1.75, 1.75])


def test_news_spreads_one_edge_at_a_time():
    belief = {"kind": "word-of-mouth", "sources": 0, "delay": 2, "times": []}
    group = crowd(count=7, network=nx.cycle_graph(7), belief=belief, schedule=OnNews(delay=0))
    result = run(scenario(group, world=World(truth=[0.9, 0.1], news=News(times=[1]))))
    assert result.trades["time"].to_list() == [1, 3, 3, 5, 5, 7, 7]
    assert result.traders["centrality"].to_list() == approx([1 / 3] * 7)


@pytest.mark.parametrize(
    ("schedule", "each", "spread"),
    [
        ({"kind": "cyclic", "rate": 2, "period": 5}, 40, 1),
        ({"kind": "rush", "rate": 1, "surge": 10, "window": 2}, 20 + 20 * (1 - math.exp(-10)), 1),
        ({"kind": "bursts", "rate": 1, "excitation": 0.5, "duration": 0.01}, 40, 2),
        ({"kind": "poisson", "enter": 5, "leave": 15}, 10, 1),
        ({"kind": "periodic", "period": Choice(values=[1, 4])}, 12.5, 2.2),
    ],
)
def test_schedules_wake_as_often_as_they_should(schedule, each, spread):
    times = run(scenario(crowd(count=1000, schedule=schedule))).trades["time"]
    assert len(times) == approx(1000 * each, abs=4 * spread * math.sqrt(1000 * each))
    if schedule["kind"] == "cyclic":
        assert (times % 5).is_between(1.25, 3.75).mean() == approx(0.5 + 0.8 / math.pi, abs=0.01)


def test_a_watcher_wakes_only_once_the_price_has_moved_enough():
    def drip(env, me):
        for price in (0.52, 0.48, 0.54, 0.56, 0.57):
            yield env.timeout(1)
            me.move_to([price, 1 - price])

    watcher = crowd(
        count=1,
        schedule={"kind": "on-move", "delay": 1e-6},
        strategy={"kind": "noise", "size": 1e-3},
    )
    trades = both_speeds(scenario(watcher, Traders(process=drip))).trades
    assert trades.filter(trader=0)["time"].to_list() == approx([4], abs=1e-3)


def test_orders_in_flight_meet_the_later_price_and_the_ledger():
    def jump(env, me):
        yield env.timeout(1.2)
        me.move_to([0.6, 0.4])

    def eager(**changes):
        keen = {"belief": Fixed(probabilities=[0.9, 0.1]), "strategy": RiskNeutral(), "latency": 2}
        return crowd(count=1, cash=50, schedule=Periodic(leave=2), **keen | changes)

    heedless = Traders(cash=50, flow=Alternating(trades=20, periods=1, size=60), latency=2)
    twice = both_speeds(scenario(heedless))  # The first costs 34.4, and leaves too little for more.
    assert twice.trades["time"].to_list() == [3]
    assert twice.refusals["reason", "orders"].row(0) == ("not enough cash", 17)
    limited = both_speeds(scenario(eager(price_limit=0.01), Traders(process=jump)))
    assert limited.refusals["reason"].to_list() == ["price limit"]
    assert run(scenario(eager(latency=50))).refusals.rows() == [
        ("crowd", "arrived after the close", 2)
    ]


def test_wealth_concentration():
    groups = [
        crowd(name=str(cash), count=count, cash=cash, schedule=Once(at=99))
        for cash, count in ((0, 3), (8, 1))
    ]
    result = run(scenario(*groups, world=World()))
    assert result.summary()["wealth_gini"] == approx(0.75)
    assert result.table("wealth").select(pl.sum("wealth")).item() == 8
