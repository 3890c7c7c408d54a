"""Sweeps, comparisons and tuning: their conclusions, and that nothing but the seed decides them."""

import math
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import crowd, scenario
from polars.testing import assert_frame_equal
from pytest import approx
from scipy import stats

from oddsmith.agents import Bayesian, Drawn, Fixed, Kelly, Noise, Nudge, Once, Traders, World
from oddsmith.analysis import Study, load_result
from oddsmith.market import Hedged, InputError, Lmsr
from oddsmith.scenarios import Range, change, compare, rerun, run, sweep, tune

INFORMED = scenario(
    crowd(cash=50, belief=Bayesian(sample=5), strategy=Kelly()),
    crowd(name="noise", count=3, strategy=Noise()),
    world=World(truth=Drawn(), polls=2),
    horizon=3,
)
DEPTHS = {"maker.liquidity": [10, 100]}


def figures(study):
    return study.runs.drop("run", "cell").sort(*study.keys, "replicate")


@pytest.mark.parametrize("rounds", [1, 3])
def test_a_row_is_the_same_alone_on_any_workers_and_in_any_grid(rounds):
    base = change(INFORMED, {"rounds": rounds})
    study = sweep(base, DEPTHS, replicates=10, workers=1)
    assert study.runs["regret"].n_unique() == 20
    assert_frame_equal(
        sweep(base, DEPTHS, replicates=10, workers=3).runs, study.runs, check_exact=True
    )
    with ThreadPoolExecutor(2) as threads:
        wider = sweep(base, {"maker.liquidity": [100, 30, 10]}, replicates=10, executor=threads)
    kept = figures(wider).filter(pl.col("maker.liquidity") != 30)
    assert_frame_equal(kept, figures(study), check_exact=True)
    row, alone = study.runs.row(13, named=True), rerun(study, 13)
    assert alone.summary() == {key: row[key] for key in alone.summary()}
    assert len(alone.trades) == row["trades"]
    assert list(study.tables) == ["cells", "runs"]


def test_cells_may_differ_in_outcomes_and_keep_their_tapes(tmp_path):
    vary = {"market.outcomes": [2, 3], "maker.kind": ["lmsr", "tracking"]}
    for out in (None, tmp_path / "s"):
        study = sweep(INFORMED, vary, replicates=2, tapes=True, out=out)
        assert study.runs["prices"].list.len().to_list() == [2] * 4 + [3] * 4
        assert study.table("trades").filter(run=7)["cost"].equals(rerun(study, 7).trades["cost"])
        assert len(study.table("trades")) == study.runs["trades"].sum()


def test_intervals_and_tails_match_scipy_and_numpy():
    study = compare(INFORMED, ["lmsr", Lmsr(fee=0.05)], replicates=40)
    plain, charged = study.runs["profit"].to_numpy().reshape(2, -1)
    mean, gap = (
        study.means("profit").row(0, named=True),
        study.differences("profit").row(0, named=True),
    )
    assert (mean["low"], mean["high"]) == approx(stats.ttest_1samp(plain, 0).confidence_interval())
    assert (gap["low"], gap["high"]) == approx(
        stats.ttest_rel(charged, plain).confidence_interval()
    )
    tail, losses = study.tails(0.9).filter(metric="loss").row(0, named=True), np.sort(-plain)
    assert tail["expected_shortfall"] == approx(losses[-4:].mean())
    assert losses[-5] <= tail["quantile"] <= losses[-4]


def test_variants_face_the_same_outcomes_and_equal_ones_do_not_differ():
    same = Hedged(members=[Lmsr(), Lmsr()])
    study = compare(change(INFORMED, {"maker.liquidity": 7}), ["lmsr", same], replicates=30)
    first, second = study.runs["outcome"].to_numpy().reshape(2, -1)
    assert (first == second).all() and 0 < first.mean() < 1
    assert study.runs["loss_bound"].to_numpy() == approx(7 * math.log(2))
    assert not study.differences()["clear"].any()


def test_a_difference_of_seed_alone_is_within_the_noise():
    study = compare(INFORMED, {"a": {}, "b": {"seed": 2}}, replicates=50)
    assert "all within the noise" in study.story().answer[0]


@pytest.mark.parametrize("design", ["lhs", "sobol"])
def test_sampled_points_fill_each_stratum_once(design):
    vary = {"maker.liquidity": Range(1, 1e8, log=True), "traders.crowd.count": "1..9"}
    cells = sweep(INFORMED, vary, design=design, points=8, replicates=1).cells
    assert sorted(cells["maker.liquidity"].log10().floor()) == list(range(8))
    assert cells["traders.crowd.count"].dtype == pl.Int64


def test_sobol_indices_of_a_product():
    """One nudge from 0.5 to 0.75 costs b ln 2, so revenue is ln 2 · b (1 + fee)."""
    once = crowd(
        count=1,
        belief=Fixed(probabilities=[0.75, 0.25]),
        schedule=Once(),
        strategy=Nudge(fraction=1),
    )
    vary = {"maker.liquidity": Range(1, 2), "maker.fee.rate": Range(0, 1), "horizon": Range(1, 2)}
    base = scenario(once, maker=Lmsr(fee="pure-purchase"))
    study = sweep(base, vary, sensitivity=True, points=256, replicates=1, workers=1)
    indices = study.sensitivity("revenue")
    # For XY with both uniform on [1, 2], each alone explains 27/55, and the two together 1/55.
    assert indices["first"].to_list() == approx([27 / 55, 27 / 55, 0], abs=0.01)
    assert indices["total"].to_list() == approx([28 / 55, 28 / 55, 0], abs=0.01)


def test_tuning_finds_the_deepest_lmsr_within_a_loss_budget():
    noisy = scenario(crowd(strategy=Noise()), world=World(polls=1), horizon=2)
    options = {"limits": ["loss_bound <= 500"], "replicates": 10}
    study = tune(noisy, {"maker.liquidity": "10..5000:log"}, **options)
    assert 0.97 < study.summary()["best"]["maker.liquidity"] / (500 / math.log(2)) <= 1
    assert study.table("confirmation")["replicate"].min() > study.runs["replicate"].max()
    frontier = study.frontier().filter("efficient")
    assert frontier["error"].is_sorted(descending=True) and len(frontier) > 5
    for vary in ({"maker.liquidity": [800, 900]}, {"maker.kind": ["optimistic"]}):
        hopeless = tune(noisy, vary, **options)
        assert hopeless.summary()["best"] is None
        assert "Nothing that was tried meets loss_bound <= 500" in hopeless.story().answer[0]


def test_a_failed_run_is_reported_and_loses_no_others():
    def fragile(env, me, crash):
        if me.random.random() < 0.2:
            os._exit(1) if crash else 1 / 0
        yield env.timeout(1)

    base = scenario(crowd(), Traders(process=fragile, parameters={"crash": False}), horizon=1)
    study = sweep(base, replicates=8, workers=1)
    assert 0 < len(study.failures) < 4
    assert "ZeroDivisionError" in " ".join(study.story().warnings)
    assert study.means()["failed"][0] == len(study.failures) == 8 - study.means()["runs"][0]
    crashed = sweep(change(base, {"traders.1.parameters.crash": True}), replicates=8, workers=2)
    assert_frame_equal(crashed.runs.drop("error"), study.runs.drop("error"))
    assert "worker died" in crashed.failures["error"][0]


UNGUARDED = """
import polars as pl
from oddsmith.agents import Strategy, Traders
from oddsmith.market import Learner, Learning
from oddsmith.market.native import compiled
from oddsmith.scenarios import Scenario, sweep

pl.DataFrame({"a": range(1000)}).group_by("a").len()

class Stubborn(Learner):
    def learn(self, prior):
        while True:
            yield prior

class Buyer(Strategy):
    size: float = 1.0

    @compiled
    def act(self, trader, market, time):
        market.scratch[:] = 0
        market.scratch[0] = self.size
        market.order(market.scratch)

mine = Scenario(horizon=5, maker=Learning(learner=Stubborn()), traders=[Traders(strategy=Buyer())])
alone, pooled = (sweep(mine, {"traders.0.strategy.size": [1, 2]}, workers=n).runs for n in (1, 2))
assert alone.equals(pooled) and alone["error"].count() == 0
print(pooled["shares"].sum() / pooled["trades"].sum())
"""


def test_a_script_without_a_main_guard_can_use_its_own_parts(python, tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    assert float(python("script.py")) == approx(1.5)


SLOW = """
import os, time

def slow(env, me):
    with open("started", "a") as log:
        log.write(f"{os.getpid()}\\n")
    time.sleep(0.1)
    me.buy(0, me.random.random())
    yield env.timeout(1)
"""


def is_running(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
    return status.stdout.strip()[:1] not in ("", "Z")


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(("how", "out"), [(signal.SIGINT, ()), (signal.SIGKILL, ("--out", "s"))])
def test_a_stopped_study_resumes_and_leaves_no_workers(cli, how, out):
    Path("mine.py").write_text(SLOW)
    Path("s.toml").write_text(f'seed = {os.getpid()}\n[[traders]]\nprocess = "slow"')
    command = [
        "sweep",
        "s.toml",
        "--plugin",
        "mine.py",
        "--replicates",
        "80",
        "--json",
        "--workers",
        "2",
    ]
    started = Path("started")
    started.touch()
    with subprocess.Popen(
        [sys.executable, "-m", "oddsmith.scenarios.cli", *command, *out]
    ) as child:
        try:
            until(lambda: len(started.read_text().split()) > 55)
            child.send_signal(how)
            assert child.wait(timeout=10) != 0
        finally:
            child.kill()
    until(lambda: not any(map(is_running, set(started.read_text().split()))))
    if out:
        Path("mine.py").write_text(SLOW.replace("buy", "sell"))
        assert "unfinished study of another" in cli(*command, *out).err
        Path("mine.py").write_text(SLOW)
    started.write_text("")
    resumed = cli(*command, *out).json
    assert 0 < len(started.read_text().split()) < 70
    Path("mine.py").write_text(SLOW.replace("0.1", "0"))
    assert resumed["reused"] > 10 and resumed | {"reused": 0} == cli(*command[:-1], "1").json


def test_a_study_is_not_resumed_once_a_value_that_its_code_reads_has_changed(tmp_path):
    def buying(shares):
        def buyer(env, me):
            me.buy(0, shares / int(me.random.integers(2)))
            yield env.timeout(1)

        return scenario(Traders(process=buyer))

    first = sweep(buying(1), workers=1, out=tmp_path / "s")
    again = sweep(buying(1), workers=1, out=tmp_path / "s")
    assert again.runs.equals(first.runs) and f"reused {20 - len(first.failures)} runs" in repr(
        again
    )
    with pytest.raises(InputError, match="already holds a result"):
        sweep(buying(2), workers=1, out=tmp_path / "s")


def test_a_dask_cluster_gives_the_same_table_though_a_worker_is_killed(cli, tmp_path):
    from distributed import Client, LocalCluster

    marker = str(tmp_path / "killed")

    def killer(env, me):
        if me.random.random() < 0.1 and not Path(marker).exists():
            Path(marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        yield env.timeout(1)

    base = change(INFORMED, {"traders": [*INFORMED.traders, Traders(process=killer)]})
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster,
        Client(cluster) as client,
    ):
        study = sweep(base, DEPTHS, replicates=30, executor=client)
        command = ("sweep", "company", "--replicates", 4, "--json")
        assert cli(*command, "--scheduler", cluster.scheduler_address).json == cli(*command).json
    assert Path(marker).exists()
    assert_frame_equal(
        study.runs, sweep(base, DEPTHS, replicates=30, workers=1).runs, check_exact=True
    )


def test_the_command_line_a_study_file_and_a_saved_plan_agree(cli):
    flags = ("--vary", "maker.liquidity=10,100", "--replicates", 3, "--set", "horizon=2")
    first = cli("sweep", "company", *flags, "--out", "s", "--json").json
    Path("study.toml").write_text(
        'scenario = "company"\nreplicates = 3\nset.horizon = 2\nvary.maker.liquidity = [10, 100]'
    )
    assert (
        cli("sweep", "study.toml", "--json").json
        == first
        == cli("sweep", "s/study.toml", "--json").json
    )
    runs = pl.read_parquet("s/runs.parquet")
    assert runs.select("maker.liquidity", "replicate").rows() == [
        (b, k) for b in (10, 100) for k in range(3)
    ]
    assert isinstance(load_result("s"), Study)
    assert cli("run", "s", "--row", 4, "--json").json["profit"] == runs["profit"][4]
    flags = ("--maker", "lmsr,{kind='optimistic',optimism=-1}", "--variant", "dear:maker.fee=0.1")
    first = cli("compare", "company", *flags, "--replicates", 3, "--out", "c", "--json").json
    assert cli("compare", "c/study.toml", "--json").json == first
    assert {row["label"] for row in first["differences"]} == {"optimistic optimism=-1", "dear"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("sweep", "--vary", "maker.liquidty=1,2"), "did you mean 'liquidity'"),
        (("sweep", "--vary", "maker.liquidity=1,-2"), "at maker.liquidity=-2"),
        (("sweep", "--vary", "maker.liquidity=1,1"), "twice"),
        (("sweep", "--vary", "maker.liquidity=0..9:log"), "above 0"),
        (("sweep", "--metric", "proft"), "did you mean 'profit'"),
        (("sweep", "--metric", "price.maybe"), "unknown outcome"),
        (("sweep", "--workers", 0), "workers"),
        (("compare", "--maker", "lmrs,hedged"), "did you mean 'lmsr'"),
        (("compare",), "two or more"),
        (("tune", "--vary", "maker.fee=0..0.1", "--limit", "truth_distance<=3"), "write 0.03"),
        (("tune", "--vary", "maker.fee=0..0.1", "--limit", "q95(wealth_gini)<40"), "write 0.4"),
        (("tune", "--vary", "maker.fee=0..0.1", "--limit", "profit"), "a limit reads like"),
        (
            ("tune", "--vary", "maker.fee=0..0.1", "--maximise", "group_profit.x"),
            "unknown group 'x'",
        ),
    ],
)
def test_a_bad_study_is_refused_with_its_cause(cli, arguments, message):
    ran = cli(arguments[0], "company", *arguments[1:], "--out", "s")
    assert (ran.code, message in ran.err, Path("s").exists()) == (2, True, False), ran.err


def test_a_streamed_run_is_the_same_as_one_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("oddsmith.analysis.results.recorder._SPOOL_BYTES", 1000)
    base = change(INFORMED, {"rounds": 5})
    streamed, kept = run(base, out=tmp_path / "r"), run(base)
    assert streamed.summary() == kept.summary()
    assert_frame_equal(streamed.trades, kept.trades, check_exact=True)


def test_tuning_never_recommends_a_setting_that_diverged():
    # Each order reverses the last, so the optimistic maker always leans the wrong way.
    def pump(env, me):
        for turn in range(40):
            me.buy(turn % 2, 500)
            yield env.timeout(0.1)

    pumped = scenario(Traders(process=pump, cash=1e9))
    options = {"maximise": "worst_case_loss", "replicates": 5, "workers": 1}
    study = tune(pumped, {"maker.kind": ["optimistic", "lmsr"]}, **options)
    assert study.diverged == {0: 5} and study.summary()["best"] == {"maker.kind": "lmsr"}
    study = tune(pumped, {"maker.kind": ["optimistic"]}, **options)
    assert study.summary()["best"] is None and "prices diverged" in study.story().answer[0]


def test_a_setting_that_fails_on_fresh_seeds_is_shown_as_such():
    # The largest of 25 draws is among the 20 fresh ones four times in five.
    base, fees = scenario(world=World(polls=1), horizon=2), {"maker.fee": [0.0]}
    volumes = sweep(base, replicates=25, workers=1).runs["volume"]
    assert volumes[5:].max() > volumes[:5].max()
    limit = f"max(volume) <= {volumes[:5].max() + 1e-6}"
    story = tune(base, fees, limits=[limit], replicates=5, workers=1).story()
    assert "did in the search, but on 20 fresh runs" in story.answer[1]
    (table,) = story.tables
    assert table.rows[0][-1] == "not on fresh seeds" and "chosen" not in table.note
