"""The parts of a scenario that read a user's file. A path is relative to the scenario's file."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from ..agents import Network
from ..agents.behaviour import Cast
from ..agents.beliefs import Listed
from ..agents.networks import sparse
from ..market.parts import InputError
from .logs.cells import Cells
from .logs.tables import COUNTING_HEADER, open_table

Where = dict[str, str | int | tuple[str | int, ...]]


def choices_in(where: Where) -> dict[str, list[str]]:
    return {
        k: [str(x) for x in (v if isinstance(v, tuple | list) else [v])] for k, v in where.items()
    }


class Table(Listed):
    """Fixed for each trader, and drawn from the rows of your table, such as a survey."""

    file: Path
    """A CSV, Excel, Parquet or JSON file."""
    columns: tuple[str, ...] = Field(min_length=1)
    """A column of probabilities for each outcome. With two outcomes, the first's will do."""
    where: Where = Field(default_factory=dict)
    """Use only the rows in which these columns have these values."""

    def prepare(self, cast: Cast) -> dict[str, Any]:
        table = open_table(self.file, [*self.columns, *self.where])
        columns = [table.need(name) for name in self.columns]
        where = {table.need(name): values for name, values in choices_in(self.where).items()}
        cells = Cells(table, where, columns)
        cells.choose(where)
        cells.keep(cells.numbers(columns[0], required=False).is_not_null())  # Unanswered.
        for column in columns:
            cells.check(
                column, cells.numbers(column).is_between(0, 1), "is not a probability from 0 to 1"
            )
        rows = np.column_stack([cells.numbers(column) for column in columns])
        rows = np.column_stack([rows, 1 - rows]) if len(columns) == 1 else rows
        if rows.shape[1] != len(cast.outcomes) or not len(rows):
            raise InputError(f"{table.name} must give beliefs over {len(cast.outcomes)} outcomes")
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
