"""Gets a study's runs done, in batches, and lays them out as tables."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np
import polars as pl

from ...analysis import Study
from ...analysis.figures.summary_keys import KEYS
from ...analysis.results.folders import owning
from ...market.parts import InputError
from ..files import inputs_of
from ..progress import progress_bar
from ..scenario import Scenario
from ..settings import change
from .cells import cells_table, check_has_maker, describe
from .identity import Identity, file_digest
from .journal import Journal
from .market_rows import PACKED, pack, unpack
from .plans import Plan, Settings
from .pools import Pool
from .worker import Batch, Job, failed, play, stack

BATCH_SECONDS = 0.4
WORTH_WORKERS = 3.0
"""Starting workers takes a second or two, so shorter work than this many seconds is done here."""


class Options(TypedDict, total=False):
    """How a study is run. None of these changes its results."""

    workers: int | None
    """How many processes to use. Left out, all cores."""
    executor: Any
    """Or else a `concurrent.futures.Executor`, or a Dask client."""
    scheduler: str | None
    """Or else the address of a Dask scheduler."""
    out: str | Path | None
    """A folder to save the study in, and to resume it from."""
    overwrite: bool
    command: str
    """The command line, for the report."""
    inputs: Sequence[Path]
    """Files that it was made from, which saving must not replace."""


def check_options(options: Options) -> None:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def reading(source: Scenario | str | Path, options: Options) -> Options:
    """`options`, with the scenario's file among the inputs."""
    return options | {"inputs": [*options.get("inputs", ()), *inputs_of(source)]}


class _TooSlow(BaseException):
    """Abandons a run that was tried in this process."""


class Runner:
    """Numbers runs in the order in which they are asked for, which resuming repeats."""

    def __init__(self, scenario: Scenario, plan: Plan, options: Options) -> None:
        check_options(options)
        self.scenario, self.plan, self._options = scenario, plan, options
        self._tapes = getattr(plan, "tapes", False)
        self._out = Path(out) if (out := options.get("out")) else None
        self.cells: list[Settings] = []
        self._scenario_of = lru_cache(256)(lambda cell: change(scenario, self.cells[cell]))
        self._count, self._reused, self._seconds_per_run = 0, 0, None

    def add_cells(self, cells: Sequence[Settings]) -> range:
        """Check each at once, so that a bad value is not found an hour in."""
        first = len(self.cells)
        self.cells += cells
        for cell in range(first, len(self.cells)):
            try:
                self._scenario_of(cell)
            except InputError as error:
                raise InputError(f"at {describe(self.cells[cell])}: {error}") from None
        check_has_maker(self.cells, map(self._scenario_of, range(len(self.cells))))
        return range(first, len(self.cells))

    def __enter__(self) -> Self:
        options = self._options
        self.plan.check_metrics(self._scenario_of(0))
        # A cell can name a part or a file that the scenario does not.
        named = [self._scenario_of(k) for k, cell in enumerate(self.cells) if not _is_numeric(cell)]
        identity = Identity(self.scenario, self.scenario.listings, self.plan, named)
        self._stamp = identity.stamp
        self._files = {str(path): file_digest(path) for path in inputs_of([self.scenario, *named])}
        self._inputs = [*options.get("inputs", ()), *map(Path, self._files)]
        with ExitStack() as exits:
            if self._out:
                exits.enter_context(owning(self._out))
            overwrite = options.get("overwrite", False)
            self._journal = Journal(self._out, identity.stamp, overwrite, self._inputs)
            self._pool = Pool(
                options.get("workers"), options.get("executor"), options.get("scheduler")
            )
            exits.callback(self._pool.close)
            exits.callback(self._journal.flush)
            if self._out and self._journal.has_failed_before and not self._tapes:
                self._journal.rows += _successes(Study.load(self._out))
            self._exits = exits.pop_all()
        self._pool.by_value = identity.modules
        self._alone = self._pool.is_local and self._pool.size == 1
        # A user's code can crash a process, so it is not tried out in this one.
        self._trying = self._pool.is_local and not (
            options.get("workers") or identity.has_user_code
        )
        return self

    def __exit__(self, *_: Any) -> None:
        self._exits.close()

    def evaluate(
        self, cells: Sequence[int], repeats: range, activity: str = "Running"
    ) -> pl.DataFrame:
        """A row for each repeat of each cell."""
        first, each = self._count, len(repeats)
        self._count += len(cells) * each

        def job(run: int) -> Job:
            cell, repeat = divmod(run - first, each)
            return Job(run, self._scenario_of(cells[cell]), repeats[repeat])

        wanted = pl.DataFrame(
            {
                "run": np.arange(first, self._count),
                "cell": np.repeat(np.array(cells, np.int64), each),
                "replicate": self.scenario.replicate + np.tile(np.array(repeats), len(cells)),
            }
        )
        missing = wanted.join(self._rows(), on="run", how="anti", maintain_order="left")[
            "run"
        ].to_numpy()
        self._reused += len(wanted) - len(missing)
        with progress_bar(activity, len(missing)) as progress:
            waiting = _Waiting(missing, job)
            for batch in self._batches(waiting, lambda: progress and progress(waiting.done)):
                self._journal.add(batch)
                waiting.done += len(batch.rows)
                if batch.seconds:
                    self._seconds_per_run = batch.seconds / len(batch.rows)
        return wanted.join(self._rows(), on="run", maintain_order="left")

    def _rows(self) -> pl.DataFrame:
        self._journal.rows = [
            stack([failed({}), *self._journal.rows]).unique("run", keep="last", maintain_order=True)
        ]
        return self._journal.rows[0]

    def _batch_size(self, left: int, workers: int) -> int:
        if self._seconds_per_run is None:
            return 1
        # Batches shrink toward the end, so that the workers finish together.
        timed = BATCH_SECONDS / self._seconds_per_run
        return max(1, int(min(timed, 1000, left if workers == 1 else left / workers / 2)))

    def _batches(self, waiting: "_Waiting", report: Callable[[], Any]) -> Iterator[Batch]:
        while waiting and (self._alone or self._trying):
            jobs, began = waiting.take(self._batch_size(len(waiting), 1)), time.monotonic()

            def tick(_: float, began: float = began) -> None:
                report()
                if not self._alone and len(waiting) and time.monotonic() - began > WORTH_WORKERS:
                    raise _TooSlow

            try:
                yield play(jobs, self._tapes, tick)
            except _TooSlow:
                waiting.give_back(jobs)
                self._trying = False
            # The first run also loads the compiled code, so it says little about the rest.
            if waiting.taken > 1 and len(waiting) * (self._seconds_per_run or 0) > WORTH_WORKERS:
                self._trying = False
        yield from self._pooled(waiting, report)

    def _pooled(self, waiting: "_Waiting", report: Callable[[], Any]) -> Iterator[Batch]:
        """When a worker dies, its batches are run again one at a time and halved to find the cause."""
        pool, suspects = self._pool, deque[list[Job]]()
        running: dict[Future[Batch], tuple[list[Job], bool]] = {}
        try:
            while waiting or running or suspects:
                if suspects and not running:
                    jobs = suspects.popleft()
                    running[self._submit(jobs)] = jobs, True
                workers, isolating = pool.size, any(alone for _, alone in running.values())
                while waiting and not (suspects or isolating) and len(running) < 2 * workers:
                    jobs = waiting.take(self._batch_size(len(waiting), workers))
                    running[self._submit(jobs)] = jobs, False
                for future in wait(running, 0.25, FIRST_COMPLETED).done:
                    (jobs, alone), error = running.pop(future), pool.failure_of(future)
                    if error is None:
                        yield future.result()
                    elif not pool.is_death(error):
                        raise error
                    elif alone and len(jobs) == 1:
                        yield Batch(
                            failed({jobs[0].run: "its worker died: a crash, or out of memory"})
                        )
                    else:
                        half = (len(jobs) + 1) // 2 if alone else len(jobs)
                        suspects += filter(None, (jobs[:half], jobs[half:]))
                    if error:
                        pool.stop_workers()
                self._journal.flush_if_due()
                report()
        finally:
            if not pool.is_local:
                for future in running:
                    future.cancel()

    def _submit(self, jobs: list[Job]) -> Future[Batch]:
        try:
            return self._pool.submit(jobs, self._tapes)
        except BrokenExecutor as error:
            future = Future[Batch]()
            future.set_exception(error)
            return future

    def finish(
        self, tables: dict[str, pl.DataFrame], names: Sequence[str] = (), **info: Any
    ) -> Study:
        """The study, saved if that was asked for. `tables` are results of `evaluate`."""
        cells = cells_table(self.cells, names)
        if names:
            info["makers"] = [self._scenario_of(k).maker.to_dict() for k in range(len(names))]
        keys = cells.drop("label", "settings")
        laid_out: dict[str, Any] = {"cells": cells}
        for name, rows in tables.items():
            figures = [
                c for key in KEYS for c in sorted(rows.columns) if c.partition(".")[0] == key
            ]
            if "outcome" in rows:
                figures.append("outcome")
            labelled = rows.join(keys, on="cell", maintain_order="left")
            laid_out[name] = labelled.select("run", *keys.columns, "replicate", *figures, "error")
        if packed := [unpack(rows) for rows in tables.values() if PACKED in rows]:
            laid_out[PACKED] = pl.concat(packed)
            info["entries"] = {
                name: {"market": listing.market.to_dict(), "maker": listing.maker.to_dict()}
                for name, listing in {x.entry: x for x in self.scenario.listings}.items()
            }
        if self._tapes and (tape := self._journal.tape()) is not None:
            laid_out["trades"] = tape
        info |= {
            "kind": self.plan.kind,
            "outcomes": list(self.scenario.listings[0].market.names),
            "scenario": self.scenario.to_dict(),
            "study": {"scenario": "scenario.toml"} | self.plan.to_dict(),
            "stamp": self._stamp,
            "data_files": self._files,
            "reused": self._reused,
        }
        study = Study(info | {k: v for k, v in self._options.items() if k == "command"}, laid_out)
        study.inputs = self._inputs
        self._journal.flush()
        if self._out:
            study.save(self._out, overwrite=True)  # The journal has seen that this is in order.
        self._journal.discard()
        return study


class _Waiting:
    """The runs that have not been handed out, and a count of those that have come back."""

    def __init__(self, runs: np.ndarray, job: Callable[[int], Job]) -> None:
        self._runs, self._job, self.taken, self.done = runs, job, 0, 0

    def __len__(self) -> int:
        return len(self._runs) - self.taken

    def take(self, count: int) -> list[Job]:
        runs = self._runs[self.taken : self.taken + count]
        self.taken += len(runs)
        return list(map(self._job, runs.tolist()))

    def give_back(self, jobs: list[Job]) -> None:
        self.taken -= len(jobs)


def _successes(study: Study) -> list[pl.DataFrame]:
    """The runs that did not fail, as workers gave them."""
    tables = [study.table(name) for name in ("runs", "confirmation") if name in study.tables]
    if PACKED in study.tables:
        tables = [pack(table, study.table(PACKED)) for table in tables]
    labels = ("cell", "replicate", "variant", *study.keys)
    return [table.drop(labels, strict=False).filter(pl.col("error").is_null()) for table in tables]


def _is_numeric(cell: Settings) -> bool:
    return all(isinstance(value, int | float) for value in cell.values())
