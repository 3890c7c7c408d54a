"""The parts of a scenario that read a user's file. A path is relative to the scenario's file."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from ..agents import Flow, Network
from ..agents.traders.behaviour import Setup
from ..agents.traders.beliefs import Listed
from ..agents.traders.networks import sparse
from ..market.native import Floats, Matrix
from ..market.parts import InputError
from .logs import Layout, Log, read_log
from .logs.cells import Cells
from .logs.grids import COUNTING_HEADER
from .logs.layout import Where
from .logs.opening import open_table


class Table(Listed):
    """Fixed for each trader, and drawn from the rows of your table, such as a survey."""

    file: Path
    """A CSV, Excel, Parquet or JSON file."""
    columns: tuple[str, ...] = Field(min_length=1)
    """A column of probabilities for each outcome. With two outcomes, the first's will do."""
    where: Where = Field(default_factory=dict)
    """Use only the rows in which these columns have these values."""

    def prepare(self, setup: Setup) -> dict[str, Any]:
        table = open_table(self.file, [*self.columns, *self.where])
        columns = [table.need(name) for name in self.columns]
        cells = Cells(table, [*map(table.need, self.where)], columns)
        cells.choose(self.where)
        cells.keep(cells.numbers(columns[0], required=False).is_not_null())  # Unanswered.
        for column in columns:
            cells.check(
                column, cells.numbers(column).is_between(0, 1), "is not a probability from 0 to 1"
            )
        rows = np.column_stack([cells.numbers(column) for column in columns])
        rows = np.column_stack([rows, 1 - rows]) if len(columns) == 1 else rows
        if rows.shape[1] != len(setup.outcomes) or not len(rows):
            raise InputError(f"{table.name} must give beliefs over {len(setup.outcomes)} outcomes")
        sums = cells.numbers(columns[0]) * 0 + rows.sum(axis=1)
        cells.check(columns[0], (sums - 1).abs() <= 0.02, "begins a row that does not add up to 1")
        return {"_choices": rows}


class EdgeFile(Network):
    """Edges from your table: a listener and a speaker, numbered from 0, and perhaps a weight."""

    file: Path
    """A table with two or three columns."""
    directed: bool = False
    """Whether an edge works one way only."""

    def adjacency(self, count: int, seed: int) -> Any:
        table = open_table(self.file)
        if len(table.columns) not in (2, 3):
            raise InputError(
                f"{table.name} needs two columns of traders, and at most one of weights"
            )
        cells = Cells(table, (), table.columns)
        edges = np.column_stack([cells.numbers(column) for column in table.columns])
        if COUNTING_HEADER.format(table.name) in table.notes:
            edges = np.vstack([np.arange(edges.shape[1]), edges])  # Here 0, 1 is an edge.
        return sparse(edges, count, self.directed)


class Logged(Layout, Flow):
    """The trades of one market in your log, stretched to end at the close."""

    file: Path
    """A log that `oddsmith replay` can read. With several markets in it, choose one by `where`."""

    def script(self, setup: Setup) -> tuple[Floats, Matrix]:
        changed = self.file.stat().st_mtime_ns if self.file.is_file() else 0
        log = _read_once(json.dumps(self.to_dict()), changed, setup.outcomes)
        if len(log.markets) > 1:
            raise InputError(
                f"{self.file.name} has {len(log.markets):,} markets; choose one by where"
            )
        if log.bundles is None:
            raise InputError(
                f"{self.file.name} has no bundles, as {log.lacking}; set log_liquidity"
            )
        if len(log.outcomes) != len(setup.outcomes):
            raise InputError(
                f"{self.file.name} has {len(log.outcomes)} outcomes, not {len(setup.outcomes)}"
            )
        elapsed = log.times - min(log.times[0], 0)
        return elapsed / (elapsed[-1] or 1), log.bundles


@lru_cache(maxsize=4)
def _read_once(table: str, changed: int, outcomes: tuple[str, ...]) -> Log:
    """A study asks for the same log in every run. Outcomes are matched by name where they can be."""
    layout = json.loads(table)
    file, _ = layout.pop("file"), layout.pop("kind")
    log = read_log(file, **layout)
    ours, theirs = ([name.casefold() for name in names] for names in (outcomes, log.outcomes))
    if log.bundles is not None and set(theirs) <= set(ours):
        bundles = np.zeros((len(log.bundles), len(ours)))
        bundles[:, [ours.index(name) for name in theirs]] = log.bundles
        log.bundles, log.outcomes = bundles, list(outcomes)
    return log
