"""Fitting a crowd to a log, and scenarios with several crowds."""

import math
import re

import numpy as np
import polars as pl
import pytest
from pytest import approx

from oddsmith.analysis import load_result
from oddsmith.analysis.figures.bands import band_of
from oddsmith.analysis.figures.likeness import statistics_of
from oddsmith.market import InputError
from oddsmith.scenarios import Scenario, change, fit, load, read_log, replay, rerun, run, sweep
from oddsmith.scenarios.fitting import trials
from oddsmith.scenarios.fitting.evidence import gather
from oddsmith.scenarios.fitting.habits import habits_of
from oddsmith.scenarios.logs import Log

QUICK = {"simulations": 500, "workers": 1}


def crowd(*traders, **keys):
    keys = {"horizon": 10.0, "carry": {"wealth": False, "beliefs": False}} | keys
    return Scenario.from_dict({"world": {"truth": "drawn", "polls": 1}, "traders": traders} | keys)


def noise(count=20, **keys):
    group = {"name": "noise", "count": count, "schedule": {"kind": "poisson", "rate": 0.3}}
    return group | {"strategy": {"kind": "noise", "size": 10.0}} | keys


def export(scenario, markets):
    """A table of purchases and the prices after them."""
    trades, bundle = run(change(scenario, {"rounds": markets})).trades, pl.col("bundle").arr
    return trades.select(
        *("market", "time", "trader"),
        outcome=bundle.arg_max().replace_strict({0: "yes", 1: "no"}),
        shares=bundle.max() - bundle.min(),
        yes_price=pl.col("prices").arr.get(0),
    )


def log_of(scenario, markets):
    return read_log(export(scenario, markets))


SEVERAL = crowd(noise(), crowds={"traders.noise.count": [1, 2, 3], "traders.0.cash": [7, 8, 9]})


def test_replicates_take_the_crowds_in_turn_and_equal_their_runs_alone():
    study = sweep(SEVERAL, replicates=7, workers=1)
    alone = [rerun(study, row) for row in range(7)]
    assert [len(result.traders) for result in alone] == [2, 3, 1, 2, 3, 1, 2]  # The seed is 1.
    assert [result.summary()["revenue"] for result in alone] == approx(list(study.runs["revenue"]))


@pytest.mark.parametrize(
    ("settings", "left"),
    [
        ({"traders.noise.count": 20}, ["traders.0.cash"]),  # Its value in the file.
        ({"traders.0.count": 5}, ["traders.0.cash"]),
        ({"traders.noise.cash": 5}, ["traders.noise.count"]),
        ({"traders.noise.name": "other"}, []),
        ({"traders": [noise()]}, []),
        ({"maker.liquidity": 5}, ["traders.noise.count", "traders.0.cash"]),
    ],
)
def test_a_users_own_setting_wins_over_the_crowds(settings, left):
    changed = change(SEVERAL, settings)
    assert list(changed.crowds or ()) == left
    if "traders.noise.count" not in left:
        assert len({changed.drawn(k).traders[0].count for k in range(3)}) == 1


@pytest.mark.parametrize(
    ("crowds", "message"),
    [
        ({"maker.liquidity": [1]}, "only keys of traders and world"),
        ({"traders.noise.count": [1], "traders.noise.cash": [1, 2]}, "one has 1, another 2"),
        ({"traders.noise.count": [1, -1]}, "crowds: traders.0.count"),
    ],
)
def test_bad_crowds_are_refused(crowds, message):
    with pytest.raises(InputError, match=message):
        run(crowd(noise(), crowds=crowds))


def test_a_wandering_truths_log_odds_have_the_variance_of_its_start_and_its_walk():
    truth = crowd(world={"truth": {"kind": "wandering", "spread": 0.8, "steps": 2}}).world.truth
    paths = truth.paths(np.array([0.5, 0.5]), 36.0, np.random.default_rng(1))
    ends = np.array([next(paths).truths[[0, -1], 0] for _ in range(2000)])
    assert np.log(ends / (1 - ends)).std(axis=0) == approx([0.8, 1.0], rel=0.05)  # 3 errors.


def test_the_statistics_of_a_market_worked_by_hand():
    table = {"time": [0.0, 1, 2, 9, 10], "trader": list("aabca"), "yes": [10, 0, 0, 30, 20]}
    log = read_log(pl.DataFrame(table | {"no": [0, 20, 20, 0, 0]}), bundle=["yes", "no"])
    result = replay(log)
    found = statistics_of(result.trades, result.markets).row(0, named=True)
    final = 1 / (1 + math.exp(-20 / 100))
    expected = {"trades": 5, "traders": 3, "shares": 100, "median_size": 20, "top_trader": 0.5}
    expected |= {"early": 0.4, "late": 0.4, "reversals": 0.5, "same_trader": 0.3}
    expected |= {"final_price": final, "worst_case_loss": 100 * math.log(2 * final)}
    assert {key: found[key] for key in expected} == approx(expected)


def test_a_band_has_the_luck_of_the_markets_and_the_doubt_between_crowds():
    luck = np.random.default_rng(1).normal(size=(40, 2000))
    assert band_of(luck, 4)[1:] == approx((-1.645 / 2, 1.645 / 2), abs=0.06)
    assert band_of(luck, math.inf)[1:] == approx((0, 0), abs=0.03)
    apart = luck + np.linspace(-1, 1, 40)[:, None]
    assert band_of(apart, math.inf)[1:] == approx((-0.9, 0.9), abs=0.1)


def test_turnout_arrivals_and_depth_are_read_off_the_log():
    rush = {"kind": "rush", "rate": 0.1, "surge": 8.0, "window": 1.0}
    evidence = gather(
        log_of(crowd(noise(50, schedule=rush), maker={"liquidity": 70}), 60), "lmsr", 1
    )
    habits = habits_of(evidence)
    assert evidence.maker.liquidity == approx(70)
    assert (habits.traders, habits.horizon) == approx((50, 10), rel=0.1)
    assert habits.surge == approx(8, rel=0.3) and evidence.markets["kept_out"].sum() == 12


def test_noise_is_fitted_as_trading_the_same_shares_at_any_depth():
    fitted = fit(log_of(crowd(noise()), 60), simulations=1500, workers=1)
    study = sweep(fitted.scenario, {"maker.liquidity": [50, 400]}, replicates=100, workers=1)
    assert list(study.means("shares")["mean"]) == approx([20 * 0.3 * 10 * 10] * 2, rel=0.25)


def test_the_command_writes_a_scenario_and_a_report_and_resumes(cli, tmp_path, monkeypatch):
    sides = {"<i>": pl.col("outcome") == "yes", 'a "b"': pl.col("outcome") == "no"}
    bundles = {name: pl.col("shares") * side for name, side in sides.items()}
    export(crowd(noise()), 10).select("market", "time", **bundles).write_csv("log.csv")
    command = ["fit", "log.csv", "--bundle", "<i>", "--bundle", 'a "b"', "--set", "maker.fee=0.01"]
    command += ["--set", "maker.liquidity=60", "--vary", "maker.liquidity=30"]
    command += ["--simulations", 500, "--workers", 1, "--json"]
    measure, calls = trials.measure, iter(range(3))

    def interrupted(jobs, tapes):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return measure(jobs, tapes)

    with monkeypatch.context() as patch:
        patch.setattr(trials, "measure", interrupted)
        assert cli(*command, "--out", "fitted").code
    summary = cli(*command, "--out", "fitted").json
    assert summary == cli(*command).json and load_result("fitted").info["reused"] > 100
    assert (summary["markets"], summary["kept_out"]) == (10, 2)
    assert {row["label"] for row in summary["what_if"]} == {"liquidity=60", "liquidity=30"}
    scenario = load("fitted", {"maker.liquidity": 240})
    assert scenario.market.names == ("<i>", 'a "b"') and scenario.maker.fee == 0.01
    assert len(scenario.by_crowd) == 10 and scenario.drawn().maker.liquidity == 240
    page = (tmp_path / "fitted/report.html").read_text("utf-8")
    assert "does not say who traded" in page and "<i>" not in page
    assert "already holds a result" in cli(*command, "--out", "fitted").err


def test_one_market_of_three_outcomes_is_fitted_but_not_called_tested():
    bundles = run(crowd(noise(), market={"outcomes": 3})).trades["bundle"].to_numpy()
    fitted = fit(Log.of_bundles(list("abc"), bundles.copy()), **QUICK)
    assert fitted.summary()["kept_out_within"] is None and "cannot be tested" in repr(fitted)
    assert fitted.scenario.market.names == ("a", "b", "c")


def test_fit_takes_every_option_of_replay(cli):
    options = [set(re.findall(r"--[\w-]+", cli(name, "--help").out)) for name in ("replay", "fit")]
    assert "--log-liquidity" in options[0] and options[0] <= options[1]


@pytest.mark.parametrize(
    ("trades", "outcomes", "keys", "message"),
    [
        (39, 2, {}, "39 trades in 1 market, and a fit needs at least 40"),
        (50_001, 2, {}, "too large"),
        (60, 51, {}, "limits are 50 outcomes"),
        (60, 2, {"maker": ["lmsr", "hedged"]}, "one maker"),
        (60, 2, {"simulations": 5}, "from 500"),
        (60, 2, {"vary": {"maker.liquidity": [-1]}}, "maker.liquidity"),
    ],
)
def test_what_cannot_be_fitted_is_refused(trades, outcomes, keys, message):
    bundles = np.eye(outcomes)[np.arange(trades) % outcomes]
    with pytest.raises(InputError, match=message):
        fit(Log.of_bundles(list(map(str, range(outcomes))), bundles), **keys)
