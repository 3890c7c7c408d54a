"""Saving and loading: a folder of Parquet tables and one JSON file."""

import platform
import shutil
import tempfile
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import polars as pl
import tomli_w

from ...market.parts import InputError
from ..formatting import market_name
from .export import flat, write_csv
from .folders import (
    CODEC,
    FORMAT,
    MANIFEST,
    in_the_way,
    owning,
    read_manifest,
    staged,
    write_manifest,
    writing,
)
from .migration import from_format_1

if TYPE_CHECKING:
    from ..reporting.story import Story

_EAGER_BYTES = 2**26


def display() -> Any:
    """The package `reporting`. It reads results, so they reach it late, and only through here."""
    return import_module("..reporting", __package__)


class Stored:
    """Named tables and a dict of plain data. A table on disk is read when it is first used."""

    _classes: ClassVar[dict[str, type["Stored"]]] = {}

    def __init__(self, info: dict[str, Any], tables: dict[str, Any]) -> None:
        self.info = info
        self.tables: dict[str, pl.DataFrame | pl.LazyFrame] = tables
        self.inputs: list[Path] = []
        """The files that it was made from, which saving it never replaces."""

    def __init_subclass__(cls) -> None:
        cls._classes[cls.__name__.lower()] = cls

    def table(self, name: str) -> pl.DataFrame:
        """One of `tables`, in memory."""
        if name not in self.tables:
            raise InputError(f"there is no {name} table here, only {', '.join(self.tables)}")
        table = self.tables[name]
        if isinstance(table, pl.LazyFrame):
            table = self.tables[name] = table.collect()
        return table

    def slice(self, name: str, start: int, rows: int) -> pl.DataFrame:
        """Some rows of a table, without reading the rest."""
        part = self.tables[name].slice(start, rows)
        return part.collect() if isinstance(part, pl.LazyFrame) else part

    def to_csv(self, path: str | Path, table: str = "trades") -> None:
        """Write the tape, or another table, for a spreadsheet. An existing file is refused."""
        path, rows = Path(path), self._with_names(table)
        if path.exists():
            raise InputError(f"{path} exists already; remove it, or name another file")
        with writing(path.parent), tempfile.TemporaryDirectory(dir=path.parent) as stage:
            write_csv(rows, Path(stage) / "table", self.info.get("outcomes", ()))
            (Path(stage) / "table").replace(path)

    def to_pandas(self, table: str = "trades") -> Any:
        """The tape, or another table, as a pandas frame with a column for each outcome."""
        rows = flat(self._with_names(table), self.info.get("outcomes", ())).collect()
        return import_module("pandas").DataFrame({c.name: c.to_numpy() for c in rows})

    def _with_names(self, name: str) -> pl.DataFrame | pl.LazyFrame:
        """A table in which each market also has the name that the page and the plots give it."""
        table = self.tables[name] if name in self.tables else self.table(name)
        markets = self.tables.get("markets", self.tables.get("runs", pl.DataFrame()))
        if not (
            "market" in table.collect_schema() and {"name", "market"} <= {*markets.collect_schema()}
        ):
            return table
        keys = pl.selectors.by_name("market", "name", "title", "round", require_all=False)
        names = {
            row["market"]: market_name(row)
            for row in markets.lazy().select(keys).collect().to_dicts()
        }
        return table.with_columns(
            market_name=pl.col("market").replace_strict(names, return_dtype=pl.String)
        )

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write a new folder. With `overwrite`, an earlier result there is replaced."""
        with staged(Path(folder), overwrite, self.inputs) as stage:
            self.write(stage)
        for name, table in self.tables.items():
            if isinstance(table, pl.LazyFrame):  # Its old file may be gone.
                self.tables[name] = pl.scan_parquet(
                    Path(folder).resolve() / f"{name}.parquet", glob=False
                )
        return Path(folder)

    def write(self, folder: Path) -> None:
        """Write the files into a folder that exists, the manifest last."""
        with writing(folder):
            for name, table in self.tables.items():
                table.lazy().sink_parquet(folder / f"{name}.parquet", compression=CODEC)
        for name in ("scenario", "study"):
            if name in self.info:
                (folder / f"{name}.toml").write_text(tomli_w.dumps(self.info[name]), "utf-8")
        self.write_extras(folder)
        manifest = {
            "format": FORMAT,
            "class": type(self).__name__.lower(),
            "tables": list(self.tables),
            "files": sorted(path.name for path in folder.iterdir() if path.is_file()),
            "info": {"versions": self.versions} | self.info,
        }
        write_manifest(folder, manifest)

    def write_extras(self, folder: Path, plot_format: str = "png") -> None:
        """Write what can be rebuilt from the tables: the report and its plots."""
        display().write_report(self, folder, plot_format)

    @property
    def versions(self) -> dict[str, str]:
        """Of Python and the libraries that made it."""
        return self.info.get("versions") or dict(versions())

    def story(self) -> "Story":
        """The result in plain words."""
        return display().story_of(self)

    def __repr__(self) -> str:
        return display().as_text(self)

    def _repr_html_(self) -> str:
        return display().fragment(self)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a saved folder. Nothing in it is run."""
        folder = Path(folder).resolve()
        manifest = read_manifest(folder)
        try:
            found = cls._classes[manifest["class"]]
            tables = {}
            for name in manifest["tables"]:
                path = folder / f"{Path(name).name}.parquet"
                table = pl.scan_parquet(path, glob=False)
                table.collect_schema()
                tables[name] = table if path.stat().st_size > _EAGER_BYTES else table.collect()
            info = manifest["info"]
            result = found(from_format_1(info) if manifest["format"] == 1 else info, tables)
        except (KeyError, TypeError, OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"the result in {folder} is damaged: {error}") from None
        if not isinstance(result, cls):
            raise InputError(f"{folder} holds a {manifest['class']}, not a {cls.__name__.lower()}")
        return result


def load_result(folder: str | Path) -> Any:
    """Open whatever `--out` or `save` wrote to `folder`.

    >>> from oddsmith.scenarios import load, run
    >>> result = run(load("pump"))
    >>> with tempfile.TemporaryDirectory() as parent:
    ...     folder = result.save(Path(parent) / "pump")
    ...     load_result(folder).table("trades").equals(result.table("trades"))
    True
    """
    return Stored.load(folder)


def rebuild(folder: str | Path, plot_format: str = "png", csv: bool = False) -> Path:
    """Make a saved result's report and plots again, and with `csv` export its tables too.

    >>> from oddsmith.scenarios import load, run
    >>> result = run(load("pump"))
    >>> with tempfile.TemporaryDirectory() as parent:
    ...     report = rebuild(result.save(Path(parent) / "pump"), csv=True)
    ...     report.name, len(pl.read_csv(report.parent / "trades.csv")) == result.summary()["trades"]
    ('report.html', True)
    """
    if plot_format not in ("png", "svg", "pdf"):
        raise InputError(f"plots are saved as png, svg or pdf, not {plot_format!r}")
    folder, result = Path(folder), Stored.load(folder)
    with owning(folder), tempfile.TemporaryDirectory(prefix=".saving-", dir=folder) as name:
        stage, manifest = Path(name), read_manifest(folder)
        try:
            result.write_extras(stage, plot_format)
            if csv:
                for table in result.tables:
                    result.to_csv(stage / f"{Path(table).name}.csv", table)
        except (KeyError, IndexError, TypeError, pl.exceptions.PolarsError) as error:
            raise InputError(f"cannot report on {folder}, which may be damaged: {error}") from error
        made = sorted(path.name for path in stage.iterdir())
        if theirs := [n for n in made if n not in manifest["files"] and (folder / n).exists()]:
            raise in_the_way(folder / theirs[0])
        write_manifest(stage, manifest | {"files": sorted({*manifest["files"], *made})})
        for file in (MANIFEST, *made):
            if (folder / file).exists():
                shutil.copymode(folder / file, stage / file)
            (stage / file).replace(folder / file)
    return folder / "report.html"


@cache
def versions() -> dict[str, str]:
    """Of all that a seeded run's numbers depend on."""
    libraries = ("oddsmith", "networkx", "numba", "numpy", "polars", "scipy", "simpy")
    return {"python": platform.python_version()} | {n: metadata.version(n) for n in libraries}
