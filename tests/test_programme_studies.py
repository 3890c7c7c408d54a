"""Studies of scenarios with several markets, and budgets shared out over them."""

import itertools
import json
import math

import numpy as np
import polars as pl
import pytest
from pytest import approx

from oddsmith.analysis import Study
from oddsmith.market import InputError
from oddsmith.scenarios import Scenario, change, compare, load, rerun, run, sweep, tune
from oddsmith.scenarios.studies import runner, worker
from oddsmith.scenarios.studies.allocating import allocate

LN2, LN4 = math.log(2), math.log(4)
CROWD = {
    "name": "crowd",
    "count": 20,
    "cash": 100.0,
    "belief": {"kind": "noisy-signal", "noise": 0.6},
    "schedule": {"kind": "poisson", "rate": 0.5},
    "strategy": {"kind": "kelly", "fraction": 0.5},
}
MARKETS = [
    {"name": "launch", "count": 2},
    {"name": "sales", "range": [0, 8000], "buckets": 4},
    {"name": "day", "range": ["2030-01-01", "2030-01-21"], "buckets": 2},
]


def programme(markets=MARKETS, **keys):
    world = {"truth": "drawn"}
    return Scenario.from_dict(
        {"horizon": 10.0, "markets": markets, "world": world, "traders": [CROWD]} | keys
    )


def words(study):
    story = study.story()
    return " ".join([*story.answer, *story.warnings])


@pytest.mark.parametrize("rounds", [1, 2])
def test_the_table_by_market_agrees_with_single_runs(rounds):
    scenario = programme(rounds=rounds)
    study = sweep(scenario, {"maker.liquidity": [20, 50]}, replicates=3, workers=1)
    alone = [run(change(scenario, {"maker.liquidity": 50, "replicate": k})) for k in range(3)]
    markets = pl.concat(result.markets for result in alone)
    table = study.by_market("profit", "truth_distance", "loss_bound").filter(cell=1)
    for entry, bound in (("launch", 2 * LN2), ("sales", LN4), ("day", LN2)):
        own, means = (
            markets.filter(entry=entry),
            dict(table.filter(entry=entry)["metric", "mean"].rows()),
        )
        assert means["profit"] == approx(own["profit"].sum() / 3)
        assert means["truth_distance"] == approx(own["truth_distance"].mean())
        assert means["loss_bound"] == approx(50 * bound * rounds)
    named = study.by_market("median_error", by="name").filter(cell=1, name="sales")
    assert named["mean"][0] == approx(markets.filter(name="sales")["median_error"].mean())
    profits = [result.summary()["profit"] for result in alone]
    spread = study.spread().filter(cell=1)["low", "high"].row(0)
    assert spread == approx(tuple(np.percentile(profits, [5, 95])))


def test_one_questions_figures_do_not_stand_for_a_programme():
    study = sweep(programme(), replicates=2, workers=1)
    assert not {"prices", "profits", "median", "median_error", "outcome"} & {*study.runs.columns}
    assert "days" in study.story().tables[-1].rows[-1][-1]
    for metric in ("price.0", "median_error", "interval_low"):
        with pytest.raises(InputError, match="belongs to one question"):
            sweep(programme(), metric=metric)
        with pytest.raises(InputError, match="belongs to one question"):
            study.means(metric)


def test_a_lone_entry_keeps_its_own_figures():
    scenario = programme([{"outcomes": ["won", "lost"]}])
    study = sweep(scenario, metric="price.lost", replicates=1, workers=1)
    assert study.means("price.lost")["mean"][0] == approx(run(scenario).summary()["prices"][1])


def test_tapes_and_reruns_of_a_saved_study(tmp_path):
    vary = {"markets.launch.count": [1, 3]}
    sweep(programme(), vary, replicates=2, tapes=True, workers=1, out=tmp_path / "out")
    study = Study.load(tmp_path / "out")
    tape, again = study.table("trades").filter(run=3), rerun(study, 3)
    assert tape["market", "cost"].equals(again.trades["market", "cost"])
    assert study.by_market("trades").filter(entry="launch")["markets"].to_list() == [1, 3]


def test_compare_matches_the_bound_of_every_market():
    own = [{"name": "deep", "maker": {"liquidity": 300}}, {"name": "set", "maker": "lmsr"}]
    study = compare(programme(MARKETS + own), ["lmsr", "quadratic"], replicates=2, workers=1)
    bounds = [200 * LN2, 100 * LN4, 100 * LN2, 300 * LN2, 100 * LN2]
    assert study.by_market("loss_bound")["mean"].to_list() == approx(bounds * 2)
    assert "at equal loss bound" in words(study) and "not at equal" not in words(study)
    assert "“set” sets its own maker.kind" in words(study) and "“deep”" not in words(study)
    assert study.summary()["choice"]
    assert rerun(study, 2).summary()["loss_bound"] == approx(sum(bounds))


def test_a_sweep_says_which_markets_it_does_not_reach():
    scenario = programme([*MARKETS, {"name": "deep", "maker": {"liquidity": 300}}])
    study = sweep(scenario, {"maker.liquidity": [10, 20]}, replicates=2, workers=1)
    assert "“deep” sets its own maker.liquidity" in words(study)


def test_allocation_by_marginal_gain_has_the_lagrangian_answer():
    # Σ w / x with Σ x = B is least at x ∝ √w.
    costs = np.tile(np.arange(1.0, 101), (3, 1))
    assert (allocate(costs, np.array([[1], [4], [9]]) / costs, 60) + 1).tolist() == [10, 20, 30]


@pytest.mark.parametrize("budget", [150, 1e6])
def test_a_shared_budget_is_as_good_as_a_grid(budget):
    busy = CROWD | {"name": "busy", "count": 60, "follows": ["busy"]}
    scenario = programme([{"name": "busy"}, {"name": "quiet"}], traders=[CROWD, busy])
    tuned = tune(scenario, budget=budget, workers=1).summary()
    assert sum(tuned["best"].values()) * LN2 == approx(tuned["loss_bound"])
    assert tuned["loss_bound"] <= min(budget, 5000)
    steps = [30, 70, 108, 146, 186] if budget == 150 else [100, 200, 400, 800, 1600]
    pairs = [pair for pair in itertools.product(steps, steps) if sum(pair) * LN2 <= budget]
    grid = {str(pair): dict(zip(tuned["best"], pair, strict=True)) for pair in pairs}
    unseen = change(scenario, {"seed": 2})
    errors = compare(unseen, {"tuned": tuned["best"]} | grid, replicates=60, workers=1)
    own, *others = errors.means("truth_distance")["mean"]
    assert own <= 1.1 * min(others)


def test_a_budget_goes_where_it_is_of_use():
    scenario = programme(
        [{"name": "used"}, {"name": "idle"}], traders=[CROWD | {"follows": ["used"]}]
    )
    study = tune(scenario, budget=20, replicates=10, workers=1)
    assert "of “idle” is at the bottom" in words(study)
    assert study.summary()["best"]["markets.used.maker.liquidity"] * LN2 > 19


def test_one_market_takes_a_budget_too():
    scenario = Scenario.from_dict(
        {"horizon": 10.0, "world": {"truth": "drawn"}, "traders": [CROWD]}
    )
    study = tune(change(scenario, {"rounds": 2}), budget=20, replicates=10, workers=1)
    assert study.summary()["best"] == {"maker.liquidity": approx(10 / LN2, rel=0.02)}
    assert "past the budget" in words(study)


def test_a_budget_limits_any_tuning():
    vary = {"maker.liquidity": [10, 100]}
    study = tune(programme(budget=100), vary, maximise="loss_bound", replicates=5, workers=1)
    assert study.summary()["best"] == {"maker.liquidity": 10}
    assert study.story().tables[-1].title.startswith("Market by market")


def test_an_interrupted_sharing_resumes(tmp_path, monkeypatch):
    scenario = programme(budget=200)
    whole, play, batches = tune(scenario, replicates=5, workers=1), runner.play, itertools.count()

    def interrupted(jobs, *others):
        if next(batches) == 3:
            raise KeyboardInterrupt
        return play(jobs, *others)

    monkeypatch.setattr(runner, "play", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tune(scenario, replicates=5, workers=1, out=tmp_path / "out")
    resumed = tune(scenario, replicates=5, workers=1, out=tmp_path / "out")
    assert resumed.info["reused"] and resumed.table("market_runs").equals(
        whole.table("market_runs")
    )
    saved = Study.load(tmp_path / "out")
    assert saved.story().answer == whole.story().answer
    json.dumps(saved.summary(), allow_nan=False)


def test_failed_runs_are_tried_again_beside_the_markets_that_were_kept(tmp_path, monkeypatch):
    whole, stage = sweep(programme(), replicates=3, workers=1), worker.Stage
    with monkeypatch.context() as patch:
        patch.setattr(worker, "Stage", lambda *given: 1 / 0 if given[1] == 1 else stage(*given))
        assert len(sweep(programme(), replicates=3, workers=1, out=tmp_path / "out").failures) == 1
    again = sweep(programme(), replicates=3, workers=1, out=tmp_path / "out")
    assert again.info["reused"] == 2 and again.table("market_runs").equals(
        whole.table("market_runs")
    )


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {}, "nothing to tune"),
        ({}, {"budget": -1}, "budget"),
        ({"markets.day.maker.kind": "optimistic"}, {"budget": 9}, "“day” has no loss bound"),
        ({"maker": {"kind": "hedged", "extra_loss": 5}}, {"budget": 9}, "can lose 20"),
        ({}, {"budget": 9, "minimise": "wealth_gini"}, "cannot be shared out for wealth_gini"),
        ({}, {"budget": 9, "limits": ["profit >= 0"]}, "only limit"),
    ],
)
def test_what_cannot_be_shared_out_is_refused(changes, options, message):
    with pytest.raises(InputError, match=message):
        tune(change(programme(), changes), workers=1, **options)


def test_the_bundled_programme_is_worth_running():
    scenario = load("programme")
    summary = run(scenario).summary()
    assert summary["loss_bound"] <= scenario.budget == 20_000
    assert summary["truth_distance"] < summary["poll_truth_distance"]
