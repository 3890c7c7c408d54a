"""Opening a table as people save it: CSV with any separator, Excel, Parquet, JSON or a frame."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...market.parts import InputError, suggest

ROW = "\0row"
"""The column that holds each row's number in its file, as a person would count."""
COUNTING_HEADER = "The first row of {} counts 0, 1, ..., so it was taken as the header."
MAX_BYTES = 8_000_000_000
MAX_JSON_BYTES = 1_000_000_000
_HEAD_BYTES, _HEAD_ROWS = 2**22, 50
_NUMERIC = re.compile(r"[\s(+\-−$€£]*\.?\d[\d\s.,:/'eETZ+\-−%)¢$€£]*")


def fold(name: str) -> str:
    """A name without its letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold() or name.strip()


def respell(name: str) -> str:
    """A name with ordinary spaces and one Unicode form, so that it equals its look-alikes."""
    return " ".join(unicodedata.normalize("NFKC", name).split())


class Table:
    """A table whose header is known. `load` reads the columns that turn out to be needed."""

    def __init__(self, name: str, frame: pl.DataFrame, first_row: int = 1) -> None:
        self.name, self.columns = name, frame.columns
        self.separator: str | None = None
        self.notes: list[str] = []
        self.about: dict[str, Any] = {}  # What a JSON object says beside its list of rows.
        self._frame, self._first_row = frame, first_row

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that there is, however it is spelt."""
        for name in names:
            if name in self.columns:
                return name
            matches = [column for column in self.columns if fold(column) == fold(name)]
            if len(matches) > 1:
                raise InputError(
                    f"{self.name}: columns {matches[0]!r} and {matches[1]!r} could both be {name}"
                )
            if matches:
                return matches[0]
        return None

    def need(self, name: str) -> str:
        if (column := self.find(name)) is None:
            raise InputError(f"{self.name} has no column {name!r}; {suggest(name, self.columns)}")
        return column

    def load(self, columns: Collection[str], numbers: Collection[str] = ()) -> pl.DataFrame:
        """These columns and ROW, without empty rows. Text is trimmed, and blank text is null."""
        frame = self._read(list(dict.fromkeys(columns)), numbers)
        frame = frame.with_row_index(ROW, self._first_row)
        if all(frame[column].has_nulls() for column in columns):
            frame = frame.filter(pl.any_horizontal(False, pl.exclude(ROW).is_not_null()))
        return frame

    def looks_numeric(self, column: str) -> bool:
        """Whether it is worth trying to parse the column as numbers while reading."""
        return False

    def _read(self, columns: list[str], numbers: Collection[str]) -> pl.DataFrame:
        text = pl.col(pl.Categorical, pl.Enum).cast(pl.String)
        return _trimmed(self._frame[columns].lazy().with_columns(text))


def _trimmed(frame: pl.LazyFrame) -> pl.DataFrame:
    text = pl.col(pl.String)
    blank_is_null = pl.when(text.str.len_bytes() > 0).then(text).name.keep()
    return frame.with_columns(text.str.strip_chars()).with_columns(blank_is_null).collect()


class _Csv(Table):
    def __init__(self, path: Path, head: str, expected: Collection[str]) -> None:
        self.path, splits = path, {separator: _split(head, separator) for separator in ",;\t|"}
        # Known column names are the best sign of the separator; failing those, a steady width.
        self.separator = separator = max(splits, key=lambda s: _fit(splits[s][0], expected))
        rows, lines = splits[separator]
        header, names, notes = _header(rows, expected, path.name)
        if len(names) == 1:
            self.separator = separator = "\x1f"  # Any comma in it is a decimal mark.
        else:
            for row, line in zip(rows[header + 1 :], lines[header + 1 :], strict=True):
                if any(cell.strip() for cell in row[len(names) :]):
                    raise InputError(
                        f"{path.name}, row {line}: it has more cells than the header's {len(names)}"
                    )
        self._skip = lines[header] if header >= 0 else 0
        super().__init__(path.name, pl.DataFrame(schema=names), self._skip + 1)
        self.separator, self.notes = separator, notes
        self._eol = "\n" if "\n" in head else "\r"
        self._sample = dict(zip(names, rows[-1], strict=False))
        self._width = max([len(names)] + [len(row) for row in rows[header + 1 :] if len(names) > 1])

    def looks_numeric(self, column: str) -> bool:
        return self._sample.get(column, "").replace(".", "", 1).isdecimal()

    def _read(self, columns: list[str], numbers: Collection[str]) -> pl.DataFrame:
        # Parsing numbers while reading is much faster, but where semicolons separate, 1.234 may
        # not mean what it seems to.
        if numbers and self.separator != ";":
            try:
                return self._parse(columns, numbers)
            except InputError:
                pass
        return self._parse(columns, ())

    def _parse(self, columns: list[str], numbers: Collection[str]) -> pl.DataFrame:
        names = self.columns + [f"\0{k}" for k in range(len(self.columns), self._width)]
        with _reading(self.name):
            scan = pl.scan_csv(
                self.path,
                has_header=False,
                separator=self.separator or ",",
                eol_char=self._eol,
                skip_lines=self._skip,
                schema={name: pl.Float64 if name in numbers else pl.String for name in names},
                missing_columns="insert",
                raise_if_empty=False,
                glob=False,
            )
            return _trimmed(scan.select(pl.nth([names.index(column) for column in columns])))


def open_table(source: Any, expected: Collection[str] = ()) -> Table:
    """`expected` are column names that help to find the header under a title."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return Table("the table", _unpack(source.lazy().collect()))
    if isinstance(source, np.ndarray):
        if source.ndim != 2:
            raise InputError("an array needs a row for each bundle and a column for each outcome")
        names = [str(k) for k in range(source.shape[1])]
        return Table("the array", pl.DataFrame(source, names, orient="row"))
    if hasattr(source, "to_numpy") and hasattr(source, "columns"):
        return Table("the table", _from_pandas(source))
    path, expected = Path(source), {fold(name) for name in expected}
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is past the limit of {MAX_BYTES / 1e9:.0f} GB")
    with _reading(path.name):
        if path.suffix.lower() in (".parquet", ".pq"):
            return Table(path.name, _unpack(pl.read_parquet(path, glob=False)))
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
            return _from_excel(path, expected)
        with path.open(encoding="utf-8-sig", newline="") as file:
            head = "".join(file.readlines(_HEAD_BYTES)[: 4 * _HEAD_ROWS])
        if not head.strip():
            raise InputError(f"{path.name} is empty")
        if re.match(r'\s*(\{\s*["}]|\[\s*[{\]])', head) or path.suffix.lower() in (
            ".json",
            ".jsonl",
        ):
            return _from_json(path)
        return _Csv(path, head, expected)


def _unpack(frame: pl.DataFrame) -> pl.DataFrame:
    """One of our own tapes, as a table of bundles."""
    if not isinstance(kind := frame.schema.get("bundle"), pl.Array):
        return frame
    shares = (pl.col("bundle").arr.get(k).alias(str(k)) for k in range(kind.size))
    return frame.select(*(key for key in ("market", "time") if key in frame), *shares)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text; save it as UTF-8 (Excel: CSV UTF-8)") from None
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        csv.Error,
        RecursionError,
    ) as error:
        raise InputError(f"{name} cannot be read: {str(error).splitlines()[0]}") from None


def _split(head: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    csv.field_size_limit(_HEAD_BYTES)
    reader, rows, lines = csv.reader(io.StringIO(head, newline=""), delimiter=separator), [], []
    for row in reader:
        rows.append(row)
        lines.append(reader.line_num)
        if len(rows) == _HEAD_ROWS:
            break
    return rows, lines


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _known(row: Sequence[str], expected: Collection[str]) -> int:
    return len({fold(cell) for cell in row} & set(expected))


def _fit(rows: list[list[str]], expected: Collection[str]) -> tuple[int, ...]:
    widths = Counter(len(row) for row in rows if _filled(row))
    width, agreeing = max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(0, 0))
    known = max((_known(row, expected) for row in rows), default=0)
    # Decimal commas split a row of another separator into a steady number of cells too.
    leftovers = sum(cell.count(";") + cell.count("\t") for row in rows for cell in row)
    return known, width > 1, agreeing, -leftovers, width


def _header(
    rows: list[list[str]], expected: Collection[str], name: str
) -> tuple[int, list[str], list[str]]:
    """The header's row (−1 if there is none), the columns' names, and a note on any assumption."""
    filled = [
        (k, row)
        for k, row in enumerate(rows)
        if _filled(row) and not row[0].startswith(("# ", "sep="))
    ]
    if not filled:
        raise InputError(f"{name} is empty")
    width = max(
        Counter(_filled(row) for _, row in filled).items(), key=lambda pair: (pair[1], pair[0])
    )[0]
    wordy = [(k, row) for k, row in filled if not any(_NUMERIC.fullmatch(cell) for cell in row)]
    full = [(k, row) for k, row in filled if _filled(row) >= min(width, max(2, 0.6 * width))]
    data = next((k for k, row in full if (k, row) not in wordy), len(rows))
    above = [(k, row) for k, row in wordy if k < data]
    named = max(
        above, key=lambda entry: (_known(entry[1], expected), _filled(entry[1])), default=None
    )
    candidates, notes = [entry for entry in above if entry in full], []
    if named and _known(named[1], expected) >= 1 + (named not in full and bool(candidates)):
        at, cells = named
    elif candidates:
        at, cells = candidates[-1 if data < len(rows) else 0]
    else:
        at, cells = full[0]
        if [cell.strip() for cell in cells] == list(map(str, range(len(cells)))):
            notes.append(COUNTING_HEADER.format(name))
        elif all(_NUMERIC.fullmatch(cell) for cell in cells if cell.strip()):
            notes.append(f"{name} has no header, so its columns are numbered from 0.")
            return at - 1, list(map(str, range(_width(cells)))), notes
    names = [cell.strip() or f"\0{k}" for k, cell in enumerate(cells[: _width(cells)])]
    if twice := [column for column, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} has two columns called {twice[0]!r}")
    return at, names, notes


def _width(cells: Sequence[str]) -> int:
    return max(k for k, cell in enumerate(cells) if cell.strip()) + 1


def _from_excel(path: Path, expected: Collection[str]) -> Table:
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in book.sheet_names
        ]
        grids = [(sheet.name, sheet.to_polars()) for sheet in sheets if sheet.height]
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path.name} cannot be read: {str(error).splitlines()[0]}") from None
    if not grids:
        raise InputError(f"{path.name} is empty")
    heads = [
        [[cell or "" for cell in row] for row in grid.head(_HEAD_ROWS).rows()] for _, grid in grids
    ]
    best = max(range(len(grids)), key=lambda k: _fit(heads[k], expected)[:2])
    (sheet, grid), (header, names, notes) = grids[best], _header(heads[best], expected, path.name)
    frame = grid[header + 1 :, : len(names)]
    table = Table(path.name, frame.rename(dict(zip(frame.columns, names, strict=True))), header + 2)
    table.notes = notes + [f"Of the sheets of {path.name}, only {sheet!r} was read."] * (
        len(grids) > 1
    )
    return table


def _from_json(path: Path) -> Table:
    """A list of objects, an object that holds one, or either of those line after line."""
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path.name} is past the limit of {MAX_JSON_BYTES / 1e9:.0f} GB for JSON")
    text, records, about = path.read_text("utf-8-sig"), [], {}
    decoder, space, at = (
        json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str),
        re.compile(r"\s*"),
        0,
    )
    while (at := space.match(text, at).end()) < len(text):  # pyright: ignore
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise InputError(f"{path.name} is not valid JSON: {error}") from None
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, dict):
                raise InputError(f"{path.name} must hold objects, not {str(item)[:40]!r}")
            key = next((k for k in item if fold(k) in _LISTS and isinstance(item[k], list)), None)
            if key is None:
                records.append(item)
            else:
                records += item.pop(key)
                about[str(item.get("id"))] = item
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path.name}: each row must be an object")
    table = _Records(path.name, records)
    table.about = about
    return table


_LISTS = ("bets", "trades", "markets", "data", "history", "results", "rows", "items", "records")


class _Records(Table):
    def __init__(self, name: str, records: list[Mapping[str, Any]]) -> None:
        super().__init__(name, pl.DataFrame())
        self.columns, self._records = (
            list({key: None for record in records for key in record}),
            records,
        )

    def _read(self, columns: list[str], numbers: Collection[str]) -> pl.DataFrame:
        def text(value: Any) -> str | None:
            return value if value is None or isinstance(value, str) else json.dumps(value)

        try:
            cells = {c: [text(record.get(c)) for record in self._records] for c in columns}
            return _trimmed(pl.LazyFrame(cells, dict.fromkeys(columns, pl.String)))
        except UnicodeError as error:
            raise InputError(f"{self.name} holds text that is not valid Unicode: {error}") from None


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
