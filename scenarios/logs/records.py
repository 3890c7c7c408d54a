"""JSON files, as tables of text."""

import json
import re
from collections.abc import Collection, Mapping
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
            return trimmed(pl.LazyFrame(cells, dict.fromkeys(columns, pl.String)))
        except UnicodeError as error:
            raise InputError(f"{self.name} holds text that is not valid Unicode: {error}") from None
