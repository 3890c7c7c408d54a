"""Compiles functions on first use, and caches them where an edit can never leave them stale."""

import contextlib
import gc
import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, compiler, config, event, registry

Function = TypeVar("Function", bound=Callable[..., Any])

# Our own kernels never allocate, so they do without reference counts.
_OURS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "forceinline": True}
# A user's code may allocate, and a slip in it must raise rather than corrupt memory.
_THEIRS: dict[str, Any] = {"error_model": "numpy", "boundscheck": True}
_njit: Any = numba.njit
_config: Any = config
_MARKET = Path(__file__).parents[1]


def is_ours(definition: Any) -> bool:
    """Whether a function or a class is Oddsmith's own, and not a user's."""
    return is_our_module(definition.__module__ or "")


def is_our_module(name: str) -> bool:
    return name.startswith("oddsmith.")


def inline(function: Function) -> Function:
    """Mark a helper of compiled methods. It is compiled into its callers."""
    return cast(Function, _njit(function, no_cfunc_wrapper=True, **_OURS))


def reduction(function: Function) -> Function:
    """An `inline` search for a least or greatest number. Promising no NaN lets it vectorise."""
    options = _OURS | {"fastmath": {"nnan", "nsz"}}
    return cast(Function, _njit(function, no_cfunc_wrapper=True, **options))


def summing(function: Function) -> Function:
    """Let a compiled method that is not virtual add in any order, so that its sums vectorise."""
    vars(function)["fastmath"] = {"reassoc", "nsz"}
    return function


def build(function: Callable[..., Any], signature: Any) -> Any:
    """Compile `function` for one signature, or load it from the cache."""
    ours = is_ours(function)
    dispatcher: Any = _njit(function, no_cfunc_wrapper=True, **(_OURS if ours else _THEIRS))
    folder = _cache_folder(_room_of(function)) if ours else None
    if folder:
        users_setting = _config.CACHE_DIR
        _config.CACHE_DIR = str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            _config.CACHE_DIR = users_setting
    # A full disk only costs the cache: by then the function is compiled.
    notice = event.install_listener("numba:compile", _Notice())
    with notice, _no_collecting(), contextlib.suppress(OSError):
        dispatcher.compile(signature)
    return dispatcher.overloads[signature.args]


@contextlib.contextmanager
def _no_collecting() -> Iterator[None]:
    """Compiling makes many objects that last, and looking them over takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _room_of(function: Callable[..., Any]) -> Path:
    """The top folder that a function of ours is in. It calls only into that and into `market`."""
    depth = function.__module__.count(".")
    return Path(function.__code__.co_filename).parents[depth - 2]


def draft(function: Callable[..., Any], signature: Any) -> Any:
    """Translate one of our functions for its callers to inline, and no further."""
    target: Any = registry.cpu_target
    flags: Any = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.forceinline = True
    flags.error_model = _OURS["error_model"]
    flags.fastmath = vars(function).get("fastmath", False)
    contexts = target.typing_context, target.target_context
    library = _Draft(target.target_context.codegen(), function.__qualname__)
    return compiler.compile_extra(
        *contexts, function, signature.args, signature.return_type, flags, {}, library
    )


class _Draft(codegen.JITCodeLibrary):
    """Each caller optimises and assembles it anyway, which is most of the time of compiling."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def source_digest(folder: Path) -> str:
    """A hash of the Python files in and below `folder`."""
    sources = b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]


@cache
def _cache_folder(source: Path) -> Path | None:
    """Where to cache functions from `source`, or None if nothing can be written there.

    numba only notices edits to a function's own file. The name of this folder changes with
    every file that the function can call into.
    """
    if not (root := cache_root()):
        return None
    folder = root / f"{source_digest(_MARKET)}-{source_digest(source)}"
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def cache_root() -> Path | None:
    """Oddsmith's cache folder, which may not exist yet. None for a user without a home."""
    if chosen := os.environ.get("ODDSMITH_CACHE"):
        return Path(chosen)
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "oddsmith"
    except RuntimeError:
        return None


class _Notice(event.Listener):
    """Explains the wait, once per process."""

    def on_start(self, event: Any) -> None:
        _announce()

    def on_end(self, event: Any) -> None:
        pass


@cache
def _announce() -> None:
    logging.getLogger("oddsmith").warning("Compiling parts on their first use; this takes seconds.")
