"""What a worker does: play a batch of runs, and summarise them together."""

import contextlib
import math
import os
import signal
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import polars as pl

from ...analysis.figures.per_market import markets_table, with_figures
from ...analysis.figures.summary_keys import OF_ONE_QUESTION, summarise
from ...analysis.figures.vectors import as_lists
from ...analysis.results.recorder import Recorder
from ...market import InputError
from ..rounds import Rounds
from ..scenario import Scenario
from ..stage import Stage
from .market_rows import has_market_rows, market_rows, pack


class Job(NamedTuple):
    run: int
    scenario: Scenario
    repeat: int


class Batch(NamedTuple):
    rows: pl.DataFrame
    tape: pl.DataFrame | None = None
    seconds: float = 0.0


class _Played(NamedTuple):
    run: int
    scenario: Scenario
    recorder: Recorder
    facts: dict[str, list[Any]]


class _Stages:
    """Sets a scenario up once for all its jobs, where it can be reset from one to the next."""

    def __init__(self, jobs: Sequence[Job], tapes: bool) -> None:
        self._left, self._tapes = Counter(id(job.scenario) for job in jobs), tapes
        self._kept: dict[int, Stage | None] = {}

    def take(self, scenario: Scenario, repeat: int) -> Stage:
        key = id(scenario)
        self._left[key] -= 1
        if stage := self._kept.get(key):
            stage.reset(repeat)
        else:
            stage = Stage(scenario, repeat, self._tapes)
            if key not in self._kept and self._left[key] > 1:  # Keeping costs about one set-up.
                self._kept[key] = stage if stage.keep() else None
        if not self._left[key]:
            self._kept.pop(key, None)
        return stage


def play(jobs: Sequence[Job], tapes: bool, tick: Callable[[float], None] | None = None) -> Batch:
    """A row for each job. One that fails has its cause in `error`."""
    began, failures = time.perf_counter(), {}
    alike: dict[Any, list[_Played]] = defaultdict(list)
    stages = _Stages(jobs, tapes)
    for run, scenario, repeat in jobs:
        recorder = Recorder(tapes, tally=True)
        try:
            rounds = Rounds(stages.take(scenario, repeat), recorder)
            rounds.advance(math.inf, tick)
        except (Exception, SystemExit) as error:
            failures[run] = cause(error)
        else:
            facts = rounds.facts()
            widths = (len(line.question.prior) for line in rounds.series)
            shape = (has_market_rows(scenario), *widths, *facts)
            alike[shape].append(_Played(run, scenario, recorder, facts))
    rows = stack([failed(failures), *map(_summaries, alike.values())]).sort("run")
    played = sorted((one for group in alike.values() for one in group), key=lambda one: one.run)
    tape = stack([_tape(one) for one in played]) if tapes and played else None
    return Batch(rows, tape, time.perf_counter() - began)


def cause(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def failed(causes: dict[int, str]) -> pl.DataFrame:
    return pl.DataFrame(
        [list(causes), list(causes.values())], {"run": pl.Int64, "error": pl.String}, orient="col"
    )


def stack(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Tables whose cells may differ in their outcomes and groups, as one."""
    return pl.concat(map(as_lists, tables), how="diagonal_relaxed")


def _summaries(played: list[_Played]) -> pl.DataFrame:
    tallies = [tally for one in played for tally in one.recorder.tallies]
    facts = {key: [x for one in played for x in one.facts[key]] for key in played[0].facts}
    markets = with_figures(markets_table([tally.terms for tally in tallies], facts), tallies)
    run = pl.Series("run", [one.run for one in played for _ in one.recorder.tallies])
    outcomes = pl.Series(
        "outcome", [one.recorder.terms[-1].resolution.outcome for one in played], pl.Int64
    )
    rows, scenario = summarise(markets, run).with_columns(outcomes), played[0].scenario
    if len(scenario.listings) > 1:
        rows = rows.drop(*OF_ONE_QUESTION, "outcome", strict=False)
    if has_market_rows(scenario):
        rows = pack(rows, market_rows(markets, [(one.run, one.scenario) for one in played]))
    return rows


def _tape(played: _Played) -> pl.DataFrame:
    tape = played.recorder.tape().lazy()
    return tape.select(pl.lit(played.run, pl.Int64).alias("run"), pl.all()).collect()


def serve(lifeline: Any) -> None:
    """Start a local worker. Ctrl-C is for the parent to handle, and nothing outlives it.

    The parent holds the other end of the pipe `lifeline`, which any system closes when it dies.
    """

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
