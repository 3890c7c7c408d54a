"""Reading a table's cells as numbers, times and flags. Nothing ambiguous is guessed."""

import copy
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import polars as pl

from ...market.parts import InputError, suggest
from .dates import DateOrder, read_dates
from .tables import ROW, SECOND_TABLE, SourceTable, in_parallel, is_heading

Decimal = Literal["point", "comma"]

_MISSING = ("na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—")
_GROUPED = {
    "point": r"^[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?$",
    "comma": r"^[1-9]\d{0,2}(\.\d{3})+(,\d*)?$",
}
_EITHER = r"^[1-9]\d{0,2}[.,]\d{3}$"


class Cells:
    """The loaded rows of a table. Every error names the file, the row and the column."""

    def __init__(
        self,
        table: SourceTable,
        text: Collection[str],
        numbers: Collection[str],
        decimal: Decimal | None = None,
        dates: DateOrder | None = None,
    ) -> None:
        self.table, self._numbers = table, list(numbers)
        self._dates: DateOrder | None = dates
        self._decimal: Decimal | None = decimal
        plain = () if decimal == "comma" else set(numbers) - set(text)
        self.frame = table.load([*text, *numbers], plain)

    def __len__(self) -> int:
        return len(self.frame)

    def keep(self, rows: pl.Series) -> int:
        """Keep only these rows, and return how many went."""
        dropped = len(self) - int(rows.sum())
        if dropped:
            self.frame = self.frame.filter(rows)
        return dropped

    def choose(self, where: Mapping[str, Any]) -> int:
        """Keep the rows in which each of these columns has one of its values."""
        dropped = 0
        for name, wanted in where.items():
            column = self.table.need(name)
            values = [*map(str, wanted if isinstance(wanted, tuple) else [wanted])] or [""]
            cells = self.text(column, required=False).str.to_lowercase()
            chosen = cells.is_in([value.strip().lower() for value in values]).fill_null(False)
            if not chosen.any():
                present = self.text(column, required=False).drop_nulls().unique(maintain_order=True)
                raise InputError(
                    f"{self.table.name}: no row has {column}={values[0]}; "
                    + suggest(values[0], present.head(500))
                )
            dropped += self.keep(chosen)
        return dropped

    def replace(self, column: str, cells: pl.Series) -> None:
        self.frame = self.frame.with_columns(cells.alias(column))

    def merge(self, columns: Sequence[str]) -> None:
        """Fill the gaps in the first of these columns from the others."""
        if self.frame[columns[0]].has_nulls():
            self.frame = self.frame.with_columns(pl.coalesce(self.frame[c] for c in columns))

    def check(self, column: str, good: pl.Series, problem: str) -> None:
        """Refuse the first row that is not `good`. A null counts as good."""
        if not good.all():
            at = (~good).arg_true()[0]
            value = self.frame[column][at]
            found = "it is empty" if value is None else f"{str(value)[:60]!r} {problem}"
            row = self.frame.row(at)
            if at and row[0] > self.frame[ROW][at - 1] + 1 and is_heading(row[1:]):
                raise InputError(SECOND_TABLE.format(self.table.name, row[0]))
            raise InputError(f"{self.table.name}, row {row[0]}, column {column!r}: {found}")

    def text(self, column: str, required: bool = True) -> pl.Series:
        cells = self.frame[column]
        if cells.dtype.is_float():  # A spreadsheet's 7.0 is the name 7.
            cells = cells.cast(pl.String).str.strip_suffix(".0")
        elif cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
            raise InputError(
                f"{self.table.name}, column {column!r}: it holds {cells.dtype}, not single values"
            )
        if required:
            self.check(column, cells.is_not_null(), "")
        return cells.cast(pl.String)

    def words(self, column: str, meanings: Mapping[Any, Any], required: bool = True) -> pl.Series:
        """What each cell means, whatever its letter case."""
        cells, kind = self.text(column, required), pl.Series(list(meanings.values())).dtype
        spellings = cells.unique().drop_nulls()
        words = self._present(spellings.str.to_lowercase().str.strip_suffix(".0"), required)
        if len(unknown := spellings.filter(~words.is_in(list(meanings)))):
            self.check(column, ~cells.is_in(unknown.implode()), f"is none of {', '.join(meanings)}")
        values = pl.Series([meanings.get(word) for word in words], dtype=kind)
        return values.gather(in_parallel(cells, pl.first().cast(pl.Enum(spellings)).to_physical()))

    def flags(self, column: str, required: bool = False) -> pl.Series:
        meanings = dict.fromkeys(("true", "1", "yes", "y"), True) | dict.fromkeys(
            ("false", "0", "no", "n"), False
        )
        return self.words(column, meanings, required).fill_null(False)

    def numbers(self, column: str, required: bool = True) -> pl.Series:
        """The cells as finite floats. One that ends in % or ¢ is in hundredths."""
        cells = self.frame[column]
        if cells.dtype.is_numeric():
            values = cells.cast(pl.Float64)
            values = values if required else values.fill_nan(None)
        else:
            cells = self._present(self.text(column, required), required)
            values = self._parse(column, cells)
            self.check(column, values.is_not_null() | cells.is_null(), "is not a number")
        if required:
            self.check(column, values.is_not_null(), "is not a number")
        if not (values.abs().sum() <= 1e100):
            self.check(
                column,
                values.is_finite() & (values.abs() <= 1e100),
                "is not a finite number below 1e100",
            )
        return values

    def is_numeric(self, column: str) -> bool:
        """Whether most of its first cells are written as numbers."""
        cells = self.frame[column]
        if cells.dtype != pl.String:
            return cells.dtype.is_numeric()
        digits = _digits(self._present(cells.drop_nulls().head(200), False).drop_nulls())
        numbers = digits.str.contains(r"^[\d.,]*\d[.,]?([eE][-+]?\d+)?$|^inf$").sum()
        return len(digits) > 0 and numbers >= len(digits) / 2

    def is_dates(self, column: str) -> bool:
        cells = self.frame[column].drop_nulls().head(200)
        if cells.dtype != pl.String:
            return cells.dtype in (pl.Date, pl.Datetime)
        return cells.str.contains(r"^\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}\b").all()

    def vocabulary(self, column: str) -> set[str]:
        """Its different cells in lower case; of a column that is no set of labels, only some."""
        if self.frame[column].dtype.is_nested() or self.frame[column].dtype == pl.Binary:
            return {""}
        few = self.head(1000).text(column, False).unique()
        cells = few if len(few) > 50 else self.text(column, False).unique()
        return set(self._present(cells.str.to_lowercase(), False).drop_nulls())

    def present(self, column: str) -> pl.Series:
        """The cells as text, with null for "NA" and its like."""
        return self._present(self.text(column, False), False)

    def repeats_header(self) -> pl.Series:
        """Pages that were pasted together keep their headers."""
        columns = self.frame.drop(ROW).get_columns()
        if not columns or any(cells.dtype != pl.String for cells in columns):
            return pl.repeat(False, len(self), eager=True)
        return pl.select(pl.all_horizontal(cells == cells.name for cells in columns)).to_series()

    def head(self, rows: int) -> "Cells":
        return self._with(self.frame.head(rows))

    def spaced(self, rows: int) -> "Cells":
        """At most this many rows, from start to end."""
        return self._with(self.frame.gather_every(len(self) // rows + 1))

    def _with(self, frame: pl.DataFrame) -> "Cells":
        some = copy.copy(self)
        some.frame, some._numbers = frame, list(self._numbers)
        return some

    def has_hundredths(self, column: str) -> bool:
        cells = self.frame[column]
        return cells.dtype == pl.String and bool(cells.str.contains("[%¢]").any())

    def _present(self, cells: pl.Series, required: bool) -> pl.Series:
        return (
            cells
            if required
            else cells.set(cells.str.to_lowercase().is_in(_MISSING).fill_null(False), None)
        )

    def _parse(self, column: str, cells: pl.Series) -> pl.Series:
        if self._decimal != "comma" and self.table.separator != ";":
            plain = cells.cast(pl.Float64, strict=False)
            if plain.null_count() == cells.null_count() and self._mark() != "comma":
                return plain
        digits, mark = _digits(cells), self._mark()
        if mark is None:
            unsure = digits.str.contains(_EITHER) & (
                digits.str.contains(",") | (self.table.separator == ";")
            )
            self.check(
                column,
                ~unsure,
                "could have a decimal mark or a thousands mark; say which with --decimal",
            )
        thousands, point = (".", ",") if mark == "comma" else (",", ".")
        grouped = digits.str.contains(_GROUPED[mark or "point"])
        self.check(
            column,
            grouped | ~digits.str.contains(thousands, literal=True),
            f"is not a number with a decimal {mark or 'point'}",
        )
        values = digits.str.replace_all(thousands, "", literal=True).str.replace(
            point, ".", literal=True
        )
        sign = 1 - 2 * cells.str.contains(r"^[^\d.,]*[-−–(]|-$").cast(pl.Float64)
        return (
            sign
            * values.cast(pl.Float64, strict=False)
            / (1 + 99 * cells.str.contains("[%¢]").cast(pl.Float64))
        )

    def _mark(self) -> Decimal | None:
        """The decimal mark, if it is given or any number in the table gives it away."""
        if self._decimal is None:
            texts = [self.frame[c] for c in self._numbers if self.frame[c].dtype == pl.String]
            for texts in ([cells.head(1000) for cells in texts], texts):  # noqa: B020
                for digits in map(_digits, texts):
                    telling = digits.filter(
                        digits.str.contains(r"^[\d.,]*[.,][\d.,]*$") & ~digits.str.contains(_EITHER)
                    )
                    if len(telling):
                        last = telling[0][max(telling[0].rfind(","), telling[0].rfind("."))]
                        self._decimal = (
                            "comma" if (last == ",") == (telling[0].count(last) == 1) else "point"
                        )
                        return self._decimal
        return self._decimal

    def times(self, column: str) -> tuple[pl.Series, bool]:
        """The cells as numbers, and whether those are seconds since 1970 (UTC)."""
        cells = self.frame[column]
        self.check(column, cells.is_not_null(), "")
        if cells.dtype == pl.Date or isinstance(cells.dtype, pl.Datetime):
            return cells.cast(pl.Datetime("us")).dt.epoch("us") / 1e6, True
        if not cells.dtype.is_numeric():
            cells = self.text(column)
            if (
                not cells.head(100)
                .str.contains(r"^[-+]?[\d\s',]*([.,]\d*)?([eE][-+]?\d+)?$|^\d{1,3}(\.\d{3}){2,}$")
                .all()
            ):
                return read_dates(cells, self._dates, partial(self.check, column)), True
            self._numbers.append(column)
        values = self.numbers(column)
        smallest = float(values.to_numpy().min()) if len(values) else 0.0
        if smallest >= 19000101 and (values <= 21001231).all() and (values % 1 == 0).all():
            days = values.cast(pl.Int64).cast(pl.String).str.to_date("%Y%m%d", strict=False)
            if not days.has_nulls():
                return days.dt.epoch("s").cast(pl.Float64), True
        for least, per_second in ((1e17, 1e9), (1e14, 1e6), (1e11, 1e3), (1e8, 1)):
            if smallest >= least:
                return values / per_second, True
        return values, False


def _digits(cells: pl.Series) -> pl.Series:
    """The cells without signs, currency marks and the spaces that group thousands."""
    bare = cells.str.replace(r"^[-+−–($€£\s']*(?:USD|EUR|GBP)?[-+−–\s]*", "").str.replace(
        r"[-)%¢$€£\s]*(?:USD|EUR|GBP)?$", ""
    )
    return bare.str.replace_all(r"[\s'’](\d{3})", "$1")
