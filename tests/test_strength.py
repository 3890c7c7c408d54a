"""Limits, full disks, kills and the compile cache, each in processes of its own."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import scenario

from oddsmith.analysis import load_result
from oddsmith.scenarios import run

ROOT = Path(__file__).parents[1]
SHORT = ("run", "crowd", "--set", "horizon=1", "--json")
ONE_TRADE = """import sys, types
sys.modules["oddsmith"] = types.ModuleType("oddsmith")
sys.modules["oddsmith"].__path__ = [{!r}]
from oddsmith.market import Lmsr
print(Lmsr(liquidity=1).open(2).price([1, 0]))"""


def start(*arguments, before="", **environment):
    code = f"import os, resource\n{before}\nfrom oddsmith.scenarios.cli import main\nmain()"
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(child):
    out, err = child.communicate(timeout=300)
    return child.returncode, out, err


def cap(resource, size):
    return f"resource.setrlimit(resource.RLIMIT_{resource}, ({size:.0f},) * 2)\n"


GRID = [f"--vary={key}=1..2" for key in ("horizon", "maker.liquidity", "traders.crowd.cash")]
NESTED = '{kind="hedged",members=[' * 1000 + '"lmsr"' + "]}" * 1000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "crowd", "--set", "traders.crowd.count=1000000000"], "traders.0.count"),
        (
            ["run", "crowd", "--set", 'traders.crowd.schedule={kind="periodic",period=1e-300}'],
            "period",
        ),
        (["run", "crowd", "--set", "horizon=1e12"], "wake-ups"),
        (["run", "crowd", "--set", "market.outcomes=1000000000"], "outcomes"),
        (["run", "crowd", "--set", f"maker={NESTED}"], "nested"),
        (
            ["run", "crowd", "--set=traders.0.count=1000000", "--set=traders.0.network=complete"],
            "edges",
        ),
        (["sweep", "crowd", *GRID, "--points", 10_000], "cells"),
        (["stress", "--trades", 10**12], "2,000,000"),
    ],
    ids=range(8),
)
def test_past_a_limit_the_refusal_comes_at_once(arguments, cause):
    run(scenario())  # The cap on time leaves none for compiling.
    code, _, err = finish(start(*arguments, before=cap("DATA", 2e9) + cap("CPU", 15)))
    assert code == 2 and cause in err and len(err) < 400


FAULTS = {
    "a full disk": cap("FSIZE", 20_000),
    "a kill while writing": "import tomli_w; tomli_w.dumps = lambda _: os.kill(os.getpid(), 9)",
    "a kill between the renames": "import pathlib; rename = pathlib.Path.rename\n"
    "pathlib.Path.rename = lambda *paths: (rename(*paths), os.kill(os.getpid(), 9))",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_save_leaves_the_earlier_result_whole(fault, tmp_path):
    earlier = run(scenario(), out=tmp_path / "r")
    files = {path.name: path.read_bytes() for path in (tmp_path / "r").iterdir()}
    code, _, err = finish(
        start(*SHORT, "--out", tmp_path / "r", "--overwrite", before=FAULTS[fault])
    )
    assert code == (2 if "disk" in fault else -signal.SIGKILL) and "Traceback" not in err
    assert load_result(tmp_path / "r").summary() == earlier.summary()
    assert {path.name: path.read_bytes() for path in (tmp_path / "r").iterdir()} == files


def test_several_processes_start_on_an_empty_cache(tmp_path):
    answers = set()
    for cold in (True, False):
        children = [start(*SHORT, ODDSMITH_CACHE=str(tmp_path)) for _ in range(2)]
        codes, outs, errs = zip(*map(finish, children), strict=True)
        assert set(codes) == {0} and any("Compiling" in err for err in errs) == cold
        answers |= set(outs)
    assert len(answers) == 1


def test_a_new_combination_of_parts_compiles_nothing():
    for part in ("maker=optimistic", "traders.0.strategy=noise"):
        finish(start(*SHORT, "--set", part))
    code, _, err = finish(start(*SHORT, "--set=maker=optimistic", "--set=traders.0.strategy=noise"))
    assert (code, err) == (0, "")


@pytest.fixture
def install(tmp_path):
    """A copy of `market`, and the code that makes Python use it."""
    copy = tmp_path / "site" / "oddsmith" / "market"
    shutil.copytree(ROOT / "market", copy, ignore=shutil.ignore_patterns("__pycache__"))
    return copy, ONE_TRADE.format(str(copy.parent))


def test_it_runs_with_nowhere_to_write(install, python, tmp_path):
    copy, code = install
    (tmp_path / "file").touch()  # Nothing can be made below a file, even by root.
    before = sorted(tmp_path.rglob("*"))
    cost = python("-B", "-c", code, ODDSMITH_CACHE=str(tmp_path / "file" / "cache"))
    assert float(cost) == pytest.approx(0.620114507)  # ln((e + 1) / 2).
    assert sorted(tmp_path.rglob("*")) == before and copy.exists()


def test_editing_a_kernel_recompiles_its_callers(install, python, tmp_path):
    copy, code = install
    cost = float(python("-c", code, ODDSMITH_CACHE=str(tmp_path / "cache")))
    kernel = copy / "native" / "elementary.py"
    kernel.write_text(kernel.read_text().replace("return log(1 + x) +", "return 7 + log(1 + x) +"))
    assert float(python("-c", code, ODDSMITH_CACHE=str(tmp_path / "cache"))) == pytest.approx(
        cost + 7
    )


def test_a_run_is_the_same_on_any_threads_and_hash_seed(python):
    code = """from oddsmith.scenarios import *
result = run(load("echo-chambers", {"rounds": 3}))
print(result.summary(), result.table("edges").rows(), result.trades.rows())"""
    printed = {python("-c", code, POLARS_MAX_THREADS=n, PYTHONHASHSEED=n) for n in "14"}
    assert len(printed) == 1
