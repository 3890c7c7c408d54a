"""The manual's examples run, and its reference matches the code."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from helpers import scenario

from oddsmith.analysis.figures.summary_keys import KEYS
from oddsmith.market import Optimistic
from oddsmith.scenarios import (
    Market,
    Simulation,
    compare,
    load,
    read_log,
    replay,
    reproduce,
    run,
    stress,
    sweep,
)

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
REFRESH = runpy.run_path(str(ROOT / "docs" / "refresh.py"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, python, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Starting workers would take most of the time.
    blocks = BLOCK.findall(page.read_text("utf-8"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed, script = "", ""
    for k, (language, name, code) in enumerate(blocks):
        if language == "console":  # It installs or measures, apart from the README's first run.
            language, code = "sh", "\n".join(re.findall(r"oddsmith run \w+$", code, re.MULTILINE))
        if name:
            (tmp_path / name).write_text(code, "utf-8")
        elif language == "sh":
            options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
            done = subprocess.run(["bash", "-ec", code], capture_output=True, **options)
            assert done.returncode == 0, done.stderr
            printed = done.stdout
        elif language == "python":
            script += code
            if k + 1 == len(blocks) or blocks[k + 1][:2] != ("python", ""):
                printed, script = python("-c", script, MPLBACKEND="Agg"), ""
        else:
            assert language == "text" and " ".join(code.split()) in " ".join(printed.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        headings = (
            re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        )
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_is_current():
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == REFRESH["reference"](), (
        "run python docs/refresh.py"
    )


def test_the_reference_has_every_column_and_no_other():
    trade = {"timestamp": 1_700_000_000, "side": "BUY", "size": 1.0, "price": 0.5, "title": "?"}
    trade |= {"outcomeIndex": 0, "asset": "1", "transactionHash": "a"}
    log = pl.DataFrame([trade | {"conditionId": name, "outcome": name} for name in ("Ann", "Bob")])
    shared = {"kind": "hedged", "shared": True}
    requoted = Simulation(scenario())
    requoted.maker.set_liquidity(50)
    results = [
        requoted.finish(),
        run(scenario(maker="self-sizing")),
        *(run(load(name)) for name in ("echo-chambers", "regimes")),
        run(scenario(markets=[Market(events=["a"]), Market()], rounds=2)),
        replay(read_log(log, outcome={"Ann": "void", "Bob": 0.3})),
        run(scenario(maker=shared)),
        run(scenario(markets=[Market(count=2)], book={})),
        replay(read_log(pl.DataFrame({"price": [0.6, 0.4]}), log_liquidity=100), shared),
        sweep(scenario(budget=100), replicates=2, tapes=True),
        compare(load("company"), ["lmsr", "hedged"], replicates=2),
        reproduce(),
        stress(Optimistic(), trades=4, seconds=0),
    ]
    found = {
        (name, column)
        for result in results
        for name in result.tables
        for column in result.table(name).columns
        if not (name in ("markets", "runs", "market_runs") and column.partition(".")[0] in KEYS)
    }
    found |= {
        ("trades", column) for column in replay(log, ["lmsr", "quadratic"]).table("trades").columns
    }
    assert found == {
        (n, c) for n, table in REFRESH["COLUMNS"].items() for c in table if c != "about"
    }
