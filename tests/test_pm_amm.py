"""Paradigm's pm-AMM against its invariant, and its losses to an arbitrageur against theory."""

import math

import numpy as np
import pytest
from helpers import both_speeds, crowd, scenario
from pytest import approx
from scipy.stats import norm

from oddsmith.agents import Traders
from oddsmith.market import InputError, PmAmm
from oddsmith.scenarios import Scenario, Simulation, replay, run

V0 = 100 / math.sqrt(2 * math.pi)


def test_the_reserves_stay_on_the_invariant():
    desk = PmAmm(liquidity=100).open(2)
    assert desk.loss_bound == approx(39.894228)
    for bundle in np.random.default_rng(1).normal(0, 60, (30, 2)):
        desk.trade(bundle)
        yes, no = V0 + desk.profits
        gap = no - yes
        assert gap * norm.cdf(gap / 100) + 100 * norm.pdf(gap / 100) == approx(no, abs=1e-9)
        assert desk.quote[0] == approx(norm.cdf(gap / 100))


@pytest.mark.parametrize("price", [1e-200, 1e-9, 0.2, 0.5, 0.9])
def test_a_target_is_reached(price):
    bundle = PmAmm(liquidity=100).open(2).bundle_to([price, 1 - price])
    assert bundle[0] - bundle[1] == approx(100 * norm.ppf(price), abs=1e-9)


def test_decay_keeps_the_price_and_shrinks_the_depth():
    simulation = Simulation(Scenario(maker=PmAmm(decay=True)), cash=100)
    simulation.me.buy(0, 50)
    simulation.run(until=75)
    assert (simulation.prices[0], simulation.maker.liquidity) == approx((0.691462, 50), abs=1e-6)
    assert simulation.me.cost([0, 25]) == approx(25 - 29.885428 / 2)
    simulation.maker.requote([0.5, 0.5])
    simulation.run(until=93.75)
    assert simulation.maker.liquidity == approx(25)


@pytest.mark.parametrize(("decay", "expected"), [(False, 1), (True, 0.544)])
def test_the_expected_loss_to_arbitrage(decay, expected):
    """With a Brownian score and n arbitrages it is V₀, or V₀ mean_j (j − √(j(j − 1))) with decay.

    Each arbitrage here meets the depth from the start of its step, so the last takes all that is left.
    """
    steps = np.arange(1, 21)
    if decay:
        assert np.mean(steps - np.sqrt(steps * (steps - 1))) == approx(expected, abs=1e-3)

    def arbitrageur(env, me):
        score, loss = 0.0, 0.0
        for left in steps[::-1] - 1:
            score += me.random.normal()
            chance = norm.cdf(score / math.sqrt(left)) if left else float(score > 0)
            cash, shares = me.cash, me.shares
            me.move_to([chance, 1 - chance])
            loss += me.cash - cash + (me.shares - shares) @ [chance, 1 - chance]
            yield env.timeout(1)
        me.memory.setdefault("losses", []).append(loss)

    group = Traders(process=arbitrageur, cash=1e9)
    result = run(scenario(group, maker=PmAmm(decay=decay), rounds=300))
    losses = np.array(result.memory["traders"][0]["losses"])
    assert losses.mean() == approx(expected * V0, abs=4 * losses.std() / math.sqrt(300))


def test_built_in_traders_meet_the_decay_and_the_bound_holds():
    group = crowd(latency=0.1)
    result = both_speeds(scenario(group, maker=PmAmm(decay=True)))
    scores = norm.ppf([0.5, *result.trades["prices"].arr.first()])
    shares = result.trades["bundle"].to_numpy() @ [1, -1]
    depths = 100 * np.sqrt(1 - result.trades["time"].to_numpy() / 20)
    assert shares == approx(depths * np.diff(scores), abs=1e-6)
    assert result.summary()["worst_case_loss"] < result.summary()["loss_bound"] == approx(V0)


def test_what_it_cannot_do_is_refused():
    with pytest.raises(InputError, match="two outcomes, and this market has 3"):
        PmAmm().open(3)
    with pytest.raises(InputError, match="does not say when its markets close"):
        replay(np.eye(2), PmAmm(decay=True))
