"""Describing, reading and running scenarios and studies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .files import load, load_plugin
    from .fitting import fit
    from .from_files import EdgeFile, Logged, Table
    from .logs import read_log
    from .markets import Market
    from .replaying import replay
    from .reproducing import reproduce
    from .running import run
    from .scenario import Scenario
    from .settings import change
    from .simulation import Simulation
    from .stressing import stress
    from .studies import Range, compare, rerun, sweep, tune

__all__ = [
    "EdgeFile",
    "Logged",
    "Market",
    "Range",
    "Scenario",
    "Simulation",
    "Table",
    "change",
    "compare",
    "fit",
    "load",
    "load_plugin",
    "read_log",
    "replay",
    "reproduce",
    "rerun",
    "run",
    "stress",
    "sweep",
    "tune",
]

# The command line lives in this package, and `--help` must not wait for numba.
_HOMES = {
    "files": ("load", "load_plugin"),
    "fitting": ("fit",),
    "from_files": ("EdgeFile", "Logged", "Table"),
    "logs": ("read_log",),
    "replaying": ("replay",),
    "reproducing": ("reproduce",),
    "running": ("run",),
    "markets": ("Market",),
    "scenario": ("Scenario",),
    "simulation": ("Simulation",),
    "stressing": ("stress",),
    "settings": ("change",),
    "studies": ("Range", "compare", "rerun", "sweep", "tune"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
