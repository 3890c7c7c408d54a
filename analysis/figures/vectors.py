"""Columns with a number for each outcome, over markets that may differ in their outcomes.

Such a column is a polars `Array` if all its vectors are as long, and otherwise a `List`.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ...market.native import Floats, Matrix


def column_of(vectors: Sequence[Floats]) -> pl.Series:
    """A row for each vector.

    >>> column_of([np.zeros(2), np.zeros(2)]).dtype, column_of([np.zeros(2), np.zeros(3)]).dtype
    (Array(Float64, shape=(2,)), List(Float64))
    """
    if len(set(map(len, vectors))) == 1:
        return pl.Series(np.array(vectors, float))
    return pl.Series([vector.tolist() for vector in vectors], dtype=pl.List(pl.Float64))


def padded(column: pl.Series, filler: float = 0.0) -> Matrix:
    """The column as a matrix, with `filler` after the shorter vectors.

    >>> padded(pl.Series([[1.0], [2.0, 3.0]])).tolist()
    [[1.0, 0.0], [2.0, 3.0]]
    """
    if isinstance(column.dtype, pl.Array):
        return column.to_numpy()
    lengths = column.list.len().fill_null(0).to_numpy()
    matrix = np.full((len(column), lengths.max(initial=0)), filler)
    matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = column.drop_nulls().explode().to_numpy()
    return matrix


def as_lists(table: pl.DataFrame) -> pl.DataFrame:
    """The table with each `Array` as a `List`, so that it stacks with one of other outcomes."""
    return table.with_columns(pl.selectors.array().arr.to_list())


def stacked(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Tables with the same columns, one under another."""
    if any(table.schema != tables[0].schema for table in tables):
        tables = [as_lists(table) for table in tables]
    return pl.concat(tables, rechunk=False)
