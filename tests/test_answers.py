"""The headline answers are ones to act on: no luck as profit, true chances, fair comparisons."""

import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import crowd, scenario
from pytest import approx
from scipy import integrate, special, stats

from oddsmith.agents import Fixed, Once, RiskNeutral, Strategy, Traders, World
from oddsmith.analysis import Study, load_result
from oddsmith.market import ConstantProduct, Hedged, Lmsr, Optimistic, Quadratic, Tracking
from oddsmith.scenarios import (
    Market,
    Range,
    Scenario,
    change,
    compare,
    load,
    replay,
    run,
    stress,
    sweep,
    tune,
)

FRESH = {"wealth": False, "beliefs": False}


def mover(belief, **changes):
    usual = {"belief": Fixed(probabilities=belief), "schedule": Once(), "strategy": RiskNeutral()}
    return Traders(**usual | changes)


def test_the_expected_profit_is_minus_the_information_that_was_bought():
    result = run(scenario(mover([0.8, 0.2], name="one"), world=World(truth=[0.7, 0.3])))
    summary, gains = result.summary(), 100 * np.log([1.6, 0.4])
    assert summary["expected_profit"] == approx(-gains @ [0.7, 0.3])
    assert summary["group_expected_profit.one"] == approx(gains @ [0.7, 0.3])
    assert result.groups()["expected_profit"][0] == approx(gains @ [0.7, 0.3])
    assert summary["profit_sd"] == approx(math.sqrt(0.21) * (gains[0] - gains[1]))
    assert "could expect to lose 5.41" in result.story().answer[0]
    assert run(scenario(market=Market(outcome=0))).summary()["expected_profit"] is None


def test_intervals_cover_the_mean_of_a_longshot():
    group = Traders(count=5, belief={"kind": "bayesian", "sample": 60}, schedule=Once())
    longshot = scenario(group, world=World(truth=[0.03, 0.97], polls=1))
    study = sweep(longshot, replicates=4000, workers=1)
    assert study.headline_metrics[0] == "expected_profit"
    batches = study.runs.with_columns(cell=pl.col("replicate") // 20)
    cells = pl.DataFrame({"cell": range(200), "label": "", "settings": ""})
    means = Study(study.info, {"runs": batches, "cells": cells}).means("expected_profit", "profit")
    truth = study.runs["expected_profit"].mean()
    covered = means.group_by("metric").agg(
        ((pl.col("low") <= truth) & (truth <= pl.col("high"))).mean()
    )
    assert covered["low"].min() >= 0.95 - 3 * math.sqrt(0.95 * 0.05 / 200)


TRUTHS = {
    "fixed": [0.2, 0.3, 0.5],
    "drawn": "drawn",
    "features": "features",
    "drifting": {"kind": "drifting", "volatility": 1.0, "steps": 10},
    "regimes": {
        "kind": "regimes",
        "states": [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]],
        "rate": 0.2,
        "times": [3],
    },
}
SIGNALS = {
    "polls": ({"rate": 1, "sample": 3}, {"kind": "bayesian", "rate": 0.5, "sample": 2}),
    "clues": ({"rate": 0.5, "accuracy": 0.5}, {"kind": "bayesian", "rate": 0.3, "accuracy": 0.45}),
    "noise": (None, {"kind": "noisy-signal"}),
}


def is_calibrated(forecasts, happened):
    """No bet that is a function of the forecast gains, to within four standard errors."""
    for stakes in (forecasts, np.log(forecasts + 1e-3), np.eye(3)[[0]], np.eye(3)[[1]]):
        gains = (stakes * (happened - forecasts)).sum(axis=1)
        if abs(gains.mean()) > 4 * gains.std() / math.sqrt(len(gains)) + 1e-12:
            return False
    return True


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("truth", TRUTHS)
def test_the_true_chances_are_calibrated_and_beat_what_traders_know(truth, signal):
    news, belief = SIGNALS[signal]
    world = {"truth": TRUTHS[truth], "news": news, "polls": 2}
    table = {
        "horizon": 4.0,
        "rounds": 1200,
        "carry": FRESH,
        "market": {"outcomes": 3},
        "world": world,
    }
    result = run(Scenario.from_dict(table | {"traders": [{"count": 2, "belief": belief}]}))
    happened = np.eye(3)[result.markets["outcome"].to_numpy()]
    for _, polls in result.table("polls").group_by("time"):
        chances = polls["truth"].to_numpy()
        assert is_calibrated(chances, happened)
        for rival in (polls[key].to_numpy() for key in ("poll", "prices", "underlying")):
            lead = ((rival - happened) ** 2 - (chances - happened) ** 2).sum(axis=1)
            assert lead.mean() >= -3 * lead.std() / math.sqrt(len(lead))
        shown = polls["pooled"].is_not_null().to_numpy()
        assert shown.any() == (truth == "drawn" and signal != "noise")
        assert not shown.any() or is_calibrated(polls["pooled"].to_numpy()[shown], happened[shown])
    luck = (result.markets["profit"] - result.markets["expected_profit"]).to_numpy()
    assert abs(luck.mean()) <= 4 * result.summary()["profit_sd"] / len(luck)


@pytest.mark.parametrize("volatility", [0.1, 1.0, 5.0])
def test_a_drifting_truths_chances_are_its_mean_at_the_close(volatility):
    world = World(truth={"kind": "drifting", "start": [0.9, 0.1], "volatility": volatility})
    exact = integrate.quad(
        lambda z: special.expit(math.log(9) + 2 * volatility * z) * stats.norm.pdf(z), -9, 9
    )
    assert run(scenario(world=world, horizon=4)).table("polls")["truth"][0][0] == approx(
        exact[0], abs=2e-3
    )


def test_tuning_on_clues_picks_a_market_that_learns():
    group = {"count": 10, "cash": 100.0, "belief": {"kind": "bayesian", "times": []}}
    clues = scenario(Traders(**group), world={"news": {"rate": 1.0, "accuracy": 0.7}}, horizon=10)
    tuned = tune(clues, {"maker.liquidity": Range(10, 100_000, log=True)}, replicates=20)
    assert tuned.summary()["best"]["maker.liquidity"] < 300


def test_only_what_can_be_traded_is_scored():
    market = Market(outcomes=3, securities={"units": [0, 50, 100]})
    result = run(
        scenario(mover([0.1, 0.2, 0.7]), market=market, world=World(truth=[0.2, 0.0, 0.8]))
    )
    summary = result.summary()
    assert summary["security_prices"]["units"] == approx(80, abs=0.1)
    assert (
        summary["truth_distance"] == approx(0, abs=1e-3) == result.accuracy()["truth_distance"][-1]
    )
    assert summary["brier"] == approx(2 * (0.8 - result.markets["outcome"][0] / 2) ** 2, abs=5e-3)


class Counter(Strategy):
    _orders: int

    def act(self, trader, market, time):
        self._orders += 1
        market.order([float(self._orders), 0.0])


def test_with_nothing_carried_rounds_are_independent_repeats():
    def drawer(env, me):
        me.buy(1, me.random.uniform())
        yield env.timeout(1)

    groups = [
        Traders(name="counter", schedule=Once(), strategy=Counter()),
        Traders(name="drawer", process=drawer),
        mover([1.0, 0.0], name="all in", cash={"kind": "uniform", "low": 1, "high": 2}),
    ]
    world = World(truth={"kind": "drifting", "start": [0.4, 0.6], "volatility": 1})
    repeats = scenario(*groups, world=world, rounds=20, carry=FRESH)
    result = run(repeats)
    assert result.table("polls").filter(time=0)["underlying"].to_numpy()[:, 0] == approx(0.4)
    assert result.trades.filter(trader=0)["bundle"].to_list() == [[1, 0]] * 20
    assert result.trades.filter(trader=1)["bundle"].n_unique() == 20
    assert result.trades.filter(trader=2)["cost"].round(6).n_unique() == 20
    polls = run(change(repeats, {"carry.truth": True})).table("polls")
    assert polls.filter(time=0)["underlying"][1:].equals(polls.filter(time=20)["underlying"][:-1])


def test_a_poll_is_also_weighted_by_cash():
    groups = mover([0.9, 0.1], name="rich", cash=900), mover([0.1, 0.9], name="poor", cash=100)
    summary = run(scenario(*groups, world=World(truth=[0.8, 0.2]))).summary()
    assert (summary["poll_truth_distance"], summary["cash_poll_truth_distance"]) == approx(
        (0.3, 0.02)
    )


@pytest.mark.parametrize(
    "maker", [Lmsr(), Quadratic(), ConstantProduct(), Lmsr(liquidity=1e9, fee=0.01)], ids=repr
)
def test_a_cost_function_cannot_be_gamed(maker):
    result = stress(maker, trades=100, seconds=0.5)
    assert result.summary()["sure_loss"] == 0 and result.story().answer[0].startswith("No")


@pytest.mark.parametrize(
    "maker",
    [Optimistic(liquidity=1e6), Optimistic(optimism=-1), Tracking(fee=0.02), Hedged()],
    ids=str,
)
def test_a_sure_loss_is_real(maker):
    result = stress(maker, trades=100, seconds=0.5)
    sure = result.summary()["sure_loss"]
    assert sure > 0.01 * maker.liquidity and result.story().answer[0].startswith("Yes")
    assert replay(result.table("exploit"), maker).summary()["profits"] <= [-sure + 1e-6 * sure] * 2


def test_stress_keeps_within_the_securities():
    market = Market(outcomes=3, securities={"a or b": ["0", "1"]})
    result = stress(Optimistic(), market, trades=50, seconds=1)
    for bundles in (result.table(name)["bundle"].to_numpy() for name in ("trades", "exploit")):
        assert bundles[:, 0] == approx(bundles[:, 1], abs=1e-9)


def test_makers_on_different_curves_meet_at_equal_loss_bound(cli):
    def bounds(*arguments):
        cli("compare", "company", "--replicates", 2, *arguments, "--out", "c", "--overwrite")
        study = load_result("c")
        return study.means("loss_bound")["mean"].to_list(), study.story().answer[0]

    lmsr = 300 * math.log(3)
    found, said = bounds("--maker", "quadratic,lmsr,hedged,constant-product")
    assert (
        found == approx([lmsr, lmsr, 300 * math.log(6), lmsr])
        and "quadratic, lmsr and constant-product at equal loss bound, but not hedged" in said
    )
    assert bounds("--vary", "maker.kind=lmsr,quadratic")[0] == approx([lmsr, lmsr])
    found, said = bounds("--maker", '{kind="lmsr", liquidity=9},{kind="quadratic", liquidity=30}')
    assert found == approx([9 * math.log(3), 10]) and "that it was given" in said
    log = pl.DataFrame({"market": list("aabb"), "price": [0.5, 0.6, 0.9, 0.8]})
    assert replay(log, ["lmsr", "quadratic"]).runs["loss_bound"].to_list() == approx(
        100 * np.log([2, 10, 2, 10])
    )


def test_a_comparison_ends_in_a_choice_and_what_it_gives_up():
    study = compare(load("regimes"), ["lmsr", "hedged"], replicates=20)
    *_, choice, trade_off = study.story().answer
    assert (choice, study.summary()["choice"]) == ("Choose lmsr.", "lmsr")
    good, bad = trade_off.split(", but ")
    assert good.startswith("hedged earns") and "its error" in bad and "bound is double" in bad


def test_many_comparisons_of_equals_claim_no_effect():
    random, claims = np.random.default_rng(1), 0
    cells = pl.DataFrame({"cell": range(11), "label": [*"abcdefghijk"], "settings": "{}"})
    for _ in range(60):
        runs = pl.DataFrame(
            {"cell": np.arange(11).repeat(30), "replicate": np.tile(np.arange(30), 11)}
        )
        noise = {key: random.normal(size=330) for key in ("profit", "worst_case_loss", "brier")}
        runs = runs.with_columns(**noise, error=pl.lit(None, pl.String))
        claims += (
            Study({"outcomes": []}, {"cells": cells, "runs": runs}).differences()["clear"].any()
        )
    assert claims <= 8  # One study in twenty, with room for chance; unadjusted it is about 36.


def test_tuning_takes_the_cheapest_of_equals():
    rich = scenario(mover([0.7, 0.3], cash=1e9), world=World(truth=[0.7, 0.3]))
    study = tune(
        rich, {"maker.liquidity": [400, 50, 200]}, limits=["loss_bound<=200"], replicates=5
    )
    summary, information = study.summary(), np.array([0.7, 0.3]) @ np.log([1.4, 0.6])
    assert summary["best"] == {"maker.liquidity": 50}
    assert (summary["expected_cost"], summary["loss_bound"]) == approx(
        (50 * information, 50 * math.log(2))
    )
    assert "loss_bound <= 200" in " ".join(study.story().answer)


def test_volume_is_net_of_fees():
    flow = np.array([[100.0, 0.0]])
    assert replay(flow, Lmsr(fee=0.5)).summary()["volume"] == approx(
        100 * math.log((math.e + 1) / 2)
    )


def test_the_papers_measures_lead_only_for_a_learning_maker(cli):
    plain = ("run", "company", "--set", "horizon=2")
    assert "Regret" not in cli(*plain).out and "Fee income" in cli(*plain).out
    assert (
        "Regret" in cli(*plain, "--details").out
        and "Regret" in cli(*plain, "--set", "maker.kind=hedged").out
    )


def test_a_question_heads_only_the_run_that_asks_it(cli):
    question = load("company").description
    assert run(load("company", {"seed": 5})).story().heading == question
    assert run(load("company", {"traders.insiders.count": 1})).story().heading != question
    assert sweep(load("company"), replicates=2).story().heading != question
    Path("mine.toml").write_text('description = "Mine?"\n[[traders]]\n')
    cli("run", "mine.toml", "--set", "horizon=2", "--out", "r")
    assert run("mine.toml").story().heading == "Mine?" != load_result("r").story().heading


@pytest.mark.parametrize(
    ("group", "why"),
    [
        ({"cash": 0.0, "strategy": "kelly"}, "they had no cash"),
        ({"schedule": {"kind": "once", "at": 99}}, "never woke"),
        ({"belief": "fixed", "strategy": {"kind": "kelly", "fraction": 0}}, "nothing worth buying"),
        ({"latency": 99}, "arrived after the close"),
    ],
)
def test_a_group_that_never_traded_is_named_with_the_cause(group, why):
    idle = scenario(crowd(), crowd(name="idle", **group))
    for result in (run(idle), sweep(idle, replicates=2)):
        assert any("“idle”" in warning and why in warning for warning in result.story().warnings)
