"""Learners on the simplex: the papers' figures, Lemma 1, and the proven bounds."""

import math

import numpy as np
import pytest
from helpers import alternating, scenario
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.optimize import minimize
from scipy.special import softmax, xlogy

from oddsmith.agents import Alternating, StrongLeaders, Traders
from oddsmith.analysis.diagnosis import conditions
from oddsmith.market import (
    BettingExperts,
    CoinBetting,
    InputError,
    Learner,
    Learning,
    Lmsr,
    Mean,
    MirrorDescent,
    MovingAverage,
    Optimistic,
    Predictor,
    Seasonal,
    Tracking,
)
from oddsmith.market.yardsticks import be_the_leader
from oddsmith.scenarios import run

LOSSES = arrays(float, (12, 3), elements=st.floats(-1, 1))
REGULARISERS = {"entropy": lambda x: xlogy(x, x).sum(), "euclidean": lambda x: x @ x / 2}


def argmin_on_simplex(objective):
    on_simplex = {"type": "eq", "fun": lambda x: x.sum() - 1}
    options = {"bounds": [(1e-12, 1)] * 3, "constraints": on_simplex, "tol": 1e-13}
    return minimize(objective, [1 / 3] * 3, method="SLSQP", **options).x


@pytest.mark.parametrize("geometry", REGULARISERS)
@pytest.mark.parametrize("rate", ["fixed", "sqrt", "adaptive"])
@given(LOSSES)
def test_lemma_1_lazy_descent_is_the_regularised_leader_with_a_guess(geometry, rate, losses):
    changes = np.linalg.norm(np.diff(losses, axis=0, prepend=0), axis=1)
    path = np.linalg.norm(losses, axis=1) @ changes
    step = {"fixed": 0.5, "sqrt": 0.5 / 13**0.5, "adaptive": (4 + path) ** -0.5}[rate]
    guessed = step * (losses.sum(axis=0) + losses[-1])
    expected = argmin_on_simplex(lambda x: guessed @ x + REGULARISERS[geometry](x))
    played = MirrorDescent(step=0.5, geometry=geometry, rate=rate).plays(losses)[-1]
    assert played == approx(expected, abs=2e-5)


@given(LOSSES)
def test_agile_descent_projects_after_every_step(losses):
    point = np.full(3, 1 / 3)
    for loss in [*losses[:4], losses[3]]:  # The optimistic step repeats the last loss.
        point = argmin_on_simplex(lambda x, aim=point - loss: (x - aim) @ (x - aim))
    played = MirrorDescent(geometry="euclidean", update="agile").plays(losses[:4])[-1]
    assert played == approx(point, abs=1e-5)


@given(LOSSES)
def test_lazy_and_agile_agree_under_entropy(losses):
    assert MirrorDescent(update="agile").plays(losses) == approx(MirrorDescent().plays(losses))


class Median(Predictor):
    def predict(self, outcomes):
        seen = [(yield np.zeros(outcomes))]
        while True:
            seen.append((yield np.median(seen, axis=0)))


class Hedge(Learner):
    def learn(self, prior):
        weights = prior
        while True:
            weights = weights * np.exp(-(yield weights / weights.sum()))


@pytest.mark.parametrize(
    ("predictor", "guess"),
    [
        (Mean(), lambda past: past.mean(axis=0)),
        (MovingAverage(window=5), lambda past: past[-5:].mean(axis=0)),
        (Seasonal(period=4), lambda past: past[-4] if len(past) >= 4 else 0),
        (Median(), lambda past: np.median(past, axis=0)),
    ],
)
@given(LOSSES)
def test_predictors(predictor, guess, losses):
    expected = [softmax(-losses[:t].sum(axis=0) - guess(losses[:t])) for t in range(1, 13)]
    assert MirrorDescent(predictor=predictor).plays(losses)[1:] == approx(np.array(expected))


@pytest.mark.parametrize("learner", [MirrorDescent(share=0.1), BettingExperts(), Hedge()])
@given(LOSSES)
def test_step_by_step_equals_the_whole_array(learner, losses):
    player = learner.start(3)
    assert np.array([player.play, *map(player.update, losses)]) == approx(learner.plays(losses))


def test_a_users_learner_backs_a_maker():
    flow = np.random.default_rng(0).normal(0, 20, (50, 3))
    costs = Learning(learner=Hedge()).open(3).replay(flow).costs
    assert costs == approx(Lmsr().open(3).replay(flow).costs)


def test_a_bad_loss_is_named():
    with pytest.raises(InputError, match="loss 2"):
        MirrorDescent().plays([[0, 1], [math.nan, 0]])


@pytest.mark.parametrize(
    ("periods", "reward", "profit", "cash"),
    [
        (2, 44.447756136, 44.447756136, 45.569146624),
        (4, 30.616633609, 30.616633609, 32.643964321),
        (5, 22.839922020, 12.839922020, 15.250129838),
    ],
)
def test_table_2_as_traders_in_a_scenario(periods, reward, profit, cash):
    flow, maker = Alternating(periods=periods), Tracking(liquidity=math.sqrt(periods - 1))
    assert (flow.bundles() == alternating(periods)).all()
    result = run(scenario(Traders(flow=flow), maker=maker))
    summary = result.summary()
    assert (-summary["regret"], -summary["worst_case_loss"]) == approx((profit, cash), abs=1e-8)
    assert flow.bundles().sum(axis=0).max() - summary["regret"] - 50 == approx(reward, abs=1e-8)
    assert summary["deviation_linf"] == periods - 1
    assert result.dominant_periods()["trades"].to_list() == [100 // periods] * periods
    assert "alternating dominant experts" in " ".join(result.diagnosis())


@pytest.mark.parametrize(
    ("half", "geometry", "profit"),
    [
        (10, "entropy", 28.902),
        (10, "euclidean", 56.227),
        (2, "entropy", -21.622),
        (2, "euclidean", -42.732),
    ],
)
def test_frequent_leader_changes_alone_do_not_pay(half, geometry, profit):
    signs = np.where((np.arange(1000) + half // 2) // half % 2 == 0, 1.0, -1.0)
    learner = MirrorDescent(rate="adaptive", geometry=geometry)
    assert -learner.regret(np.column_stack([signs, -signs])) == approx(profit, abs=1e-3)


@pytest.mark.parametrize("outcomes", [2, 5])
def test_the_strong_leaders_flow_keeps_its_promise(outcomes):
    flow = StrongLeaders(trades=1000)
    assert np.abs(flow.bundles(outcomes)).max() <= 1
    maker, market = Optimistic(liquidity=1, rate="adaptive"), {"outcomes": outcomes}
    result = run(scenario(Traders(flow=flow), maker=maker, market=market))
    summary, periods = result.summary(), result.leader_periods()
    assert summary["leader_margin"] == periods["least_margin"].min() > 1.5 / outcomes
    assert summary["leader_changes"] == len(periods) - 1 > 20
    assert conditions(result.markets)["low_deviation"][0]


def test_the_diagnosis_tells_the_conditions_from_noise():
    swings = scenario(Traders(flow=StrongLeaders(trades=2000)), maker=Optimistic(liquidity=10))
    result = run(swings)
    assert result.summary()["regret"] < 0
    assert "strong leaders" in result.diagnosis()[1]
    assert "not a guarantee" in result.diagnosis()[1]
    assert "neither" in run(scenario()).diagnosis()[1]


def worst_losses(learner, rounds, outcomes=4):
    """An adversary who always punishes the outcome with most weight."""
    player, losses = learner.start(outcomes), []
    for _ in range(rounds):
        losses.append(np.eye(outcomes)[player.play.argmax()])
        player.update(losses[-1])
    return np.array(losses)


UNIT_LOSSES = arrays(float, (60, 4), elements=st.floats(0, 1))


@pytest.mark.parametrize("horizon", [0, 60])
@given(UNIT_LOSSES)
def test_the_experts_regret_bound(horizon, losses):
    learner = BettingExperts(horizon=horizon)
    for sequence in (losses, worst_losses(learner, 60)):
        assert learner.regret(sequence) <= learner.regret_bound(60, 1 / 4)


@given(UNIT_LOSSES, st.floats(0.01, 10))
def test_the_leaders_regret_bounds(losses, step):
    follower = MirrorDescent(optimism=0, step=step)
    for sequence in (losses, worst_losses(follower, 60)):
        assert follower.regret(sequence) <= math.log(4) / step + step * 60 / 8
        clairvoyant = np.vdot(be_the_leader(sequence, step), sequence) - sequence.sum(axis=0).min()
        assert clairvoyant <= math.log(4) / step + 1e-9


@given(arrays(float, (30, 3), elements=st.floats(-1e3, 1e3)))
def test_fixed_share_loses_at_most_b_ln_dt(flow):
    desk = Tracking(liquidity=2, optimism=0, share="1/(t+1)").open(3)
    desk.replay(flow)
    assert desk.worst_case_loss <= 2 * math.log(3 * 30) + 1e-9


def test_experts_worked_example():
    losses, prior = -np.array([(1, 0, 0.5), (0, 1, 0.5), (1, 0, 1), (0.5, 0, 1)]), (0.5, 0.3, 0.2)
    known, unknown = BettingExperts(horizon=4), BettingExperts()
    assert known.plays(losses, prior)[3] == approx([0.575645756458, 0.166051660517, 0.258302583026])
    assert known.regret(losses, prior) == approx(1.353874538745, abs=1e-10)
    assert unknown.plays(losses, prior)[3] == approx(
        [0.584178498986, 0.152129817444, 0.263691683570]
    )


def test_the_coin_betting_maker_never_gives_shares_away():
    assert BettingExperts().plays([[-1, 0]] * 50)[-1][1] == 0
    desk = CoinBetting().open(2)
    desk.replay([[10, 0]] * 50)
    assert desk.price([0, 1]) >= 0.01
