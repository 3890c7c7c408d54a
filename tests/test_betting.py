"""Coin betting: worked values, another implementation, and the proven bounds."""

import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx

from oddsmith.market import KT, Cocob, InputError, yardsticks
from oddsmith.market.fitting import classify, minimise, regress
from oddsmith.scenarios import reproduce

COINS = [1, -0.5, 0.25, 1, -1, 0.75]
BETTORS = [KT(), Cocob(), Cocob(wealth=3, caution=2.5, head_start=0.1)]


def close(value):
    return approx(value, abs=1e-10)


def looser_bound(bettor, coins):
    alpha, scale = bettor.gaussian_bound(coins)
    return math.log(scale) + np.square(np.sum(coins, axis=0)).sum() / (2 * alpha)


def test_cocob_worked_example():
    bets = Cocob().bets(COINS)
    fractions = [0, 0.321512737532, 0.141893193767, 0.197375320225, 0.352609851992, 0.129700076334]
    assert bets.fractions[:-1] == close(fractions)
    assert bets.wealth[-1] == close(0.739160676155)
    assert math.exp(Cocob().log_potential(COINS)) == close(0.626055629362)
    assert math.exp(looser_bound(Cocob(), COINS)) == close(0.523180582978)


@pytest.mark.parametrize(
    ("coins", "expected"),
    [
        ([1, 1, -1, 1], (0.625, 0.625, 0.421875)),
        (COINS, (0.659561157227, 0.377031545437, 0.246714554418)),
    ],
)
def test_kt_worked_examples(coins, expected):
    logs = (
        KT().bets(coins).log_wealth[-1],
        KT().log_potential(coins),
        yardsticks.kt_wealth_bound(coins),
    )
    assert np.exp(logs) == close(expected)


def test_vector_worked_example():
    coins, bettor = [(0.6, 0.8), (0.5, 0), (0, -0.5), (0.6, 0.8)], Cocob()
    bets = bettor.bets(coins)
    assert bets.stakes[3] == close([0.261652457923, 0.071359761252])
    assert bets.wealth[-1] == close(1.191173060158)
    assert math.exp(bettor.log_potential(coins)) == close(0.982886228338)
    assert bettor.regret(coins, (3, 4)) == close(9.308826939842)
    assert bettor.regret_bound(coins, (3, 4)) == close(24.982568140019)


def test_yardsticks():
    assert yardsticks.best_fixed_fraction([1, 1, -1, 1]) == close((0.5, math.log(1.6875)))
    assert yardsticks.best_fixed_fraction([-1, -1]) == close((-1, math.log(4)))
    assert yardsticks.kelly([1, -1], [0.6, 0.4]).fraction == close(0.2)
    assert yardsticks.wealth_ceiling(10, 6) == close(9.142857142857)
    assert yardsticks.price_of_hindsight(10) == close(4.66021568)
    assert yardsticks.gaussian_conjugate(3, 2, 1) == close(3.291095710636)


def test_kt_can_beat_the_best_fixed_fraction_on_a_continuous_coin():
    coins = [0.1] * 100 + [-1] * 10
    assert KT().bets(coins).wealth[-1] == approx(1.4849, abs=1e-4)
    assert yardsticks.best_fixed_fraction(coins).log_growth == close(0)


@pytest.mark.parametrize(("bettor", "growth"), [(Cocob(), 0.014908489864), (KT(), 0.008756780747)])
def test_limiting_growth(bettor, growth):
    log_wealth = bettor.bets(np.tile([0.5, -0.5, 0.5, -0.5, 0.5], 400_000)).log_wealth
    assert (log_wealth[-1] - log_wealth[-100_001]) / 100_000 == approx(growth, abs=1e-6)


def test_kt_matches_parameterfree(data):
    vectors = json.loads((data / "vectors/kt_parameterfree.json").read_text())
    runs = vectors["runs"]
    assert len(runs) >= 5
    for run in runs:
        coins = -np.array(vectors["gradients"][run["gradients"]])
        stakes = KT(wealth=run["params"]["w"]).bets(coins).stakes[1:]
        assert stakes == approx(np.array(run["x_after_step"]), rel=1e-9, abs=1e-12)


def check_bounds(bettor, coins, comparator):
    final, guaranteed = bettor.bets(coins).log_wealth[-1], bettor.log_potential(coins)
    assert final >= guaranteed - 1e-9
    assert guaranteed >= looser_bound(bettor, coins) - 1e-9
    assert bettor.regret(coins, comparator) <= bettor.regret_bound(coins, comparator) + 1e-9


@pytest.mark.parametrize("bettor", BETTORS)
@given(arrays(float, (40, 3), elements=st.floats(-1, 1)), st.floats(-100, 100))
def test_bounds_on_random_coins(bettor, coins, comparator):
    check_bounds(bettor, coins[:, 0], comparator)
    check_bounds(bettor, coins / math.sqrt(3), [comparator, 1, -2])
    assert KT().log_potential(coins[:, 0]) >= yardsticks.kt_wealth_bound(coins[:, 0]) - 1e-9


@pytest.mark.parametrize("bettor", BETTORS)
@pytest.mark.parametrize("size", [1, 0.3])
def test_bounds_against_an_adversary(bettor, size):
    betting, coins = bettor.start(), [1.0] * 20
    betting.play(coins)
    for _ in range(500):
        coins.append(-size if betting.stake > 0 else 1)
        betting.update(coins[-1])
    assert betting.wealth == approx(bettor.bets(coins).wealth[-1])
    check_bounds(bettor, coins, 5)


def test_on_every_binary_sequence_kt_earns_its_potential_and_at_most_half_of_hindsight():
    for coins in itertools.product([1, -1], repeat=8):
        earned = KT().bets(coins).log_wealth[-1]
        assert earned == close(KT().log_potential(coins))
        assert earned <= yardsticks.best_fixed_fraction(coins).log_growth - math.log(2) + 1e-12


def test_a_coin_longer_than_one_is_refused():
    with pytest.raises(InputError, match="coin 2"):
        KT().bets([0.5, 1.5])


def test_online_convex_optimisation():
    assert minimise(lambda w: np.sign(w - 10), steps=20).mean == approx(5.877, abs=1e-3)
    target = np.array([3, -4])
    far = minimise(lambda w: (w - target) / np.linalg.norm(w - target), 5000, dimension=2)
    assert far.mean == approx(target, abs=0.1)


def test_online_to_batch_worked_example():
    fit = classify([(1, 0), (0.6, 0.8), (0, 1), (0.8, -0.6)], [1, 1, 0, 1], intercept=False)
    assert fit.weights[:, 0] == close([0.171075500604, 0.021712412687])


def test_models_learn_without_tuning_at_any_scale():
    random = np.random.default_rng(0)
    points = random.uniform(-1, 1, (4000, 2))
    features, learn, test = 1e4 * points + 5e4, slice(3000), slice(3000, None)
    ring = np.where(np.linalg.norm(points, axis=1) < 0.8, "in", "out")
    thirds = np.digitize(np.arctan2(*points.T), [-1.05, 1.05])
    for labels, kernel in ((ring, "rbf"), (thirds, "linear")):
        fit = classify(features[learn], labels[learn], kernel, passes=3)
        assert (fit.predict(features[test]) == labels[test]).mean() > 0.9
    for values, kernel in ((300 * points[:, 0] + 7, "linear"), (np.sin(3 * points[:, 0]), "rbf")):
        fit = regress(features[learn], values[learn], kernel, passes=3)
        assert np.abs(fit.predict(features[test]) - values[test]).mean() < 0.15 * values.std()


def test_reproduce():
    result = reproduce(runs=40)
    summary = result.summary()
    assert (result.table("table1")["entropy"] > 0).all()
    assert [row["minus_regret"] for row in summary["table2"]] == approx(
        [44.448, 30.617, 12.840], abs=1e-3
    )
    expected = [0.6, 0.8, -7.9, -188, -1.0, 66, 930, -190]
    for row, lead in zip(summary["figure2"], expected, strict=True):
        assert row["cocob_over_kt"] == approx(lead, abs=5 * row["standard_error"] + 0.05)
