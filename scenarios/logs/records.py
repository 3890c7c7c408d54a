"""JSON files, as tables of text."""

import json
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from ...market.parts import InputError
from .tables import Table, fold, trimmed

MAX_JSON_BYTES = 1_000_000_000
_LISTS = ("bets", "trades", "markets", "data", "history", "results", "rows", "items", "records")


def from_json(path: Path) -> Table:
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
            for key in filter(_is_for_rows, item):
                if isinstance(item[key], list):
                    records += item.pop(key)
                    about[str(item.get("id"))] = item
                    break
            else:
                records.append(item)
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path.name}: each row must be an object")
    table = _Records(path.name, records)
    table.about = about
    return table


@lru_cache(4096)
def _is_for_rows(key: str) -> bool:
    return fold(key) in _LISTS


class _Records(Table):
    def __init__(self, name: str, records: list[Mapping[str, Any]]) -> None:
        super().__init__(name, pl.DataFrame())
        self.columns, self._records = list(dict.fromkeys(chain.from_iterable(records))), records

    def _read(self, columns: list[str], numbers: Collection[str]) -> pl.DataFrame:
        def texts(column: str) -> list[str | None]:
            values = (record.get(column) for record in self._records)
            return [v if v is None or type(v) is str else _spelt(v) for v in values]

        try:
            cells = {column: texts(column) for column in columns}
            return trimmed(pl.LazyFrame(cells, dict.fromkeys(columns, pl.String)))
        except UnicodeError as error:
            raise InputError(f"{self.name} holds text that is not valid Unicode: {error}") from None


def _spelt(value: Any) -> str:
    return ("true" if value else "false") if type(value) is bool else json.dumps(value)
