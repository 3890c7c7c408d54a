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
    yield Row("`oddsmith --help`", f"{asking:.2f} s", "0.3 s", asking <= 0.3)
    measured = f"{summary:.1f} s, {importing:.1f} s of it imports"
    yield Row("`oddsmith run election`", measured, "2 s", summary <= 2)
    empty = {"ODDSMITH_CACHE": str(folder / "cache")}
    first = cli("run", "election", **empty)()
    yield Row("The same on an empty compile cache", f"{first:.0f} s", "15 s", first <= 15)
    cli("run", "crowd", **empty)()
    mixed = cli("run", "crowd", "--set", "traders.crowd.strategy=kelly", **empty)()
    yield Row("A new combination of used parts", f"{mixed:.1f} s", "2 s", mixed <= 2)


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
        yield Row(what, f"{seconds:.1f} s: {gain:.0f}× plain SimPy", "20×", gain >= 20)
    one, two = medians(study(60_000, 1), study(60_000, 2), rounds=1)
    yield Row("60,000 runs, two workers against one", f"{one / two:.2f}×", "1.7×", one >= 1.7 * two)
    few, many = (
        alone(f"sweep(crowd(2, 100, 1000), replicates={runs}, workers=1)")[1]
        for runs in (3000, 30_000)
    )
    yield Row(
        "Peak memory at 3,000 and 30,000 runs",
        f"{few:.0f} and {many:.0f} MB",
        "flat",
        many < 1.5 * few,
    )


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
        yield Row(f"Replay of 10M CSV rows of {name}", measured, "3×", ours <= 3 * polars)
    few = tables["trades in 200 markets"]().head(1_000_000)
    few.write_ndjson(file := folder / "log.jsonl")
    (seconds,) = medians(timed(lambda: replay(file).summary()))
    yield Row("Replay of 1M rows of JSON Lines", f"{seconds:.1f} s")
    many = few.with_columns(market=pl.int_range(pl.len()) % 10_000)
    plain, hedged = medians(*(timed(partial(replay, many, kind)) for kind in ("lmsr", "hedged")))
    yield Row("Replay of 1M trades in 10,000 markets", f"{plain:.1f} s; `hedged` {hedged:.1f} s")


def report(folder):
    run(crowd(2, 1000, 10_000_000), out=folder / "result")
    (seconds,) = medians(timed(partial(rebuild, folder / "result")))
    size = (folder / "result" / "report.html").stat().st_size / 1e6
    measured = f"{seconds:.1f} s, {size:.1f} MB"
    yield Row("A report on 10M trades", measured, "10 s, 5 MB", seconds < 10 and size < 5)
