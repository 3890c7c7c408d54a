"""Reading scenarios, and the plugins that bring a user's own parts."""

import hashlib
import inspect
import re
import sys
import tomllib
import traceback
import types
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ..analysis.results.folders import MANIFEST, read_manifest
from ..analysis.results.migration import keep_old_fees
from ..market.parts import InputError, Model, suggest
from ..market.processes import PROCESSES
from .scenario import Scenario
from .settings import change

BUNDLED = Path(__file__).parent / "bundled"
MAX_FILE_BYTES = 20_000_000
SAME_QUESTION = ("seed", "replicate", "engine")
"""The keys that can change without changing what a scenario asks."""


def bundled() -> dict[str, Path]:
    """The scenarios that come with Oddsmith, by name."""
    return {path.stem: path for path in sorted(BUNDLED.glob("*.toml"))}


def load(source: str | Path, settings: Mapping[str, Any] | None = None) -> Scenario:
    """Read a TOML file, or a bundled scenario by name, and change `settings` by dotted key.

    >>> load("election", {"maker.fee": 0.02}).maker.fee
    0.02
    """
    path = find(source)
    if not (data := read_toml(path)):
        raise InputError(f"{source} is empty; oddsmith init writes a scenario to start from")
    if _saved_in_format_1(path):
        data = keep_old_fees(data)
    try:
        scenario = Scenario.from_dict(data)
        scenario.drawn()  # It checks every crowd.
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return change(scenario, settings) if settings else scenario


def _saved_in_format_1(path: Path) -> bool:
    if path.name != "scenario.toml" or not (path.parent / MANIFEST).is_file():
        return False
    try:
        return read_manifest(path.parent)["format"] == 1
    except InputError:  # The scenario is of use without it.
        return False


def as_scenario(source: Scenario | str | Path) -> Scenario:
    return source if isinstance(source, Scenario) else load(source)


def question_of(scenario: Scenario) -> str:
    """Its description, unless that belongs to a bundled scenario from which it has been changed."""
    original = scenario.description and _bundled_questions().get(scenario.description)
    if not original:
        return scenario.description
    same = change(load(original), {key: getattr(scenario, key) for key in SAME_QUESTION})
    return scenario.description if same.to_dict() == scenario.to_dict() else ""


@cache
def _bundled_questions() -> dict[str, Path]:
    return {read_toml(path).get("description", ""): path for path in bundled().values()}


def inputs_of(source: Any) -> list[Path]:
    """The files that a scenario, or any settings, name; or the scenario file of this name."""
    if isinstance(source, str | Path):
        return [find(source)]
    return list(dict.fromkeys(_paths_in(source)))


def _paths_in(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Model | Mapping):
        for item in dict(value).values():
            yield from _paths_in(item)
    elif isinstance(value, list | tuple) and value and isinstance(value[0], Model | Mapping | Path):
        for item in value:
            yield from _paths_in(item)


def find(source: str | Path) -> Path:
    path = Path(source)
    if path.is_file():
        return path
    if (path / "scenario.toml").is_file() and str(source) not in bundled():
        return path / "scenario.toml"
    if str(source) in bundled():
        return bundled()[str(source)]
    raise InputError(
        f"no file or bundled scenario is called {str(source)!r}; {suggest(path.stem, bundled())}"
    )


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables. A `file` key is taken as relative to it."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        return _anchor(tomllib.loads(path.read_text("utf-8-sig")), path.resolve().parent)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: the tables are nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}{_advice(path, error)}") from None


def _advice(path: Path, error: ValueError) -> str:
    """The line at fault, and the cure for the usual slips."""
    if not (at := re.search(r"at line (\d+)", str(error))):
        return ""
    line = path.read_text("utf-8-sig").split("\n")[int(at[1]) - 1 :][:1]
    cures = {
        r"\\": "Write a path with / or in 'single quotes'.",
        "[“”‘’]": 'Use straight "quotes".',
        r"\b(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
        r"=\s*\d+,\d": "Write numbers with a decimal point and no commas.",
    }
    text = "".join(line).strip()[:120]
    return "\n  ".join(["", text, *(cure for slip, cure in cures.items() if re.search(slip, text))])


def _anchor(data: Any, folder: Path) -> Any:
    if isinstance(data, list):
        return [_anchor(item, folder) for item in data]
    if not isinstance(data, dict):
        return data
    return {
        key: str(folder / value)
        if key == "file" and isinstance(value, str)
        else _anchor(value, folder)
        for key, value in data.items()
    }


def load_plugin(path: str | Path) -> types.ModuleType:
    """Run a Python file, so that scenarios can name its parts and its generator functions.

    >>> _ = Path("mine.py").write_text("def sleeper(env, me): yield env.timeout(1)")
    >>> _ = load_plugin("mine.py")
    >>> load("election", {"maker.process": "sleeper"}).maker.process.__name__
    'sleeper'
    """
    path = Path(path).resolve()
    if not path.is_file():
        raise InputError(f"there is no plugin file {path}")
    source = path.read_bytes()
    module = types.ModuleType(f"oddsmith_plugin_{hashlib.sha256(source).hexdigest()[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, str(path), "exec"), vars(module))
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f", line {lines[-1]}" if lines else ""
        raise InputError(f"{path.name}{where}: {type(error).__name__}: {error}") from error
    PROCESSES.update({k: v for k, v in vars(module).items() if inspect.isgeneratorfunction(v)})
    return module
