"""Opening whatever holds a table: CSV, Excel, Parquet, JSON, a frame or an array."""

import io
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...analysis.figures.vectors import lengths_of, padded
from ...market.parts import InputError
from .grids import HEAD_BYTES, HEAD_ROWS, Csv, from_excel
from .records import open_json
from .tables import SourceTable, fold, reading, respell

MAX_BYTES = 8_000_000_000
_PARQUET, _EXCEL = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xls", ".ods")


def open_table(source: Any, expected: Collection[str] = (), rows: str | None = None) -> SourceTable:
    """`expected` are column names that help to find the header. `rows` is a key of `Layout`."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return _from_frame("the table", source.lazy().collect())
    if isinstance(source, np.ndarray):
        if source.ndim != 2:
            raise InputError("an array needs a row for each bundle and a column for each outcome")
        names = [f"bundle.{k}" for k in range(source.shape[1])]
        return SourceTable("the array", pl.DataFrame(source, names, orient="row"))
    if hasattr(source, "to_numpy") and hasattr(source, "columns"):
        return SourceTable("the table", _from_pandas(source))
    path, expected = Path(source), {fold(name) for name in expected}
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is past the limit of {MAX_BYTES / 1e9:.0f} GB")
    with reading(path.name):
        if path.suffix.lower() in _PARQUET:
            return _from_frame(path.name, pl.read_parquet(path, glob=False))
        if path.suffix.lower() in _EXCEL:
            return from_excel(path, expected)
        head = _head(path)
        return open_json(path, head, expected, rows) if is_json(path) else Csv(path, head, expected)


def is_json(source: Any) -> bool:
    if not isinstance(source, str | Path) or not (path := Path(source)).is_file():
        return False
    if path.suffix.lower() in (*_PARQUET, *_EXCEL):
        return False
    with reading(path.name):
        begins_so = re.match(r'\s*(\{\s*["}]|\[\s*[{\]])', _head(path))
    return path.suffix.lower() in (".json", ".jsonl") or bool(begins_so)


def _head(path: Path) -> str:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = io.StringIO(file.read(HEAD_BYTES) + file.readline(HEAD_BYTES), newline="")
    head = "".join(islice(lines, 4 * HEAD_ROWS))
    if not head.strip():
        raise InputError(f"{path.name} is empty")
    return head


def _from_frame(name: str, frame: pl.DataFrame) -> SourceTable:
    """One of our own tapes becomes a table of bundles. Any other frame is taken as it is."""
    kind, outcomes = frame.schema.get("bundle"), {}
    if isinstance(kind, pl.List) and kind.inner.is_numeric() and "market" in frame:
        widths = frame.select(pl.col("market").cast(pl.String), width=lengths_of(frame["bundle"]))
        for market, width in widths.unique(maintain_order=True).rows():
            if market in outcomes:
                raise InputError(f"{name}: the bundles of market {market!r} differ in length")
            outcomes[market] = [*map(str, range(width))]
        frame = frame.with_columns(bundle=padded(frame["bundle"]))
    if isinstance(kind := frame.schema.get("bundle"), pl.Array):
        shares = (pl.col("bundle").arr.get(k).alias(f"bundle.{k}") for k in range(kind.size))
        frame = frame.select(*(k for k in ("market", "time", "trader") if k in frame), *shares)
    table = SourceTable(name, frame)
    table.outcomes = {respell(market): own for market, own in outcomes.items() if market}
    return table


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, as polars' own converter needs pyarrow."""
    if frame.index.name is not None or frame.index.dtype.kind == "M":
        frame = frame.rename_axis(frame.index.name or "time").reset_index()
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind == "M":
            column = column.dt.tz_convert(None) if column.dt.tz else column
            columns[str(name)] = pl.Series(column.to_numpy().astype("datetime64[us]"))
        elif column.dtype.kind in "fiub" and column.to_numpy().dtype != object:
            columns[str(name)] = pl.Series(column.to_numpy(), nan_to_null=True)
        else:
            cells = zip(column, column.isna(), strict=True)
            columns[str(name)] = pl.Series(
                [None if gap else str(cell) for cell, gap in cells], dtype=pl.String
            )
    return pl.DataFrame(columns)
