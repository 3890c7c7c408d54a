"""JSON files, as tables of text."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain, repeat
from pathlib import Path
from types import NoneType
from typing import Any, BinaryIO

import polars as pl

from ...market.parts import InputError
from .tables import SourceTable, fold, trimmed

MAX_JSON_BYTES = 1_000_000_000
_LISTS = (
    *("bets", "trades", "candlesticks", "history", "markets"),
    *("data", "results", "rows", "items", "records"),
)
_PASSED_DOWN = ("ticker", "market_ticker")
Record = dict[str, Any]


def open_json(path: Path, head: str, expected: Collection[str], key: str | None) -> SourceTable:
    """polars reads a row to a line, in strict JSON. Wrappers, lists and NaN take Python's reader."""
    if re.match(r"\{.*\}\s*\n\{", head):
        # Given a name, polars would take any * or [ in it for a pattern.
        with suppress(pl.exceptions.PolarsError), path.open("rb") as file:
            found = pl.scan_ndjson(file, infer_schema_length=None).collect_schema()
            if _is_row(tuple(found), frozenset(expected), key):
                file.seek(0)
                return SourceTable(path.name, _lines_as_text(file, found))
    return Records(path, expected, key)


def _lines_as_text(file: BinaryIO, found: pl.Schema) -> pl.DataFrame:
    objects = {name: kind for name, kind in found.items() if isinstance(kind, pl.Struct)}
    schema: dict[str, Any] = dict.fromkeys(found, pl.String)
    for name, kind in objects.items():
        schema[name] = pl.Struct({field.name: pl.String for field in kind.fields})
    return pl.read_ndjson(file, schema=schema).unnest(list(objects), separator=".")


def read_json(path: Path) -> list[Record]:
    """An object, a list of objects, or either of those line after line. Numbers stay text."""
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path.name} is past the limit of {MAX_JSON_BYTES / 1e9:.0f} GB for JSON")
    text, items, at = path.read_text("utf-8-sig"), [], 0
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    space = re.compile(r"\s*")
    while (at := space.match(text, at).end()) < len(text):  # pyright: ignore
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise InputError(f"{path.name} is not valid JSON: {error}") from None
        items += value if isinstance(value, list) else [value]
    return items


class Records(SourceTable):
    """The rows of a JSON file, out of any wrappers. An object within a row gives dotted columns."""

    def __init__(self, path: Path, expected: Collection[str], key: str | None) -> None:
        super().__init__(path.name, pl.DataFrame())
        self._expected, self._key = frozenset(expected), key
        self._records: list[Record] = []
        self._shapes: dict[tuple[str, ...], None] = {}  # The keys that rows have, in order.
        self._unwrap(read_json(path), {})
        self._paths = {name: (name,) for name in chain.from_iterable(self._shapes)}
        for outer in _objects(self._records[:100] + self._records[-100:]):
            inner = (row[outer] for row in self._records if isinstance(row.get(outer), dict))
            names = dict.fromkeys(chain.from_iterable(inner))
            self._paths |= {f"{outer}.{name}": (outer, name) for name in names}
            del self._paths[outer]
        self.columns = list(self._paths)

    def _unwrap(self, items: list[Any], inherited: Record) -> None:
        if not set(map(type, items)) <= {dict}:
            odd = next(item for item in items if not isinstance(item, dict))
            raise InputError(f"{self.name} must hold objects, not {str(odd)[:40]!r}")
        shapes = dict.fromkeys(map(tuple, items))
        if all(_is_row(keys, self._expected, self._key) for keys in shapes):
            self._take(items, shapes, inherited)
            return
        for item in items:
            if "market_candlesticks" in item:  # Kalshi gives an event's in two parallel lists.
                pairs = zip(
                    item.get("market_tickers") or (),
                    item["market_candlesticks"] or (),
                    strict=False,
                )
                item["markets"] = [{"ticker": name, "candlesticks": rows} for name, rows in pairs]
            if (rows := self._rows_within(item)) is None:
                self._take([item], [tuple(item)], inherited)
                continue
            self.wrappers.append({key: value for key, value in item.items() if value is not rows})
            self._unwrap(rows, inherited | {key: item[key] for key in _PASSED_DOWN if key in item})

    def _take(
        self, rows: list[Record], shapes: Iterable[tuple[str, ...]], inherited: Record
    ) -> None:
        self._records += (inherited | row for row in rows) if inherited else rows
        self._shapes |= dict.fromkeys((*inherited, *keys) for keys in shapes)

    def _rows_within(self, item: Record) -> list[Any] | None:
        """None, if the item is itself a row."""
        holders, has_fields = _read_keys(tuple(item), self._expected, self._key)
        if has_fields and not any(isinstance(item[key], list) for key in holders):
            return None
        lists = dict(_lists(item))
        if self._key in lists or not (has_fields or lists):
            return lists.get(self._key or "")
        usual = [key for key in lists if fold(key) in _LISTS]
        if usual or len(lists) < 2:
            return lists[usual[0]] if usual else next(iter(lists.values()), None)
        options = ", ".join(f"--rows {key}" for key in lists)
        raise InputError(f"{self.name} holds several lists. Say which has the rows: {options}")

    def _read(self, columns: list[str], numbers: Collection[str]) -> pl.DataFrame:
        def texts(key: str, inner: str | None = None) -> pl.Series:
            values = list(map(dict.get, self._records, repeat(key)))
            if inner is not None:
                values = [v.get(inner) if isinstance(v, dict) else None for v in values]
            if not set(map(type, values)) <= {str, NoneType}:
                values = [v if v is None or type(v) is str else _spelt(v) for v in values]
            return pl.Series(values, dtype=pl.String)

        try:
            cells = {column: texts(*self._paths[column]) for column in columns}
            return trimmed(pl.LazyFrame(cells))
        except UnicodeError as error:
            raise InputError(f"{self.name} holds text that is not valid Unicode: {error}") from None


def _is_row(keys: tuple[str, ...], expected: frozenset[str], chosen: str | None) -> bool:
    """Whether any object with these keys is a row, whatever it holds."""
    holders, has_fields = _read_keys(keys, expected, chosen)
    return has_fields and not holders and "market_candlesticks" not in keys


@lru_cache(4096)
def _read_keys(
    keys: tuple[str, ...], expected: frozenset[str], chosen: str | None
) -> tuple[list[str], bool]:
    """Those of an object's keys that may hold rows, and whether it has several fields of a row."""
    holders = [key for key in keys if key == chosen or fold(key) in _LISTS]
    return holders, len(expected.intersection(map(fold, keys)) - {"count", "id", "result"}) > 1


def _lists(item: Mapping[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """The lists of objects in an object, however deep, by their keys."""
    for key, value in item.items():
        if isinstance(value, dict):
            yield from _lists(value)
        elif isinstance(value, list) and (
            isinstance(value[0], dict) if value else fold(key) in _LISTS
        ):
            yield key, value


def _objects(records: list[Record]) -> list[str]:
    """The keys under which these records hold objects."""
    return [*{key: 0 for row in records for key, value in row.items() if isinstance(value, dict)}]


def _spelt(value: Any) -> str:
    return ("true" if value else "false") if type(value) is bool else json.dumps(value)
