"""Columns with a number for each outcome, over markets that may differ in their outcomes.

Such a column is a polars `Array` if all its vectors are as long, and otherwise a `List`.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import polars as pl

from ...market.native import Floats, Ints, Matrix

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)
_VECTOR = pl.List(pl.Float64)


def column_of(vectors: Sequence[Floats]) -> pl.Series:
    """A row for each vector.

    >>> column_of([np.zeros(2), np.zeros(2)]).dtype, column_of([np.zeros(2), np.zeros(3)]).dtype
    (Array(Float64, shape=(2,)), List(Float64))
    """
    if len(set(map(len, vectors))) == 1:
        return pl.Series(np.array(vectors, float))
    return pl.Series([vector.tolist() for vector in vectors], dtype=_VECTOR)


def lengths_of(column: pl.Series) -> Ints:
    """How many outcomes each row has."""
    if isinstance(column.dtype, pl.Array):
        return np.full(len(column), column.dtype.size)
    return column.list.len().fill_null(0).cast(pl.Int64).to_numpy()


def padded(column: pl.Series, filler: float = 0.0) -> Matrix:
    """The column as a matrix, with `filler` after the shorter vectors.

    >>> padded(pl.Series([[1.0], [2.0, 3.0]])).tolist()
    [[1.0, 0.0], [2.0, 3.0]]
    """
    if isinstance(column.dtype, pl.Array):
        return column.to_numpy()
    lengths = lengths_of(column)
    matrix = np.full((len(column), lengths.max(initial=0)), filler)
    matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = column.drop_nulls().explode().to_numpy()
    return matrix


def spans(column: pl.Series) -> Floats:
    """Each vector's largest entry less its smallest."""
    vectors = column.arr if isinstance(column.dtype, pl.Array) else column.list
    return (vectors.max() - vectors.min()).to_numpy()


def as_arrays(table: Frame, outcomes: int) -> Frame:
    """Rows of markets that all have this many outcomes, with each `List` of numbers as an `Array`."""
    lists = [name for name, kind in table.collect_schema().items() if kind == _VECTOR]
    return table.cast(dict.fromkeys(lists, pl.Array(pl.Float64, outcomes))) if lists else table


def as_lists(table: pl.DataFrame) -> pl.DataFrame:
    """The table with each `Array` as a `List`, so that it stacks with one of other outcomes."""
    return table.with_columns(pl.selectors.array().arr.to_list())


def stacked(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Tables one under another. A column that some lack is null in their rows."""
    kinds = {column for table in tables for column in table.schema.items()}
    if len(kinds) > len(dict(kinds)):
        tables = [as_lists(table) for table in tables]
    return pl.concat(tables, how="diagonal", rechunk=False)
