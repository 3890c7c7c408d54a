"""The folder of a saved result: its manifest, and writing it whole or not at all."""

import glob
import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Final

import polars as pl

from ...market.parts import InputError

FORMAT = 2
MANIFEST = "result.json"
CODEC: Final = "snappy"
"""On a tape, zstd takes twice as long to write and to read, and saves an eighth of the space."""
UNFINISHED = "unfinished"
"""The subfolder in which a study keeps its runs so far."""
_JOURNAL_FILE = re.compile(r"((runs|tape-\d+)-)?[0-9a-f]{32}\.(parquet|draft)")


class FolderBusy(InputError):
    """Another process or thread is writing to the folder."""


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2, allow_nan=False), "utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    if not folder.exists() and _set_aside(folder):
        with suppress(FolderBusy), owning(folder):  # Taking it brings the earlier result back.
            pass
    try:
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
        newer = manifest["format"] > FORMAT
    except FileNotFoundError:
        if unfinished_stamp(folder / UNFINISHED):
            raise InputError(f"the study in {folder} is unfinished; repeat its command") from None
        raise InputError(f"{folder} holds no saved result: it has no {MANIFEST}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged: {error}") from None
    if newer:
        raise InputError(f"{folder} is in format {manifest['format']}; upgrade Oddsmith to open it")
    return manifest


def unfinished_stamp(journal: Path) -> str | None:
    """The stamp of the study whose runs wait in this folder. None if it is not such a folder."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((journal / MANIFEST).read_text("utf-8"))
        return None if "class" in manifest else manifest["info"]["stamp"]
    return None


def clear_journal(journal: Path) -> None:
    """Remove a study's waiting runs, and nothing that someone put beside them."""
    if unfinished_stamp(journal):
        for path in journal.iterdir():
            if _JOURNAL_FILE.fullmatch(path.name):
                path.unlink()
        (journal / MANIFEST).unlink()
        with suppress(OSError):
            journal.rmdir()


@contextmanager
def owning(folder: Path) -> Iterator[None]:
    """Be the only writer of `folder`. The system frees the lock if the process is killed."""
    from filelock import FileLock, Timeout

    place = folder.resolve()
    place.parent.mkdir(parents=True, exist_ok=True)
    # It stands beside the folder, which saving replaces.
    lock = FileLock(place.parent / f".{place.name}.lock", blocking=False, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise FolderBusy(
            f"another run is writing to {folder}; wait for it, or name a new folder"
        ) from None
    try:
        if not place.exists() and (earlier := _set_aside(place)):
            earlier.rename(place)
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # filelock sees if the file that it locked has just gone.
                Path(lock.lock_file).unlink()
        lock.release()


def check_destination(folder: Path, overwrite: bool, inputs: Collection[Path] = ()) -> None:
    """Refuse, before any work is done, a folder that saving would damage."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; results are saved as a folder")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise InputError(f"cannot save over {folder}, which you are in; name a new folder")
    if not any(folder.iterdir()):
        return
    unfinished, ours = unfinished_stamp(folder / UNFINISHED), _our_files(folder)
    if not (unfinished or ours):
        raise InputError(f"{folder} holds other files and no result; name a new folder")
    for source in inputs:
        if source.exists() and any(source.samefile(path) for path in ours):
            raise InputError(
                f"saving to {folder} would replace its own input, {source}; name a new folder"
            )
    if not overwrite:
        what = "an unfinished study" if unfinished else "a result"
        raise InputError(f"{folder} already holds {what}; name a new folder or use --overwrite")


@contextmanager
def staged(folder: Path, overwrite: bool, inputs: Collection[Path] = ()) -> Iterator[Path]:
    """A scratch folder that takes the place of `folder` if the block succeeds."""
    with owning(folder):
        check_destination(folder, overwrite, inputs)
        folder = folder.resolve()
        scratch = Path(tempfile.mkdtemp(prefix=f".{folder.name}.saving-", dir=folder.parent))
        new, old = scratch / "new", scratch / "old"
        try:
            new.mkdir()
            yield new
            check_destination(folder, overwrite, inputs)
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


def in_the_way(path: Path) -> InputError:
    return InputError(f"{path} is not Oddsmith's own, and would be replaced; move it first")


def _set_aside(folder: Path) -> Path | None:
    """A kill between the two renames that replace a result leaves the earlier one here."""
    return next(folder.parent.glob(f".{glob.escape(folder.name)}.saving-*/old"), None)


def _our_files(folder: Path) -> list[Path]:
    """The files that the manifest of the result in `folder` lists, itself included."""
    manifest = read_manifest(folder) if (folder / MANIFEST).exists() else {}
    listed = {MANIFEST, *manifest.get("files", ())} if "class" in manifest else set()
    return [path for path in folder.iterdir() if path.name in listed and path.is_file()]


def _keep_users_files(folder: Path, new: Path) -> None:
    """Overwriting replaces the earlier result. All else stays, and so do the permissions."""
    ours = _our_files(folder)
    for path in folder.iterdir():
        successor = new / path.name
        if path in ours:
            if successor.exists():
                shutil.copymode(path, successor)
        elif os.path.lexists(successor):
            raise in_the_way(path)
        elif path.is_dir() and not path.is_symlink():
            shutil.copytree(path, successor, symlinks=True, copy_function=_link_or_copy)
        else:
            _link_or_copy(path, successor)
    if not (new / UNFINISHED).is_symlink():
        clear_journal(new / UNFINISHED)
    with suppress(AttributeError, OSError):  # Only some systems, and some users, can.
        os.chown(new, folder.stat().st_uid, folder.stat().st_gid)
    shutil.copystat(folder, new)
    os.utime(new)


def _link_or_copy(source: str | Path, target: str | Path) -> None:
    """A link is the very file, so a program that has it open loses nothing that it writes."""
    try:
        os.link(source, target, follow_symlinks=False)
    except (OSError, NotImplementedError):
        shutil.copy2(source, target, follow_symlinks=False)
