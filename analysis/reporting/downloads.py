"""A page's tables and plots as CSV, held in the page itself."""

import re
from urllib.parse import quote

import polars as pl

from ..results.export import csv_text
from .story import TextTable

_N = r"([+-]?\d[\d,]*(?:\.\d+)?(?:e[+-]?\d+)?)"
_FORMS = {
    re.compile(rf"{_N}(?:%| points)?(?: ± {_N})?(?: ~)?"): ("", " ±"),
    re.compile(rf"{_N}%? to {_N}%?"): (", from", ", to"),
    re.compile(rf"{_N} \({_N} to {_N}\)"): ("", ", from", ", to"),
}
_BLANK = ("", "–")


def link_to(table: pl.DataFrame) -> str:
    return "data:text/csv;charset=utf-8," + quote(csv_text(table), safe=",:+")


def numbers_of(table: TextTable) -> pl.DataFrame:
    """The table as it is shown, with its figures as numbers, and an interval in columns of its own.

    >>> numbers_of(TextTable("", ["", "cost"], [["a", "+1,200.5 ± 3"], ["b", "–"]])).rows()
    [('a', 1200.5, 3.0), ('b', None, None)]
    """
    columns: dict[str, pl.Series] = {}
    for k, heading in enumerate(table.header):
        cells = [row[k] for row in table.rows]
        for name, column in (_split(heading, cells) if k else {heading or "name": cells}).items():
            columns[f"{name} ({k + 1})" if name in columns else name] = pl.Series(column)
    return pl.DataFrame(columns)


def _split(heading: str, cells: list[str]) -> dict[str, list]:
    for form, suffixes in _FORMS.items():
        found = [form.fullmatch(cell) for cell in cells]
        if all(match or cell in _BLANK for match, cell in zip(found, cells, strict=True)):
            name = f"{heading}, %" if any("%" in cell for cell in cells) else heading
            columns = {
                name + suffix: [float(m[k].replace(",", "")) if m and m[k] else None for m in found]
                for k, suffix in enumerate(suffixes, 1)
            }
            return {n: c for n, c in columns.items() if n == name or c.count(None) < len(c)}
    return {heading: cells}
