"""Simulating a fit's markets on the studies' workers, with a journal to resume from."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from ...analysis.figures.likeness import statistics_of
from ...analysis.results.folders import owning
from ...market import InputError
from ..progress import progress_bar
from ..scenario import Scenario
from ..studies.identity import Identity
from ..studies.journal import Journal
from ..studies.pools import Pool
from ..studies.runner import Options
from ..studies.worker import Batch, Job, failed, play, stack

_NONE_IF_IDLE = ("trades", "shares", "worst_case_loss")


def measure(jobs: list[Job], tapes: bool) -> Batch:
    """Play runs of one market each, and keep the statistics in place of the tapes."""
    began = time.perf_counter()
    rows, tape, _ = play(jobs, tapes)
    if (causes := rows["error"].drop_nulls()).len():
        raise InputError(f"a market could not be simulated: {causes[0]}")
    measured = rows.select("run", "error", "expected_profit", "truth_distance")
    if tape is not None and len(tape):
        markets = rows.with_columns(
            market="run", prior=np.array([job.scenario.market.opening for job in jobs])
        )
        statistics = statistics_of(tape.with_columns(market="run"), markets)
        measured = measured.join(statistics, left_on="run", right_on="market", how="left")
    if "trades" not in measured:
        measured = measured.with_columns(**dict.fromkeys(_NONE_IF_IDLE, 0.0))
    measured = measured.with_columns(pl.col(_NONE_IF_IDLE).fill_null(0))
    return Batch(measured, None, time.perf_counter() - began)


class Trials:
    """Numbers markets in the order in which they are asked for, which resuming repeats."""

    def __init__(
        self, pool: Pool, journal: Journal, batch: int, progress: Callable[[float], None] | None
    ) -> None:
        self._pool, self._journal, self._batch, self._progress = pool, journal, batch, progress
        self.count = self.reused = 0

    def run(self, scenarios: Sequence[Scenario], each: int, period: int = 0) -> pl.DataFrame:
        """A row for `each` markets of every scenario in turn.

        With a `period`, scenarios that are so far apart in the list meet the same draws.
        """
        runs = range(self.count, self.count + len(scenarios) * each)
        done = set(self._rows()["run"])
        jobs = [
            Job(run, scenarios[k // each], runs[k % (period * each)] if period else run)
            for k, run in enumerate(runs)
            if run not in done
        ]
        self.reused += len(runs) - len(jobs)
        self.count += len(runs) - len(jobs)
        for batch in self._batches(jobs):
            self._journal.add(batch)
            self.count += len(batch.rows)
            if self._progress:
                self._progress(self.count)
        rows = self._rows().filter(pl.col("run").is_between(runs[0], runs[-1]))
        return rows.unique("run").sort("run").drop("run", "error")

    def _rows(self) -> pl.DataFrame:
        self._journal.rows = [stack([failed({}), *self._journal.rows])]
        return self._journal.rows[0]

    def _batches(self, jobs: list[Job]) -> Iterator[Batch]:
        pool, size = self._pool, self._batch
        waiting = deque(jobs[k : k + size] for k in range(0, len(jobs), size))
        if pool.is_local and pool.size == 1:
            yield from (measure(batch, True) for batch in waiting)
            return
        running: set[Future[Batch]] = set()
        try:
            while waiting or running:
                while waiting and len(running) < 2 * pool.size:
                    running.add(pool.submit(waiting.popleft(), True, measure))
                done, running = wait(running, 0.25, FIRST_COMPLETED)
                yield from map(self._result, done)
        finally:
            if not pool.is_local:
                for future in running:
                    future.cancel()

    def _result(self, future: Future[Batch]) -> Batch:
        error = self._pool.failure_of(future)
        if error and self._pool.is_death(error):
            raise InputError(
                "a worker died, by a crash or for want of memory; the same command resumes the fit"
            ) from error
        if error:
            raise error
        return future.result()


@contextmanager
def open_trials(identity: Identity, total: int, batch: int, options: Options) -> Iterator[Trials]:
    """For about `total` markets. The journal is kept if the block is interrupted."""
    out = Path(out) if (out := options.get("out")) else None
    with ExitStack() as exits:
        if out:
            exits.enter_context(owning(out))
        overwrite, inputs = options.get("overwrite", False), options.get("inputs", ())
        journal = Journal(out, identity.stamp, overwrite, inputs)
        pool = Pool(options.get("workers"), options.get("executor"), options.get("scheduler"))
        pool.by_value = identity.modules
        exits.callback(pool.close)
        try:
            yield Trials(pool, journal, batch, exits.enter_context(progress_bar("Fitting", total)))
        except BaseException:
            journal.flush()
            raise
        journal.discard()
