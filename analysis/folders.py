"""The folder of a saved result: its manifest, and writing it whole or not at all."""

import glob
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import polars as pl

from ..market.parts import InputError

FORMAT = 2
MANIFEST = "result.json"
CODEC: Final = "snappy"
"""On a tape, zstd takes twice as long to write and to read, and saves an eighth of the space."""
UNFINISHED = "unfinished"
"""The subfolder in which a study keeps its runs so far."""


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2, allow_nan=False), "utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    _recover(folder)
    try:
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
        newer = manifest["format"] > FORMAT
    except FileNotFoundError:
        if (folder / UNFINISHED).exists():
            raise InputError(f"the study in {folder} is unfinished; repeat its command") from None
        raise InputError(f"{folder} holds no saved result: it has no {MANIFEST}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged: {error}") from None
    if newer:
        raise InputError(f"{folder} is in format {manifest['format']}; upgrade Oddsmith to open it")
    return manifest


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse, before any work is done, a folder that saving would damage."""
    _recover(folder)
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; results are saved as a folder")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise InputError(f"cannot save over {folder}, which you are in; name a new folder")
    if not any(folder.iterdir()):
        return
    unfinished = (folder / UNFINISHED / MANIFEST).exists()
    if not (unfinished or (folder / MANIFEST).exists()):
        raise InputError(f"{folder} holds other files and no result; name a new folder")
    if not overwrite:
        what = "an unfinished study" if unfinished else "a result"
        raise InputError(f"{folder} already holds {what}; name a new folder or use --overwrite")


@contextmanager
def staged(folder: Path, overwrite: bool) -> Iterator[Path]:
    """A scratch folder that takes the place of `folder` if the block succeeds."""
    check_destination(folder, overwrite)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{folder.name}.saving-", dir=folder.parent))
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        yield new
        check_destination(folder, overwrite)
        if folder.exists():
            _keep_users_files(folder, new)
            folder.rename(old)
        new.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """polars reports a full disk as an error of its own."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise OSError(f"could not write to {folder}: {error}") from error


def _recover(folder: Path) -> None:
    """A kill between the two renames that replace a result leaves the earlier one aside."""
    if not folder.exists():
        for old in folder.parent.glob(f".{glob.escape(folder.name)}.saving-*/old"):
            old.rename(folder)
            return


def _keep_users_files(folder: Path, new: Path) -> None:
    """Overwriting replaces the earlier result, not the notes that someone put beside it."""
    ours = {UNFINISHED} if (folder / UNFINISHED / MANIFEST).exists() else set()
    if (folder / MANIFEST).exists():
        ours |= {MANIFEST, *read_manifest(folder).get("files", ())}
    for path in folder.iterdir():
        if path.name in ours or os.path.lexists(new / path.name):
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.copytree(path, new / path.name, symlinks=True)
        else:
            shutil.copy2(path, new / path.name, follow_symlinks=False)
