"""CSV files and spreadsheets: finding the separator, and the header under a title."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from ...market.parts import InputError
from .tables import SECOND_TABLE, SourceTable, fold, is_heading, reading, trimmed

COUNTING_HEADER = "The first row of {} counts 0, 1, ..., so it was taken as the header."
_TOO_WIDE = "{}, row {}: it has more cells than the header's {}"
HEAD_BYTES, HEAD_ROWS = 2**22, 50
_NUMERIC = re.compile(r"[\s(+\-−$€£]*\.?\d[\d\s.,:/'eETZ+\-−%)¢$€£]*")


class Csv(SourceTable):
    def __init__(self, path: Path, head: str, expected: Collection[str]) -> None:
        self.path, splits = path, {separator: _split(head, separator) for separator in ",;\t|"}
        # Known column names are the best sign of the separator; failing those, a steady width.
        self.separator = separator = max(splits, key=lambda s: _fit(splits[s][0], expected))
        rows, lines = splits[separator]
        header, names, notes = _header(rows, expected, path.name)
        self._first = rows[header + 1 :]
        _refuse_second_table(path.name, rows[header:], lines[header:])
        if len(names) == 1:
            self.separator = separator = "\x1f"  # Any comma in it is a decimal mark.
        else:
            for row, line in zip(rows[header + 1 :], lines[header + 1 :], strict=True):
                if any(cell.strip() for cell in row[len(names) :]):
                    raise InputError(_TOO_WIDE.format(path.name, line, len(names)))
        self._skip = lines[header] if header >= 0 else 0
        super().__init__(path.name, pl.DataFrame(schema=names), self._skip + 1)
        self.separator, self.notes = separator, notes
        self._eol = "\n" if "\n" in head else "\r"
        self._last = dict(zip(names, rows[-1], strict=False))
        self._names = names
        self._width = max([len(names)] + [len(row) for row in rows[header + 1 :] if len(names) > 1])

    def looks_numeric(self, column: str) -> bool:
        return bool(re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?", self._last.get(column, "")))

    def sample(self) -> list[list[str]]:
        return self._first

    def _read(self, columns: list[str], numbers: Collection[str]) -> pl.DataFrame:
        # Parsing numbers while reading is much faster, but where semicolons separate, 1.234 may
        # not mean what it seems to.
        if numbers and self.separator != ";":
            try:
                return self._parse(columns, numbers)
            except InputError:
                pass
        try:
            return self._parse(columns, ())
        except InputError:
            self._name_broken_row()
            raise

    def _name_broken_row(self) -> None:
        """polars does not say where a file is malformed."""
        with self.path.open(encoding="utf-8-sig", newline="") as file, reading(self.name):
            body, line = islice(file, self._skip, None), self._skip + 1
            rows = csv.reader(body, delimiter=self.separator or ",", strict=True)
            try:
                for row in rows:
                    if len(row) > self._width:
                        raise InputError(_TOO_WIDE.format(self.name, line, len(self._names)))
                    line = self._skip + rows.line_num + 1
            except csv.Error:
                raise InputError(f"{self.name}, row {line}: a quote there is not closed") from None

    def _parse(self, columns: list[str], numbers: Collection[str]) -> pl.DataFrame:
        names = self._names + [f"\0{k}" for k in range(len(self._names), self._width)]
        with reading(self.name):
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
            return trimmed(scan.select(pl.nth([names.index(column) for column in columns])))


def _refuse_second_table(name: str, rows: list[list[str]], lines: list[int]) -> None:
    """`rows` begin with the header. Another header stands after a gap, above rows of its own."""
    for k in range(3, len(rows) - 1):
        is_new = is_heading(rows[k]) and rows[k] != rows[0] and not is_heading(rows[1])
        if is_new and not _filled(rows[k - 1]) and _filled(rows[k + 1]) > 1:
            raise InputError(SECOND_TABLE.format(name, lines[k]))


def from_excel(path: Path, expected: Collection[str]) -> SourceTable:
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
        [[cell or "" for cell in row] for row in grid.head(HEAD_ROWS).rows()] for _, grid in grids
    ]
    best = max(range(len(grids)), key=lambda k: _fit(heads[k], expected)[:2])
    (sheet, grid), (header, names, notes) = grids[best], _header(heads[best], expected, path.name)
    frame = grid[header + 1 :, : len(names)]
    table = SourceTable(
        path.name, frame.rename(dict(zip(frame.columns, names, strict=True))), header + 2
    )
    table.notes = notes
    if len(grids) > 1:
        table.notes.append(f"Of the sheets of {path.name}, only {sheet!r} was read.")
    return table


def _split(head: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    csv.field_size_limit(HEAD_BYTES)
    reader, rows, lines = csv.reader(io.StringIO(head, newline=""), delimiter=separator), [], []
    for row in reader:
        rows.append(row)
        lines.append(reader.line_num)
        if len(rows) == HEAD_ROWS:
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
    # A sparse row needs a second known name to beat a full one.
    needed = 2 if candidates and named not in full else 1
    if named and _known(named[1], expected) >= needed:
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
