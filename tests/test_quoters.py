"""The quoters against their models' values, and the wake-up that a fill gives them."""

import itertools
import math

import numpy as np
import pytest
from helpers import both_speeds, crowd, scenario
from pytest import approx
from scipy import stats
from scipy.special import logsumexp

from oddsmith.agents import Fixed, Strategy, Traders
from oddsmith.agents.traders.quotes import (
    bayesian_half_spread,
    bayesian_update,
    glosten_milgrom_quotes,
    inventory_quotes,
)
from oddsmith.market import InputError
from oddsmith.scenarios import Simulation, run

NEVER = {"kind": "periodic", "period": 1e6}
FINE = {"maker": "none", "book": {"tick": 0.0001}}


def facing(strategy, cash=1000.0, schedule=NEVER, **changes):
    """A simulation with one quoter, whose customer is `simulation.me`."""
    belief = Fixed(probabilities=(0.6, 0.4))
    quoter = crowd(count=1, cash=cash, belief=belief, schedule=schedule, strategy=strategy)
    return Simulation(scenario(quoter, **FINE | changes), cash=1000)


def quotes_at(time, simulation):
    simulation.run(until=time)
    bids, asks = simulation.me.book()
    return bids[0][0], asks[0][0]


def outward(bid, ask):
    return approx((math.floor(bid * 1e4 + 1e-6) / 1e4, math.ceil(ask * 1e4 - 1e-6) / 1e4))


def test_the_formulas_to_the_digit():
    assert inventory_quotes(0.6, 10.0, 0.01, 50.0, 0.0) == approx((0.554558, 0.596997), abs=5e-7)
    assert inventory_quotes(0.6, 10.0, 0.01, 50.0, 50.0) == approx((0.575336, 0.615770), abs=5e-7)
    assert glosten_milgrom_quotes(0.5, 0.2, 2.0) == approx((3 / 5, 27 / 35), abs=1e-14)
    half = bayesian_half_spread(0.1**2, 0.05)
    assert half / math.hypot(0.1, 0.05) == approx(1.662007, abs=5e-7)
    mean, variance = bayesian_update(0.5, 0.1**2, 0.05, 0.5 + half, math.inf)
    assert (0.5 + half, mean, variance**0.5) == approx((0.685818, 0.685818, 0.055627), abs=5e-7)
    mean, variance = bayesian_update(0.5, 0.1**2, 0.05, 0.5 - half, 0.5 + half)
    assert (mean, variance**0.5) == approx((0.5, 0.083960), abs=5e-7)


@pytest.mark.parametrize(("held", "arrivals"), [(-40.0, 3.0), (0.5, 0.01), (60.0, 3000.0)])
def test_the_inventory_quotes_against_scipys_skellam(held, arrivals):
    p, gamma, k, jumps = 0.3, 0.05, 20.0, np.arange(-600, 601)
    mean = arrivals * (1 + gamma / k) ** (-1 - k / gamma)

    def h(n):
        worth = -np.log(1 - p + p * np.exp(-gamma * (n + jumps))) / gamma
        chances = stats.skellam.logpmf(jumps, mean, mean)
        return p * n + logsumexp(chances + k * (worth - p * (n + jumps))) / k

    markup = math.log(1 + gamma / k) / gamma
    expected = h(held + 1) - h(held) - markup, h(held) - h(held - 1) + markup
    assert inventory_quotes(p, held, gamma, k, arrivals) == approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("time", "quotes"), [(50, (0.575336, 0.615770)), (100 - 1e-6, (0.554558, 0.596997))]
)
def test_the_inventory_quoter_leans_harder_at_the_close(time, quotes):
    clock = {"kind": "periodic", "period": time}
    simulation = facing("inventory-quoter", schedule=clock, horizon=100)
    for moment in range(1, 11):
        simulation.run(until=moment)
        assert simulation.me.sell(0, 1)
    assert quotes_at(time + 1e-7, simulation) == outward(*quotes)


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
def test_glosten_and_milgroms_quotes_after_two_purchases_and_a_sale(engine):
    simulation = facing({"kind": "glosten-milgrom", "size": 5}, engine=engine)
    table = [(2 / 5, 3 / 5), (1 / 2, 9 / 13), (3 / 5, 27 / 35), (1 / 2, 9 / 13)]
    for time, (quotes, shares) in enumerate(zip(table, (5, 5, -5, 5), strict=True), 1):
        assert quotes_at(time, simulation) == outward(*quotes)
        assert simulation.me.buy(0, shares)


def test_glosten_milgrom_expects_no_profit_over_all_paths_but_for_the_ticks():
    paths = np.array(list(itertools.product([1, -1], repeat=8)))

    def customer(env, me):
        me.memory["round"] = me.memory.get("round", -1) + 1
        for side in paths[me.memory["round"]]:
            yield env.timeout(1)
            assert me.buy(0, side)

    quoter = crowd(count=1, schedule=NEVER, strategy="glosten-milgrom")
    tape = run(scenario(quoter, Traders(process=customer, cash=1e4), rounds=256, **FINE)).trades
    revenue = tape["cost"].to_numpy().reshape(256, 8).sum(axis=1)
    if_yes, if_no = (0.5 + 0.1 * paths).prod(axis=1), (0.5 - 0.1 * paths).prod(axis=1)
    profit = (if_yes @ (revenue - paths.sum(axis=1)) + if_no @ revenue) / 2
    assert 0 <= profit < 8 * 0.0001


@pytest.mark.parametrize(("assumed", "expected"), [(0.4, 0.0), (0.0, -8 * 0.4 / 2)])
def test_glosten_milgrom_breaks_even_against_unit_traders_if_it_knows_them(assumed, expected):
    quoter = crowd(
        count=1, schedule=NEVER, strategy={"kind": "glosten-milgrom", "informed": assumed}
    )
    customers = crowd(
        name="customers",
        count=8,
        belief={"kind": "bayesian", "accuracy": 1},
        schedule="once",
        strategy={"kind": "unit", "informed": 0.4},
    )
    fresh = {"world": {"polls": 1}, "rounds": 1000, "carry": {"beliefs": False}}
    result = run(scenario(quoter, customers, **FINE | fresh))
    outcomes = result.markets["outcome"].to_numpy().repeat(8)
    paid = result.trades["bundle"].to_numpy()[np.arange(8000), outcomes]
    profits = (result.trades["cost"].to_numpy() - paid).reshape(-1, 8).sum(axis=1)
    assert profits.mean() == approx(expected, abs=4 * profits.std() / math.sqrt(1000))


def half_spread_by_quadrature(sd):
    """The x at which the mean value, given a signal above x, is x."""
    values, half = np.linspace(-1, 1, 2001), 0.0
    for _ in range(100):
        weights = stats.norm.pdf(values, 0, sd) * stats.norm.sf(half, values, 0.05)
        half = weights @ values / weights.sum()
    return half


def test_the_bayesian_quoter_learns_from_a_fill_and_from_silence():
    simulation = facing("bayesian-quoter")
    assert quotes_at(1, simulation) == outward(1 - 0.685818, 0.685818)
    simulation.me.buy(0, 1)
    half = half_spread_by_quadrature(0.055627)
    assert quotes_at(2, simulation) == approx((0.685818 - half, 0.685818 + half), abs=2e-4)
    simulation = facing({"kind": "bayesian-quoter", "patience": 2}, schedule="periodic")
    assert quotes_at(1.5, simulation) == outward(1 - 0.685818, 0.685818)
    half = half_spread_by_quadrature(0.083960)
    assert quotes_at(2.5, simulation) == approx((0.5 - half, 0.5 + half), abs=2e-4)


def test_quotes_keep_within_cash_and_never_take():
    simulation = facing({"kind": "glosten-milgrom", "size": 100}, cash=2)
    simulation.run(until=1)
    (bid,), (ask,) = simulation.me.book()
    assert 0 < bid[0] * bid[1] <= 2 and 0 < (1 - ask[0]) * ask[1] <= 2
    simulation = facing("inventory-quoter", maker="lmsr")  # Its bid is above the maker's 0.5.
    simulation.run(until=1)
    assert simulation.me.book().bids == [] and simulation.me.book().asks
    assert simulation.trades.is_empty()


@pytest.mark.parametrize("kind", ["inventory-quoter", "glosten-milgrom", "bayesian-quoter"])
def test_a_quoter_refuses_more_outcomes_or_no_book(kind):
    with pytest.raises(InputError, match=f"{kind} quotes a market with two outcomes, not 3"):
        run(scenario(crowd(strategy=kind), book={}, market={"outcomes": 3}))
    with pytest.raises(InputError, match=r"needs a \[book\]"):
        run(scenario(crowd(strategy=kind)))


@pytest.mark.parametrize(
    ("schedule", "latency", "woken"),
    [
        ({}, 0.0, [0, 1, 2, 3, 4]),
        ({}, 1.5, [0, 2, 4]),
        ({"enter": 1.5}, 0.0, [1.5, 2, 3, 4]),
        ({"leave": 2.5}, 0.0, [0, 1, 2]),
        ({"enter": 30}, 0.0, []),
    ],
)
def test_a_watcher_wakes_at_the_open_and_on_each_fill(schedule, latency, woken):
    times = []

    class Watcher(Strategy):
        watches_fills = True

        def act(self, trader, market, time):
            times.append(time)
            market.book.ask(0, 1.0, 0.5)
            market.book.ask(0, 1.0, 0.5)

    def customer(env, me):
        for _ in range(4):
            yield env.timeout(1)
            me.buy(0, 2)  # Two fills at once make one wake-up.

    watcher = crowd(count=1, strategy=Watcher(), schedule=NEVER | schedule, latency=latency)
    both_speeds(scenario(watcher, Traders(process=customer), rounds=2, **FINE))
    assert times == woken * 4  # Two rounds at each of two speeds.
