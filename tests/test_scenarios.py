"""Scenario files, settings, saved results and the command line."""

import json
import math
import os
import pty
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import scenario
from polars.testing import assert_frame_equal
from pytest import approx

from oddsmith.agents import World
from oddsmith.analysis import load_result
from oddsmith.market import InputError, Tracking
from oddsmith.scenarios import change, load, run

PLUGIN = """
def steady(env, me, shares=1.0):
    while True:
        yield env.timeout(1)
        print("chatter")
        me.buy(0, shares)
"""


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("maker.liqudity=5", "did you mean 'liquidity'"),
        ("maker.kind=lmrs", "did you mean 'lmsr'"),
        ("maker.liquidity=-5", "maker.liquidity"),
        ("maker.liquidity=true", "must be a number"),
        ("horizon=nan", "horizon"),
        ("traders.crwd.count=5", "did you mean 'crowd'"),
        ("traders.crowd.strategy.fraction=2", "strategy.fraction: should be from 0 to 1"),
        ("traders.crowd.belief.mean=[0.2,0.3,0.5]", "traders.crowd.belief.mean: has 3 entries"),
        ("market.prior=[0.6,0.6]", "add up to 1"),
        ("market.prior=[1,0]", "positive"),
        ("market.outcome=maybe", "unknown outcome 'maybe'"),
        ("seed.x=1", "seed.x"),
        ("horizon", "KEY=VALUE"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_key(cli, setting, message):
    ran = cli("run", "crowd", "--set", setting)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_a_missing_scenario_gets_a_suggestion(cli):
    assert "did you mean 'crowd'" in cli("run", "crwod").err


def test_changing_a_kind_keeps_the_shared_settings_in_any_order():
    base = scenario(maker=Tracking(liquidity=7, share=0.1))
    assert change(base, {"maker.kind": "lmsr"}).maker.liquidity == 7
    changed = change(scenario(), {"maker.share": 0.2, "maker.kind": "tracking"})
    assert changed.maker == Tracking(share=0.2)


def test_the_starter_file_runs_and_is_never_overwritten(cli):
    assert cli("init").code == 0
    summary = cli("run", "scenario.toml", "--json").json
    assert summary["loss_bound"] == approx(100 * math.log(2))  # As its comment says.
    visits = 30 * (50 * 0.5 + 10 * 0.2)  # A Poisson count, and nearly every visit is a trade.
    assert summary["trades"] == approx(visits, abs=4 * math.sqrt(visits))
    Path("scenario.toml").write_text("mine")
    assert cli("init").code == 2 and Path("scenario.toml").read_text() == "mine"


def test_json_has_the_contracts_keys_and_seed_changes_the_run(cli):
    first, second = (cli("run", "crowd", "--seed", seed, "--json").json for seed in (1, 2))
    assert first.keys() >= {"trades", "prices", "profit", "worst_case_loss", "loss_bound", "regret"}
    assert first.keys() >= {"deviation_l2", "deviation_linf", "leader_changes"}
    assert first["regret"] == approx(run(load("crowd")).summary()["regret"])
    assert first["regret"] != second["regret"]


def test_a_file_can_only_name_processes_that_a_plugin_brings(cli):
    Path("s.toml").write_text('horizon = 3\n[[traders]]\nprocess = "steady"\nparameters.shares = 2')
    Path("mine.py").write_text(PLUGIN)
    assert cli("run", "s.toml", "--plugin", "mine.py", "--json").json["shares"] == 6
    Path("s.toml").write_text('[[traders]]\nprocess = "os.system"')
    assert "unknown process" in cli("run", "s.toml").err


def test_the_table_says_when_the_loss_has_no_bound(cli):
    assert "no proven bound" in cli("run", "crowd", "--set", "maker.kind=tracking").out
    assert "no proven bound" not in cli("run", "crowd").out


def test_list_explains_a_kind(cli):
    assert "lmsr" in cli("list").out
    assert "share of the gap" in cli("list", "nudge").out


def test_a_saved_result_loads_back_whole(tmp_path):
    result = run(scenario(world=World()))
    loaded = load_result(result.save(tmp_path / "r[1]"))
    assert loaded.summary() == result.summary()
    assert loaded.tables.keys() == result.tables.keys()
    for name in result.tables:
        assert_frame_equal(loaded.table(name), result.table(name), check_exact=True)
    assert_frame_equal(run(load(tmp_path / "r[1]")).trades, result.trades, check_exact=True)


def test_out_never_destroys_anything_unasked(cli):
    short = ("run", "crowd", "--set", "horizon=1", "--json", "--out")
    first = cli(*short, "r").json
    assert "--overwrite" in cli(*short, "r", "--seed", 2).err
    assert load_result("r").summary() == first
    Path("r/notes.txt").write_text("mine")
    assert cli(*short, "r", "--seed", 2, "--overwrite").json == load_result("r").summary() != first
    assert Path("r/notes.txt").read_text() == "mine"
    Path("other").mkdir()
    Path("other/thesis.tex").write_text("mine")
    assert cli(*short, "other", "--overwrite").code == 2
    assert sorted(path.name for path in Path().iterdir()) == ["other", "r"]


def test_a_newer_or_damaged_result_is_refused(tmp_path):
    folder = run(scenario()).save(tmp_path / "r")
    (folder / "trades.parquet").write_bytes(b"junk")
    with pytest.raises(InputError, match="damaged"):
        load_result(folder)
    (folder / "result.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="upgrade"):
        load_result(folder)


def test_a_long_run_shows_a_bar_on_a_terminal_and_stops_on_ctrl_c(tmp_path):
    screen, terminal = pty.openpty()
    command = ["-m", "oddsmith.scenarios.cli", "run", "crowd", "--set", "horizon=1e6"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([sys.executable, *command], stderr=terminal, env=environment) as child:
        try:
            shown, deadline = b"", time.monotonic() + 120
            while b"left" not in shown and time.monotonic() < deadline and child.poll() is None:
                shown += os.read(screen, 4096) if select.select([screen], [], [], 1)[0] else b""
            assert b"left" in shown
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=10) == 130
        finally:
            child.kill()
