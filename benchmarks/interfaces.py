"""The command line, studies, replays and reports."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from measure import ODDSMITH, Row, alone, command, medians, timed
from oddsmith_crowd import crowd

from oddsmith.analysis import rebuild
from oddsmith.scenarios import replay, run, sweep


def rows():
    with tempfile.TemporaryDirectory() as folder:
        for section in (starting, studies, replays, report):
            yield from section(Path(folder))


def starting(folder):
    def cli(*words, **environment):
        return timed(partial(command, *ODDSMITH, *words, **environment))

    libraries = "import numba, numpy, polars, pydantic, rich, simpy, typer"
    imports = timed(partial(command, sys.executable, "-c", libraries))
    asking, summary, importing = medians(cli("--help"), cli("run", "election"), imports, rounds=5)
    yield Row("`oddsmith --help`", f"{asking:.2f} s")
    measured = f"{summary:.1f} s, {importing:.1f} s of it imports"
    yield Row("`oddsmith run election`", measured)
    empty = {"ODDSMITH_CACHE": str(folder / "cache")}
    first = cli("run", "election", **empty)()
    yield Row("The same on an empty compile cache", f"{first:.0f} s")
    cli("run", "crowd", **empty)()
    mixed = cli("run", "crowd", "--set", "traders.crowd.strategy=kelly", **empty)()
    yield Row("A new combination of used parts", f"{mixed:.1f} s")


def studies(_):
    import simpy_crowd

    def study(runs, workers):
        return timed(lambda: sweep(crowd(2, 100, 1000), replicates=runs, workers=workers).summary())

    plain = timed(lambda: [simpy_crowd.run(2, 100, 1000)["cost"].sum() for _ in range(200)])
    simpy, one, two = medians(plain, study(10_000, 1), study(10_000, 2))
    for workers, seconds in ((1, one), (2, two)):
        gain = simpy * 50 / workers / seconds
        cores = "1 core" if workers == 1 else f"{workers} cores"
        what = f"A sweep of 10,000 small runs on {cores}"
        yield Row(what, f"{seconds:.1f} s: {gain:.0f}× plain SimPy")
    depths = {"maker.liquidity": [100, 300, 900]}
    (seconds,) = medians(
        timed(lambda: sweep("company", depths, replicates=1000, workers=1).summary())
    )
    yield Row("A sweep of `company` on 1 core", f"{seconds / 3:.2f} ms a run")
    one, two = medians(study(60_000, 1), study(60_000, 2), rounds=1)
    yield Row("60,000 runs, two workers against one", f"{one / two:.2f}×")
    few, many = (
        alone(f"sweep(crowd(2, 100, 1000), replicates={runs}, workers=1)")[1]
        for runs in (3000, 30_000)
    )
    yield Row("Peak memory at 3,000 and 30,000 runs", f"{few:.0f} and {many:.0f} MB")


def replays(folder):
    random, count = np.random.default_rng(1), 10_000_000
    start = np.datetime64("2026-01-01T00:00:00", "ms")
    tables = {
        "bundles": lambda: pl.DataFrame(random.uniform(0, 10, (count, 2)), ["yes", "no"]),
        "trades in 200 markets": lambda: pl.DataFrame(
            {
                "market": pl.Series(random.integers(200, size=count)).cast(pl.String),
                "time": start + np.arange(count) * 1000,
                "outcome": pl.Series(["yes", "no"]).gather(random.integers(2, size=count)),
                "side": pl.Series(["buy", "sell"]).gather(random.integers(2, size=count)),
                "size": random.uniform(1, 10, count).round(2),
            }
        ),
    }
    for name, table in tables.items():
        table().write_csv(file := folder / "log.csv")
        reading = timed(partial(pl.read_csv, file, try_parse_dates=True))
        polars, ours = medians(reading, timed(lambda file=file: replay(file).summary()))
        measured = f"{ours:.1f} s: {ours / polars:.1f}× polars' read"
        yield Row(f"Replay of 10M CSV rows of {name}", measured)
    few = tables["trades in 200 markets"]().head(1_000_000)
    for name, form in {"JSON Lines": "ndjson", "a JSON list": "json"}.items():
        getattr(few, f"write_{form}")(file := folder / "log.json")
        codes = (
            f"import polars; polars.read_{form}({str(file)!r})",
            f"replay({str(file)!r}).summary()",
        )
        polars, ours = medians(*(partial(alone, code) for code in codes))
        measured = (
            f"{ours[0]:.1f} s, {ours[1]:.0f} MB; polars' read {polars[0]:.1f} s, {polars[1]:.0f} MB"
        )
        yield Row(f"Replay of 1M rows of {name}", measured)
    many = few.with_columns(market=pl.int_range(pl.len()) % 10_000)
    plain, hedged = medians(*(timed(partial(replay, many, kind)) for kind in ("lmsr", "hedged")))
    yield Row("Replay of 1M trades in 10,000 markets", f"{plain:.1f} s; `hedged` {hedged:.1f} s")


def report(folder):
    run(crowd(2, 1000, 10_000_000), out=folder / "result")
    (seconds,) = medians(timed(partial(rebuild, folder / "result")))
    size = (folder / "result" / "report.html").stat().st_size / 1e6
    measured = f"{seconds:.1f} s, {size:.1f} MB"
    yield Row("A report on 10M trades", measured)
