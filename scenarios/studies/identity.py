"""A stamp of all that a study's results depend on, so that it never resumes from another's."""

import hashlib
import inspect
import pickle
import sys
import sysconfig
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ... import agents, analysis, market
from ...analysis.results.storage import versions
from ...market.native import Method
from ...market.native.compiling import source_digest
from ...market.parts import Model

_LIBRARIES = (
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
    sysconfig.get_path("platlib"),
)


def installation() -> dict[str, str]:
    """What a seeded run depends on beside its scenario: our code, and the libraries' versions."""
    ours = [Path(package.__path__[0]) for package in (market, agents, analysis)]
    digests = "".join(map(source_digest, (*ours, Path(__file__).parents[1])))
    python = ".".join(map(str, sys.version_info[:2]))
    return versions() | {
        "python": python,
        "Oddsmith's code": hashlib.sha256(digests.encode()).hexdigest()[:12],
    }


class Identity:
    """Hashes settings, the files that they name, our own code and the user's."""

    def __init__(self, *subjects: Any) -> None:
        self._hash, self._seen = hashlib.sha256(), {}
        self.modules: set[types.ModuleType] = set()
        """The user's modules that were met."""
        self.has_user_code = False
        self._add([installation(), subjects])
        self.stamp = self._hash.hexdigest()[:24]

    def _add(self, value: Any) -> None:
        self._hash.update(type(value).__name__.encode())
        if value is None or isinstance(value, str | bytes | int | float):
            self._hash.update(repr(value).encode())
        elif isinstance(value, tuple):
            self._add(len(value))
            for item in value:
                self._add(item)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value  # Holding it keeps its id from being used again.
            self._add(self._contents(value))

    def _contents(self, value: Any) -> Any:
        if isinstance(value, Model):
            return type(value), *(getattr(value, key) for key in type(value).model_fields)
        if isinstance(value, Mapping | list | set | frozenset):
            items = value.items() if isinstance(value, Mapping) else value
            return tuple(sorted(items, key=repr) if isinstance(value, set | frozenset) else items)
        if isinstance(value, Path):
            return file_digest(value)
        if isinstance(value, types.CodeType):
            return value.co_code, value.co_names, value.co_consts
        for wrapped in (
            ("function",) if isinstance(value, Method) else ("py_func", "__func__", "fget")
        ):
            if not isinstance(value, type | types.ModuleType) and hasattr(value, wrapped):
                return getattr(value, wrapped), getattr(value, "__self__", None)
        if isinstance(value, type | types.FunctionType | types.ModuleType):
            return self._definition(value)
        try:
            reduced = value.__reduce_ex__(4)
        except (TypeError, pickle.PicklingError):
            return None  # Such as an open file or a lock, which holds no setting.
        return tuple(part for part in reduced[:3]) if isinstance(reduced, tuple) else reduced

    def _definition(self, thing: Any) -> Any:
        module = thing if inspect.ismodule(thing) else sys.modules.get(thing.__module__)
        name = getattr(module, "__name__", "__main__")
        file = getattr(module, "__file__", None) or ""
        if (
            name.startswith("oddsmith.")
            or name in sys.builtin_module_names
            or file.startswith(_LIBRARIES)
        ):
            return (
                name,
                thing.__name__,
                getattr(sys.modules.get(name.partition(".")[0]), "__version__", None),
            )
        self.has_user_code = True
        source = None
        if module and name != "__main__":
            self.modules.add(module)
            source = file_digest(Path(file))
        if inspect.ismodule(thing):
            return source
        if isinstance(thing, type):
            return source, thing.__name__, thing.__bases__, _members(thing)
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        used = {k: thing.__globals__[k] for k in _names(thing.__code__) if k in thing.__globals__}
        return source, thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells, used


def _members(cls: type) -> dict[str, Any]:
    private = getattr(cls, "__private_attributes__", {})
    own = {k: v for k, v in vars(cls).items() if k[:2] != "__" or inspect.isfunction(v)}
    return own | {name: attribute.default for name, attribute in private.items()}


def _names(code: types.CodeType) -> list[str]:
    inner = (const for const in code.co_consts if isinstance(const, types.CodeType))
    return [*code.co_names, *(name for function in inner for name in _names(function))]


def file_digest(path: Path) -> str:
    if not path.is_file():
        return str(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
