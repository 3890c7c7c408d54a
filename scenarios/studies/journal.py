"""A study's runs so far, kept on disk so that the same command carries on after an interruption."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ...analysis import Study
from ...analysis.results.folders import (
    CODEC,
    FORMAT,
    MANIFEST,
    UNFINISHED,
    check_destination,
    clear_journal,
    read_manifest,
    unfinished_stamp,
    writing,
)
from ...market import InputError
from ...market.native.compiling import cache_root
from .worker import Batch, stack

SECONDS_BETWEEN_WRITES = 1.0
_DRAFT = f"{0:032}.draft"


class Journal:
    """Lives in `out`, or in the cache folder if the study is not to be saved.

    Each file is written under another name first, so a kill leaves it whole or absent. Failed
    runs are not kept: they are tried again.
    """

    def __init__(
        self, out: Path | None, stamp: str, overwrite: bool, inputs: Sequence[Path]
    ) -> None:
        root = cache_root()
        self._folder = out / UNFINISHED if out else root and root / "studies" / stamp
        self._stamp, self._to_keep = stamp, out is not None
        self._waiting: list[Batch] = []
        self._tapes: list[pl.DataFrame] = []
        self._written = time.monotonic()
        self.rows: list[pl.DataFrame] = []
        self.has_failed_before = bool(out and not overwrite and _has_failures(out, stamp))
        """Whether `out` holds this very study, with runs to try again."""
        earlier = self._folder and unfinished_stamp(self._folder)
        if out:
            _prepare(out, stamp, overwrite or self.has_failed_before, inputs)
        if earlier == stamp:
            self.rows = [pl.read_parquet(path, glob=False) for path in self._files("runs")]

    def add(self, batch: Batch) -> None:
        self.rows.append(batch.rows)
        self._waiting.append(batch)
        self.flush_if_due()

    def flush_if_due(self) -> None:
        if time.monotonic() - self._written > SECONDS_BETWEEN_WRITES:
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting, self._written = self._waiting, [], time.monotonic()
        tapes = [batch.tape for batch in waiting if batch.tape is not None]
        if not self._to_keep:
            self._tapes += tapes
        if not (waiting and self._folder) or (tapes and not self._to_keep):
            return
        rows = stack([batch.rows for batch in waiting]).filter(pl.col("error").is_null())
        try:
            self._open(self._folder)
            for tape in tapes:  # First, so that a run on record always has its tape.
                self._write(self._folder, tape, f"tape-{tape['run'].min() or 0:09}")
            self._write(self._folder, rows, "runs")
        except OSError:
            if self._to_keep:
                raise
            self._folder = None  # An unsaved study can do without.

    def tape(self) -> pl.DataFrame | pl.LazyFrame | None:
        """All tapes, in the order of their runs."""
        self.flush()
        if not self._to_keep:
            return stack(self._tapes).sort("run", maintain_order=True) if self._tapes else None
        parts, seen = [], set[int]()
        for path in self._files("tape"):
            # A kill between a tape and its rows leaves a tape that was then made again.
            part = pl.scan_parquet(path, glob=False)
            runs = set(part.select(pl.col("run").unique()).collect()["run"]) - seen
            parts.append(part.filter(pl.col("run").is_in(runs)))
            seen |= runs
        return pl.concat(parts, how="diagonal") if parts else None

    def discard(self) -> None:
        if self._folder and not self._to_keep:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _files(self, kind: str) -> list[Path]:
        return sorted(self._folder.glob(f"{kind}-*.parquet")) if self._folder else []

    def _open(self, folder: Path) -> None:
        if not (folder / MANIFEST).exists():
            folder.mkdir(parents=True, exist_ok=True)
            draft = folder / _DRAFT
            draft.write_text(
                json.dumps({"format": FORMAT, "info": {"stamp": self._stamp}}), "utf-8"
            )
            draft.replace(folder / MANIFEST)

    def _write(self, folder: Path, table: pl.DataFrame, name: str) -> None:
        draft = folder / f"{name}-{uuid.uuid4().hex}.draft"
        with writing(folder):
            table.write_parquet(draft, compression=CODEC)
        draft.replace(draft.with_suffix(".parquet"))


def _prepare(out: Path, stamp: str, overwrite: bool, inputs: Sequence[Path]) -> None:
    journal = out / UNFINISHED
    earlier = unfinished_stamp(journal)
    if earlier not in (None, stamp) and not overwrite:
        raise InputError(
            f"{out} holds an unfinished study of another scenario, plan, plugin or "
            "version; name a new folder, or use --overwrite to start afresh"
        )
    # A kill may have come between making the journal's folder and stamping it.
    if not earlier and journal.is_dir() and [*journal.iterdir()] == [journal / _DRAFT]:
        shutil.rmtree(journal)
    check_destination(out, overwrite or earlier == stamp, inputs)
    if not earlier and os.path.lexists(journal):
        raise InputError(
            f"a study keeps its runs so far in {journal}, which is yours; move it first"
        )
    if earlier != stamp:
        clear_journal(journal)


def _has_failures(out: Path, stamp: str) -> bool:
    if not (out / MANIFEST).is_file() or read_manifest(out).get("info", {}).get("stamp") != stamp:
        return False
    return not Study.load(out).failures.is_empty()
