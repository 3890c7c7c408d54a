"""Batches and the auction against worked examples, a plain reference, convex solvers and theory."""

import math
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from helpers import both_speeds, crowd, scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp, softmax
from test_book import MAKERS, STRATEGIES, floor

from oddsmith.agents import Cara, Fixed, Kelly, RiskNeutral, Strategy, Traders
from oddsmith.analysis.results.recorder import Recorder
from oddsmith.market import InputError
from oddsmith.market.equilibrium import Demands, equilibrium
from oddsmith.scenarios import Scenario, run

EVERY_TWO = {"batch": 2}


def held(me):
    return me.shares[0] - me.shares[1]


def test_the_worked_example():
    simulation, *people = floor(6, maker="none", book=EVERY_TWO)
    orders = [(10, 0.60), (20, 0.55), (10, 0.50), (-15, 0.48), (-10, 0.54), (-20, 0.58)]
    for me, (shares, limit) in zip(people, orders, strict=True):
        assert me.buy("yes", shares, limit)
    assert simulation.trades.is_empty()
    simulation.run(until=3)
    assert [held(me) for me in people] == [10, 15, 0, -15, -10, 0]
    assert [me.cash + me.shares[1] - 1000 for me in people] == approx(
        [-5.5, -8.25, 0, 8.25, 5.5, 0]
    )
    assert simulation.trades.select("time", "trader", "seller").rows() == [
        (2, 3, 0),
        (2, 3, 1),
        (2, 4, 1),
    ]
    assert simulation.prices[0] == 0.55
    assert people[0].book() == ([(0.55, 5), (0.5, 10)], [(0.58, 20)])


def clear_plainly(orders):
    """Orders are [trader, side, tick, shares, batch]. Returns the price, and each one's shares."""

    def total(side, counts):
        return sum(o[3] for o in orders if o[1] == side and counts(o[2]))

    clearing = [
        p
        for p in range(101)
        if total(1, p.__lt__) <= total(-1, p.__ge__) and total(-1, p.__gt__) <= total(1, p.__le__)
    ]
    price = Fraction(clearing[0] + clearing[-1], 2)
    volume, fills = min(total(1, price.__le__), total(-1, price.__ge__)), []
    for _, side, tick, shares, batch in orders:
        rivals = [((-side * o[2], o[4]), o[3]) for o in orders if o[1] == side]
        ahead = sum(size for place, size in rivals if place < (-side * tick, batch))
        level = sum(size for place, size in rivals if place == (-side * tick, batch))
        fills.append(shares * min(max(Fraction(volume - ahead) / level, 0), 1))
    return price, fills


order = st.tuples(
    st.integers(0, 4),
    st.sampled_from([1, -1]),
    st.sampled_from([1, 48, 50, 51, 64, 99]),
    st.integers(1, 6),
    st.booleans(),
)


@settings(max_examples=100)
@given(st.lists(st.lists(order, max_size=8), max_size=4))
def test_it_agrees_with_a_plain_clearing(batches):
    simulation, *people = floor(5, maker="none", book=EVERY_TWO)
    orders, wealth = [], np.full((5, 2), 1000.0)
    for batch, placed in enumerate(batches):
        for trader, side, tick, shares, as_no in placed:
            if as_no:
                people[trader].buy("no", -side * shares, (100 - tick) / 100)
            else:
                people[trader].buy("yes", side * shares, tick / 100)
            orders = [o for o in orders if o[:2] != [trader, -side] or side * (tick - o[2]) < 0]
            orders.append([trader, side, tick, shares, batch])
        simulation.run(until=3 + 2 * batch)
        price, fills = clear_plainly(orders)
        for filled, shares in zip(orders, fills, strict=True):
            wealth[filled[0]] += filled[1] * float(shares) * (np.array([1, 0]) - float(price) / 100)
            filled[3] -= shares
        orders = [o for o in orders if o[3]]
        assert np.array([me.cash + me.shares for me in people]) == approx(wealth, abs=1e-9)


@pytest.mark.parametrize(
    ("shares", "price", "from_maker"),
    [(15, expit(0.05), 5), (100, 0.6, 100 * logit(0.6)), (10, 0.5, 0), (0, expit(-0.1), -10)],
)
def test_the_maker_sells_up_to_the_one_price_and_is_paid_it(shares, price, from_maker):
    simulation, buyer, seller = floor(2, book=EVERY_TWO)
    seller.sell("yes", 10, 0.45)
    buyer.buy("yes", shares, 0.6)
    simulation.run(until=3)
    assert simulation.prices[0] == approx(price)
    assert (held(buyer), seller.cash) == approx((10 + from_maker, 990 + 10 * price))
    assert simulation.finish().summary()["profit"] == approx(from_maker * (price - 1))


def test_a_makers_fee_widens_the_prices_at_which_it_stays_out():
    simulation, buyer, seller = floor(2, book=EVERY_TWO, maker={"fee": 0.04})
    assert seller.sell("yes", 10, 0.51) and buyer.buy("yes", 10, 0.9)
    simulation.run(until=3)
    assert 1000 - buyer.cash == approx(10 * (0.51 + 0.5 / 0.96) / 2, abs=1e-5)
    assert seller.buy("yes", 10, 0.9)
    simulation.run(until=5)
    cost = 100 * math.log((1 + math.exp(0.1)) / 2)
    last = simulation.trades.select("seller", "cost", "fee").row(-1)
    assert last == approx((-1, 10 * expit(0.1) / 0.96, cost / 0.96 - cost), abs=1e-5)


@settings(max_examples=25)
@given(st.integers(2, 4), st.integers(0, 10**6))
def test_a_batch_maximises_the_orders_worth_less_the_makers_cost(outcomes, seed):
    random = np.random.default_rng(seed)
    simulation, *people = floor(8, book=EVERY_TWO, market={"outcomes": outcomes})
    legs = np.eye(outcomes)[random.integers(outcomes, size=8)] * random.normal(0, 60, (8, 1))
    limits = random.integers(10, 70, 8) / 100
    for me, leg, limit in zip(people, legs, limits, strict=True):
        assert me.buy(int(np.abs(leg).argmax()), leg.sum(), limit)
    simulation.run(until=3)

    def loss(parts):
        return 100 * logsumexp(parts @ legs / 100, b=1 / outcomes) - parts @ (legs.sum(1) * limits)

    parts = np.array([np.ptp(me.shares) for me in people]) / np.abs(legs.sum(axis=1))
    best = minimize(loss, np.zeros(8), bounds=[(0, 1)] * 8, tol=1e-14).fun
    assert loss(parts) == approx(best, abs=1e-4)
    prices = softmax(parts @ legs / 100)
    assert simulation.prices == approx(prices)
    assert [(me.cash + me.shares) @ prices for me in people] == approx([1000] * 8)


def test_fees_lifetimes_and_market_orders():
    book = EVERY_TWO | {"taker_fee": {"kind": "variance", "rate": 0.08}, "resting_fee": 0.01}
    simulation, seller, buyer, other = floor(3, maker="none", book=book)
    assert seller.sell("yes", 10, 0.51) and other.sell("yes", 1, 0.9, lifetime=0)
    assert other.sell("yes", 1, 0.2, lifetime=2.5)
    assert buyer.buy("yes", 1, 0.9, lifetime=0.5)  # It does not last until the batch.
    simulation.run(until=3)
    assert simulation.trades.is_empty() and [o.limit for o in other.orders] == [0.2]
    assert buyer.buy("yes", 20)  # Alone with the stand-in, it would end at 0.5498.
    assert [(o.shares, o.limit) for o in buyer.orders] == [(20, 0.55)]
    simulation.run(until=5)
    assert (1000 - buyer.cash, buyer.orders) == (approx(5.5 + 0.08 * 10 * 0.55 * 0.45), [])
    assert seller.cash + seller.shares[1] == approx(1000 + 5.5 * 0.99)


@pytest.mark.parametrize(("latency", "time"), [(0.0, 2), (1.0, 2), (1.5, 4), (3.5, 5)])
def test_an_order_joins_the_first_batch_after_it_arrives(latency, time):
    once = {"kind": "periodic", "period": 100, "offset": 1}
    group = crowd(count=1, strategy="noise", schedule=once, latency=latency)
    result = both_speeds(scenario(group, book=EVERY_TWO, horizon=5))
    assert result.trades["time"].to_list() == [time]


def believers(strategies, beliefs, wealths, **more):
    return [
        crowd(name=str(k), count=1, cash=cash, strategy=own, belief=Fixed(probabilities=f), **more)
        for k, (own, f, cash) in enumerate(zip(strategies, beliefs, wealths, strict=True))
    ]


@pytest.mark.parametrize(
    ("strategies", "price"),
    [
        ([Kelly()] * 3, (0.7 + 2 * 0.55 + 3 * 0.35) / 6),
        (
            [Cara(tolerance=t) for t in (30, 20, 10)],
            expit(logit([0.7, 0.55, 0.35]) @ [3, 2, 1] / 6),
        ),
    ],
)
@pytest.mark.parametrize("tick", [0.01, 0.001])
def test_investors_in_one_batch_come_within_a_rung_of_the_equilibrium(strategies, price, tick):
    beliefs = [(0.7, 0.3), (0.55, 0.45), (0.35, 0.65)]
    groups = believers(strategies, beliefs, [100, 200, 300], schedule="once")
    result = run(scenario(*groups, maker="none", book={"batch": 100, "tick": tick}))
    assert result.summary()["prices"][0] == approx(price, abs=0.01)
    auction = run(scenario(*groups, auction=True))
    assert auction.summary()["prices"][0] == approx(price, abs=1e-10)
    assert result.traders["shares"].to_numpy() == approx(
        auction.traders["shares"].to_numpy(), abs=12
    )


# A batch's price seldom strays as far as these two would quote by default.
NARROW = {"glosten-milgrom": {"informed": 0.02}, "bayesian-quoter": {"sd": 0.02}}
BUILT_IN = [k for k, part in Strategy.kinds.items() if part.is_built_in() and k != "table"]


@pytest.mark.parametrize("maker", ["none", "lmsr"])
@pytest.mark.parametrize("kind", BUILT_IN)
def test_every_strategy_trades_in_batches(kind, maker):
    others = crowd(name="others", strategy={"kind": "zero-intelligence", "most": 20})
    strategy = {"kind": kind} | NARROW.get(kind, {})
    described = scenario(crowd(count=3, strategy=strategy), others, maker=maker, book={"batch": 1})
    assert both_speeds(described).groups()["trades"][0] > 0


@settings(max_examples=100)
@given(
    st.sampled_from(MAKERS),
    st.sampled_from([*STRATEGIES, "risk-neutral", {"kind": "kelly", "limit": 2}]),
    st.lists(
        st.sampled_from([{}, {"outcomes": 3}, {"void": True}, {"opens": 1.5, "closes": 4}]),
        min_size=1,
        max_size=2,
    ),
    st.sampled_from(
        [{}, {"taker_fee": 0.02, "resting_fee": "variance"}, {"tick": 0.1, "reset": True}]
    ),
    st.sampled_from([0.0, 0.7]),
    st.sampled_from([3.0, 1e4]),
    st.integers(0, 1000),
)
def test_money_is_conserved_and_the_bound_holds(
    maker, strategy, markets, book, latency, cash, seed
):
    bidder = {"kind": "zero-intelligence", "most": 20, "replace": False, "lifetime": 2}
    groups = [
        crowd(name=name, count=6, cash=cash, strategy=own, latency=latency)
        for name, own in (("bidders", bidder), ("tested", strategy))
    ]
    keys = {"markets": markets, "maker": maker, "book": book | {"batch": 0.9}, "world": {}}
    result = both_speeds(scenario(*groups, **keys, horizon=8, seed=seed))
    s, traders = result.summary(), result.traders
    gains = traders["cash"] - traders["opening_cash"]
    assert gains.sum() + s["profit"] + s["book_fees"] == approx(0, abs=1e-7)
    assert traders["profit"].to_numpy() == approx(gains.to_numpy(), abs=1e-7)
    assert s["worst_case_loss"] <= (math.inf if s["loss_bound"] is None else s["loss_bound"]) + 1e-9
    assert result.trades.filter(pl.col("trader") == pl.col("seller")).is_empty()
    if maker == "ls-lmsr":  # Its depth starts at its liquidity, and only grows.
        assert result.trades["depth"].is_between(100 - 1e-9, 100 + s["shares"] + 1e-9).all()


def test_a_batch_or_an_auction_can_fill_more_rows_than_a_page_has(monkeypatch):
    monkeypatch.setattr(Recorder, "page_bytes", 1)
    simulation, seller, buyer = floor(2, maker="none", book=EVERY_TWO)
    for _ in range(100):
        seller.sell("yes", 1, 0.5)
    buyer.buy("yes", 100, 0.5)
    assert simulation.finish().trades["cost"].to_list() == [0.5] * 100
    tape = run(scenario(crowd(count=100, strategy="kelly"), auction=True)).trades
    assert tape["trader"].to_list() == list(range(100))


def test_cara_traders_clear_at_the_weighted_geometric_mean():
    beliefs, tolerances = [(0.2, 0.3, 0.5), (0.6, 0.3, 0.1), (0.1, 0.1, 0.8)], [10, 20, 50]
    groups = believers([Cara(tolerance=t) for t in tolerances], beliefs, [1000] * 3)
    s = run(scenario(*groups, market={"outcomes": 3, "outcome": 0}, auction=True)).summary()
    assert s["prices"] == approx(softmax(tolerances @ np.log(beliefs) / 80), abs=1e-10)
    assert s["profit"] == approx(0, abs=1e-10)


@pytest.mark.parametrize(
    ("wealths", "price"), [((1, 1, 2), 0.5), ((1, 3, 1), 0.6), ((9, 1, 1), 9 / 11)]
)
def test_risk_neutral_traders_clear_at_manskis_quantile(wealths, price):
    """The price is the share of the wealth that is held by those who believe more than it."""
    groups = believers([RiskNeutral()] * 3, [(0.9, 0.1), (0.6, 0.4), (0.2, 0.8)], wealths)
    assert run(scenario(*groups, auction=True)).summary()["prices"][0] == approx(price, abs=1e-7)


@settings(max_examples=40)
@given(st.integers(2, 6), st.integers(1, 12), st.integers(0, 10**6))
def test_in_a_mixed_auction_everyone_holds_their_best(outcomes, count, seed):
    random = np.random.default_rng(seed)
    beliefs, wealths = random.dirichlet(np.ones(outcomes), count), random.lognormal(3, 1.5, count)
    tolerances = random.choice([0, 1, 100, math.inf], count)
    prices, holdings = equilibrium(Demands(beliefs, wealths, np.ones(count), tolerances))
    assert holdings.sum(axis=0) == approx(wealths.sum(), rel=1e-5)
    assert holdings @ prices == approx(wealths) and holdings.min() >= 0
    for belief, holding, tolerance in zip(beliefs, holdings, tolerances, strict=True):
        # What cash spent on each outcome adds is the same wherever they hold any, and no less there.
        gains = np.log(belief / prices) - (holding / tolerance if tolerance else np.log(holding))
        assert gains[holding > 0] == approx(gains.max(), abs=1e-5)


def test_bettors_in_auctions_stake_what_they_have_learned():
    """KT stakes the sum of its coins over their number plus one, and starts with one win."""
    groups = believers(["kt-bettor", "kelly"], [(0.8, 0.2), (0.2, 0.8)], [100, 100])
    market = {"outcomes": 2, "outcome": 0}
    result = run(scenario(*groups, market=market, auction=True, rounds=2, carry={"wealth": False}))
    prices = [(stake * 0.8 + 0.2) / (stake + 1) for stake in (1 / 2, 2 / 3)]
    assert result.markets["prices"].arr.first().to_list() == approx(prices)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"book": {"batch": 0}}, "book.batch"),
        ({"book": {"batch": 1e-9}}, "book.batch: it makes 1e.11 batches"),
        ({"auction": True, "traders": [{"strategy": "noise"}]}, "only kelly, cara"),
        ({"auction": True, "traders": [Traders(flow="alternating")]}, "only kelly, cara"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        run(Scenario.from_dict(changes))
