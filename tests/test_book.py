"""The order book against worked examples, a plain reference matcher and a convex solver."""

import math

import numpy as np
import polars as pl
import pytest
from helpers import both_speeds, crowd, scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize
from scipy.special import logsumexp

from oddsmith.agents import Fixed, Kelly, Strategy, Traders, compiled
from oddsmith.analysis.results.recorder import Recorder
from oddsmith.market import InputError, Order
from oddsmith.scenarios import Scenario, Simulation, run

YES_NO = {"outcomes": ["yes", "no"], "outcome": "yes"}


def floor(count=4, cash=1000.0, **changes):
    """A simulation at time 0, and so many traders to play by hand."""
    people = []

    def idle(env, me):
        people.append(me)
        yield from ()

    keys = {"market": YES_NO} if "markets" not in changes else {}
    group = Traders(count=count, cash=cash, process=idle)
    simulation = Simulation(Scenario(**keys | {"book": {}, "traders": [group]} | changes))
    simulation.run(until=1)
    return simulation, *people


def fills(simulation):
    tape = simulation.trades
    return tape.select("seller", pl.col("bundle").arr.first(), "cost").rows()


def test_the_maker_inside_the_book_step_by_step_and_at_once():
    table = [(8.004271, 4.082199), (20, 10.4), (15, 7.8), (12.062799, 6.453852), (30, 16.5)]
    table.append((4.049136, 2.247286))
    for limits in ([0.52, 0.55, 0.56], [0.56]):
        simulation, a, b, c, taker = floor()
        assert a.sell("yes", 20, limit=0.52) and b.buy("no", 15, 0.48) and c.sell("yes", 30, 0.55)
        for limit in limits:
            taker.cancel()
            taker.buy("yes", 100 - taker.shares[0], limit)
        assert (taker.shares[0], 1000 - taker.cash) == approx((89.116206, 47.483337), abs=1e-6)
        assert taker.book("yes") == ([(0.56, approx(10.883794, abs=1e-6))], [])
        assert taker.escrow == approx(6.094925, abs=1e-6)
        if len(limits) > 1:
            assert np.array(fills(simulation))[:, 1:] == approx(np.array(table), abs=1e-6)
    # The quote jumps back, and the resting bid pays what a taker would.
    simulation.maker.requote([0.5, 0.5])
    assert fills(simulation)[-1] == approx((-1, 10.883794, 5.589895), abs=1e-6)
    assert (taker.prices[0], taker.orders) == (approx(0.527183, abs=1e-6), [])
    summary = simulation.finish().summary()
    assert summary["revenue"] == approx(4.082199 + 6.453852 + 2.247286 + 5.589895, abs=1e-5)
    assert summary["shares"] == approx(100)


def test_a_purchase_of_one_outcome_fills_a_bid_for_another():
    _, bidder, taker = floor(2, market={"outcomes": 3})
    assert taker.cost([60, 0, 0]) == approx(24.219264, abs=1e-6)
    bidder.buy(1, 50, 0.30)
    fill = taker.place(Order([60, 0, 0]))
    assert (fill.cost, 1000 - taker.cash) == approx((23.849358, 23.849358), abs=1e-6)
    assert bidder.shares == approx([0, 19.019009, 0], abs=1e-6)
    assert taker.prices == approx([0.451959, 0.30, 0.248041], abs=1e-6)


@settings(max_examples=25)
@given(st.integers(2, 4), st.integers(0, 10**6))
def test_a_taker_pays_the_least_that_any_mix_of_orders_and_maker_costs(outcomes, seed):
    random = np.random.default_rng(seed)
    _, rester, taker = floor(2, cash=1e5, market={"outcomes": outcomes})
    for _ in range(8):
        side = random.choice([-1, 1])
        limit = 1 / outcomes - side * random.uniform(0.011, 0.15)
        rester.buy(int(random.integers(outcomes)), side * random.uniform(1, 30), limit)
    orders, bundle = rester.orders, random.normal(0, 60, outcomes)
    legs = np.array([np.eye(outcomes)[int(o.outcome)] * o.shares for o in orders])
    pay = np.array([o.shares * o.limit for o in orders])

    def cost(parts):
        return 100 * logsumexp((bundle + parts @ legs) / 100, b=1 / outcomes) - parts @ pay

    best = minimize(cost, np.zeros(8), bounds=[(0, 1)] * 8, tol=1e-14).fun
    taker.trade(bundle)
    assert taker.cash + taker.shares == approx(1e5 + bundle - best, abs=1e-4)


@pytest.mark.parametrize("maker", [{"fee": 0.04}, {"kind": "ls-lmsr", "alpha": 0.05}])
def test_a_makers_fee_or_spread_counts_in_the_best_price(maker):
    simulation, seller, taker = floor(2, maker=maker)
    seller.sell("yes", 10, 0.51)
    taker.buy("yes", 10)
    assert fills(simulation) == [(0, 10, approx(5.1))]
    assert taker.buy("yes", 10, 0.51) and len(taker.orders) == 1  # Past the quote, but not the ask.
    assert taker.buy("yes", 1000, 0.6, lifetime=0)
    assert taker.cost([1e-4, 0]) / 1e-4 == approx(0.6, abs=1e-4)


class Reference:
    """Price, then time, for shares of yes. A trader who meets their own order cancels it."""

    def __init__(self):
        self.orders, self.fills = [], []

    def cancel(self, trader):
        self.orders = [order for order in self.orders if order[0] != trader]

    def place(self, trader, side, tick, shares, expires, post_only, now):
        self.orders = [order for order in self.orders if order[4] > now]
        others = [o for o in self.orders if o[1] == -side and side * (tick - o[2]) >= 0]
        if post_only and others:
            return
        for order in sorted(others, key=lambda order: side * order[2]):
            if not shares:
                break
            size = 0 if order[0] == trader else min(shares, order[3])
            if size:
                self.fills.append((trader, order[0], side * size, order[2]))
            shares, order[3] = shares - size, order[3] - size if size else 0
        self.orders = [order for order in self.orders if order[3]]
        if shares:
            self.orders.append([trader, side, tick, shares, expires])


actions = st.tuples(
    st.integers(0, 4),
    st.sampled_from(["buy yes", "sell yes", "buy no", "sell no", "buy yes", "sell yes", "cancel"]),
    st.sampled_from([1, 48, 49, 50, 51, 63, 64, 65, 99]),
    st.integers(1, 6),
    st.sampled_from([math.inf, math.inf, 0, 3]),
    st.sampled_from([False, False, False, True]),
)


@settings(max_examples=150)
@given(st.lists(actions, max_size=60))
def test_it_agrees_with_a_plain_matcher(steps):
    simulation, *people = floor(5, cash=1e6, maker="none")
    reference = Reference()
    for now, (trader, action, tick, shares, lifetime, post_only) in enumerate(steps, 2):
        simulation.run(until=now)
        if action == "cancel":
            people[trader].cancel()
            reference.cancel(trader)
            continue
        verb, outcome = action.split()
        limit = (tick if outcome == "yes" else 100 - tick) / 100
        getattr(people[trader], verb)(
            outcome, shares, limit, lifetime=lifetime, post_only=post_only
        )
        side = 1 if action in ("buy yes", "sell no") else -1
        reference.place(trader, side, tick, shares, now + lifetime, post_only, now)
    tape = simulation.trades
    shares = tape["bundle"].to_numpy() @ [1, -1]
    ticks = (100 * tape["prices"].arr.first()).round()
    assert list(zip(tape["trader"], tape["seller"], shares, ticks, strict=True)) == reference.fills
    for trader, me in enumerate(people):
        bought = [(size, tick) for taker, _, size, tick in reference.fills if taker == trader]
        bought += [(-size, tick) for _, seller, size, tick in reference.fills if seller == trader]
        spent, net = (
            sum(size * tick / 100 for size, tick in bought),
            sum(size for size, _ in bought),
        )
        assert me.cash + me.shares == approx([1e6 - spent + net, 1e6 - spent], abs=1e-7)


def test_a_cancelled_order_in_the_middle_of_a_queue_and_two_at_one_instant():
    simulation, a, b, c, taker = floor(maker="none")
    for seller in (a, b, c):
        seller.sell("yes", 1, 0.5)
    taker.buy("yes", 1, 0.5)
    assert b.cancel(b.orders[0]) and not b.cancel()
    taker.buy("yes", 2, 0.5)
    assert fills(simulation) == [(0, 1, 0.5), (2, 1, 0.5)]
    assert [(o.outcome, o.shares, o.limit) for o in taker.orders] == [("yes", 1, 0.5)]


def test_escrow_covers_every_partial_fill_across_markets():
    simulation, me = floor(1, cash=10, maker="none", markets=[{"name": "a"}, {"name": "b"}])
    a, b = me.markets.values()
    assert a.buy(0, 10, 0.4, lifetime=5) and a.sell(0, 10, 0.7)  # Only one of the two can lose.
    assert (me.cash, me.escrow) == approx((10, 4))
    assert not b.sell(0, 10, 0.39) and b.refusal == "not enough cash"
    simulation.run(until=6)
    assert b.sell(0, 10, 0.39) and me.escrow == approx(3 + 6.1)


def test_takers_and_resting_orders_pay_their_own_fees():
    book = {"taker_fee": {"kind": "variance", "rate": 0.07}, "resting_fee": 0.01}
    simulation, seller, taker = floor(2, maker="none", book=book)
    seller.sell("yes", 100, 0.6)
    assert taker.buy("yes", 150)
    assert (1000 - taker.cash, taker.shares[0]) == approx((60 + 0.07 * 100 * 0.24, 100))
    assert seller.cash + seller.shares == approx([1000 + 59.4 - 100, 1000 + 59.4])
    assert not taker.buy("yes", 1) and taker.refusal == "nobody to trade with"
    summary = simulation.finish().summary()
    assert (summary["book_fees"], summary["profit"], summary["fees"]) == approx((2.28, 0, 0))
    assert (summary["orders"], summary["trades"], summary["volume"]) == approx((3, 1, 60))


def test_a_late_cancellation_is_picked_off():
    class Quoter(Strategy):
        @compiled
        def act(self, trader, market, time):
            market.book.cancel()
            market.book.ask(0, 5.0, 0.5 if time < 5 else 0.9)

    def sniper(env, me):
        yield env.timeout(6.5)
        me.memory["filled"] = me.buy(0, 5, 0.5, lifetime=0)

    for latency, filled in ((0.25, False), (1.0, True)):
        clock = {"kind": "periodic", "period": 3}
        groups = (
            crowd(count=1, strategy=Quoter(), schedule=clock, latency=latency),
            Traders(process=sniper),
        )
        result = both_speeds(scenario(*groups, maker="none", book={}))
        assert result.memory["traders"] == [{"filled": filled}]


def test_kelly_takes_what_is_worth_taking_and_may_leave_an_order():
    def seller(env, me):
        me.sell(0, 10, 0.5)
        me.sell(0, 1000, 0.6)
        yield from ()

    believer = {
        "count": 1,
        "cash": 100,
        "belief": Fixed(probabilities=(0.7, 0.3)),
        "schedule": "once",
    }
    groups = [crowd(**believer, strategy=Kelly()), Traders(process=seller)]
    shares = run(scenario(*groups, maker="none", book={})).traders["shares"][0][0]
    assert shares == approx(10 + 0.7 * 95 / 0.6 - 0.3 * 105 / 0.4, rel=1e-4)
    simulation = Simulation(
        scenario(crowd(**believer, strategy=Kelly(rest=0.5)), maker="none", book={}), cash=1
    )
    simulation.run(until=20)
    assert simulation.me.book().bids == [(0.6, approx(100 * (0.7 / 0.6 - 0.3 / 0.4)))]


MAKERS = [
    "none",
    "lmsr",
    {"fee": 0.03},
    "quadratic",
    "constant-product",
    "ls-lmsr",
    "hedged",
    "optimistic",
]
STRATEGIES = ["kelly", "nudge", "noise", "momentum", "manipulator", "arbitrageur", "cara"]
STRATEGIES += [{"kind": kind, "rest": 0.5} for kind in ("kelly", "risk-neutral", "kt-bettor")]


@settings(max_examples=60)
@given(
    st.sampled_from(MAKERS),
    st.sampled_from(STRATEGIES),
    st.lists(
        st.sampled_from([{}, {"outcomes": 3}, {"void": True}, {"closes": 4}]),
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
    described = scenario(
        *groups, markets=markets, maker=maker, book=book, world={}, horizon=8, seed=seed
    )
    result = both_speeds(described)
    s, traders = result.summary(), result.traders
    gains = traders["cash"] - traders["opening_cash"]
    assert gains.sum() + s["profit"] + s["book_fees"] == approx(0, abs=1e-7)
    assert traders["profit"].to_numpy() == approx(gains.to_numpy(), abs=1e-7)
    assert traders["expected_profit"].sum() + s["expected_profit"] + s["book_fees"] == approx(
        0, abs=1e-7
    )
    assert s["worst_case_loss"] <= (math.inf if s["loss_bound"] is None else s["loss_bound"]) + 1e-9


@settings(max_examples=30)
@given(
    st.sampled_from(["lmsr", "hedged", "optimistic", "constant-product"]),
    st.integers(2, 4),
    st.integers(0, 1000),
)
def test_the_quote_stays_between_the_best_bid_and_ask(maker, outcomes, seed):
    groups = (
        crowd(strategy={"kind": "zero-intelligence", "most": 30}),
        crowd(name="b", strategy="noise"),
    )
    described = scenario(*groups, maker=maker, book={}, market={"outcomes": outcomes}, seed=seed)
    simulation = Simulation(described, cash=1)
    for time in range(1, 6):
        simulation.run(until=time)
        for outcome, price in enumerate(simulation.prices):
            bids, asks = simulation.me.book(outcome)
            assert [*bids, (0,)][0][0] - 1e-7 <= price <= [*asks, (1,)][0][0] + 1e-7


def test_an_order_can_fill_more_rows_than_a_page_has(monkeypatch):
    monkeypatch.setattr(Recorder, "page_bytes", 1)
    simulation, seller, taker = floor(2, maker="none")
    for _ in range(700):
        seller.sell("yes", 1, 0.5, lifetime=50)
    taker.buy("yes", 700)
    assert fills(simulation) == [(0, 1, 0.5)] * 700


def test_zero_intelligence_traders_reach_gode_and_sunders_efficiency():
    values = np.arange(5, 100, 10)
    groups = [
        crowd(
            name=f"{side} {value}",
            count=1,
            belief=Fixed(probabilities=(value / 100, 1 - value / 100)),
            strategy={"kind": "zero-intelligence", "side": side, "units": 1, "replace": False},
        )
        for side in ("buy", "sell")
        for value in values
    ]
    described = scenario(*groups, maker="none", book={"reset": True}, horizon=1500, rounds=600)
    tape, surplus = run(described).trades, np.append(values, -values)
    efficiency = (surplus[tape["trader"]] + surplus[tape["seller"]]).sum() / 600 / 250
    assert efficiency == approx(0.9445, abs=4 * 0.054 / math.sqrt(600))


@pytest.mark.parametrize(("strength", "mean"), [(5, 0.741693), (25, 0.766107), (100, 0.781030)])
def test_zero_intelligence_prices_have_othmans_bias(strength, mean):
    belief = {"kind": "dirichlet", "concentration": strength / 2, "mean": [0.8, 0.2]}
    group = crowd(count=300_000, belief=belief, schedule="once", strategy="zero-intelligence")
    result = run(scenario(group, maker="none", book={"tick": 0.0001, "reset": True}))
    prices = result.trades["prices"].arr.first()
    assert prices.mean() == approx(mean, abs=4 * prices.std() / math.sqrt(len(prices)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"maker": "none"}, r"add a \[book\]"),
        ({"book": {"tick": 0.03}}, "book.tick: must divide 1"),
        ({"book": {}, "market": {"events": ["a"]}}, "no securities"),
        ({"book": {}, "market": {"outcomes": 101}}, "100 outcomes"),
        ({"traders": [{"strategy": "zero-intelligence"}]}, r"needs a \[book\]"),
        ({"traders": [{"strategy": {"kind": "kelly", "rest": 0.5}}]}, r"needs a \[book\]"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        run(Scenario.from_dict(changes))


def test_a_limit_needs_a_book_and_a_price():
    with pytest.raises(ValueError, match=r"\[book\]"):
        Simulation(Scenario(), cash=1).me.buy(0, 1, 0.5)
    with pytest.raises(ValueError, match="limit from 0 to 1"):
        floor(1)[1].buy(0, 1, 52)


def test_a_strategy_reads_the_best_bid_and_ask():
    seen = []

    class Quoting(Strategy):
        def act(self, trader, market, time):
            book = market.book
            seen.append([book.best_bid(0), book.best_ask(0), book.best_bid(1), book.best_ask(1)])
            book.bid(0, 1, 0.3)
            book.ask(0, 1, 0.6)

    run(scenario(crowd(count=1, strategy=Quoting()), maker="none", book={}))
    assert seen[0] == [0, 1, 0, 1] and seen[1] == approx([0.3, 0.6, 0.4, 0.7])
