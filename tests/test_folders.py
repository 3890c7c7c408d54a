"""One writer owns a folder, and overwriting replaces only the earlier result."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
from helpers import scenario

from oddsmith.agents import Traders
from oddsmith.analysis import load_result
from oddsmith.analysis.results.folders import owning
from oddsmith.market import InputError
from oddsmith.scenarios import Table, replay, rerun, run, sweep
from oddsmith.scenarios.studies import pools

RUN = ("run", "company", "--set", "horizon=1")
SWEEP = ("sweep", "company", "--set", "horizon=1", "--replicates", 2)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", [RUN, SWEEP, ("stress", "--trades", 5)], ids=lambda c: c[0])
def test_a_second_writer_is_refused(cli, command):
    with owning(Path("out")):
        second = subprocess.run(
            [sys.executable, "-m", "oddsmith.scenarios.cli", *map(str, command), "--out", "out"],
            capture_output=True,
            text=True,
        )
    assert second.returncode == 2 and "another run is writing" in second.stderr
    assert not [*Path().iterdir()]
    assert cli(*command, "--out", "out").code == 0 and [*Path().iterdir()] == [Path("out")]
    assert load_result("out").info["kind"] == command[0]


def test_a_study_owns_its_folder_from_the_start(tmp_path):
    def intruder(env, me):
        with ThreadPoolExecutor() as thread:
            refusal = thread.submit(sweep, scenario(), out=tmp_path / "s").exception()
        assert "another run is writing" in str(refusal)
        yield env.timeout(1)

    study = sweep(scenario(Traders(process=intruder)), replicates=1, workers=1, out=tmp_path / "s")
    assert study.failures.is_empty()


@pytest.mark.parametrize(
    ("name", "command"),
    [("scenario.toml", RUN), ("groups.png", RUN), ("unfinished/draft.txt", SWEEP)],
)
def test_a_users_file_is_never_replaced(cli, name, command):
    cli("stress", "--trades", 5, "--out", "r")
    (mine := Path("r", name)).parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    before, refused = contents("r"), cli(*command, "--out", "r", "--overwrite")
    assert refused.code == 2 and "move it first" in refused.err and contents("r") == before


def test_overwriting_keeps_other_files_and_the_permissions(cli):
    cli(*RUN, "--out", "r")
    Path("r/unfinished").mkdir()
    Path("r/unfinished/draft.txt").write_text("mine")
    Path("r").chmod(0o700)
    Path("r/trades.parquet").chmod(0o600)
    assert cli(*RUN, "--seed", 77, "--out", "r", "--overwrite").code == 0
    assert load_result("r").info["scenario"]["seed"] == 77
    assert Path("r/unfinished/draft.txt").read_text() == "mine"
    assert [stat.S_IMODE(Path(p).stat().st_mode) for p in ("r", "r/trades.parquet")] == [
        0o700,
        0o600,
    ]


def test_an_input_is_never_replaced(cli):
    cli("stress", "--trades", 5, "--out", "att")
    cli(*SWEEP, "--out", "s")
    before = contents(".")
    for command in (
        ("replay", "att/flow.csv", "--out", "att"),
        ("run", "s", "--row", 0, "--out", "s"),
        ("sweep", "s/study.toml", "--out", "s"),
    ):
        assert "its own input" in cli(*command, "--overwrite").err
    with pytest.raises(InputError, match="its own input"):
        replay("att/flow.csv").save("att", overwrite=True)
    with pytest.raises(InputError, match="its own input"):
        run("s/scenario.toml", out="s", overwrite=True)
    assert contents(".") == before


def test_a_finished_study_is_not_shown_again_as_new(cli):
    assert cli(*SWEEP, "--out", "s", "--json").json["reused"] == 0
    assert "already holds a result" in cli(*SWEEP, "--out", "s").err
    assert cli(*SWEEP, "--out", "s", "--overwrite", "--json").json["reused"] == 0


def test_a_row_is_not_repeated_on_other_data(tmp_path):
    (file := tmp_path / "beliefs.csv").write_text("p\n0.2\n0.9\n")
    study = sweep(scenario(Traders(count=3, belief=Table(file=file, columns=["p"]))), replicates=2)
    assert rerun(study, 1).summary()["revenue"] == study.runs["revenue"][1]
    file.write_text("p\n0.3\n0.9\n")
    with pytest.raises(InputError, match=r"beliefs\.csv has changed"):
        rerun(study, 1)


def test_a_row_that_comes_out_otherwise_says_so():
    sizes = [5]

    def buyer(env, me):
        me.buy(0, sizes[0])
        yield env.timeout(1)

    study = sweep(described := scenario(Traders(process=buyer)), replicates=1, workers=1)
    sizes[0] = 6
    assert "not the run that the study had" in repr(rerun(study, 0, described))


def test_a_worker_with_other_code_or_libraries_is_refused(monkeypatch):
    assert {"networkx", "scipy"} <= run(scenario()).versions.keys()
    ours = pools.installation()
    monkeypatch.setattr(pools, "installation", lambda: ours | {"Oddsmith's code": "other"})
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
        pytest.raises(InputError, match="a worker has"),
    ):
        sweep(scenario(), replicates=2, executor=pool)


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_crash_in_a_standard_process_pool_costs_one_run(method):
    def crasher(env, me, doomed):
        if doomed:
            os._exit(1)
        yield env.timeout(1)

    crashing = scenario(Traders(name="mine", process=crasher, parameters={"doomed": 0}))
    with ProcessPoolExecutor(2, get_context(method)) as pool:
        study = sweep(
            crashing, {"traders.mine.parameters.doomed": [0, 1]}, replicates=1, executor=pool
        )
    assert study.runs["error"].is_null().to_list() == [True, False]


def test_a_lost_scheduler_is_named():
    import dask
    from distributed import Client, LocalCluster

    def slow(env, me):
        import time

        time.sleep(0.3)
        yield env.timeout(1)

    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster,
        ThreadPoolExecutor() as thread,
        Client(cluster) as client,
    ):
        study = thread.submit(
            sweep, scenario(Traders(process=slow)), replicates=99, executor=client
        )
        with pytest.raises(TimeoutError):
            study.result(timeout=3)
        cluster.sync(cluster.scheduler.close)
        assert "scheduler was lost" in str(study.exception(timeout=60))


@pytest.mark.parametrize("command", [("list",), ("list", "tracking"), ("tune", "--help")], ids=str)
def test_a_narrow_console_gets_every_line(python, command):
    arguments = ("-m", "oddsmith.scenarios.cli", *command)
    narrow, wide = (python(*arguments, PYTHONIOENCODING=code) for code in ("ascii", "utf-8"))
    assert narrow.isascii() and len(narrow.splitlines()) == len(wide.splitlines()) > 5
    for ours, theirs in zip(narrow.splitlines(), wide.splitlines(), strict=True):
        assert all(word in ours for word in theirs.split() if word.isascii())


def test_a_notebook_goes_on_showing_plots(monkeypatch):
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell, new_notebook

    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    start = "from oddsmith.scenarios import run; from oddsmith.analysis import plots; r = run('company')"
    mine = "from matplotlib import pyplot; pyplot.plot([1, 2]);"
    cells = [start, "r", "plots.prices(r);", "plots.profit(r);", mine]
    notebook = NotebookClient(
        new_notebook(cells=[*map(new_code_cell, cells)]), timeout=200
    ).execute()
    shown = [
        {kind for output in cell.outputs for kind in output.get("data", ())}
        for cell in notebook.cells
    ]
    assert "text/html" in shown[1] and all("image/png" in kinds for kinds in shown[2:])
