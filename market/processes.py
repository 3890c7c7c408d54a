"""A user's SimPy generator as a setting: given as a function, or by the name of a plugin's."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from .parts import suggest

PROCESSES: dict[str, Callable[..., Any]] = {}
"""The generator functions of loaded plugins, by name. A scenario file can name no others."""


def _find(process: Any) -> Any:
    if not isinstance(process, str):
        return process
    if process in PROCESSES:
        return PROCESSES[process]
    if PROCESSES:
        raise ValueError(f"unknown process {process!r}; {suggest(process, PROCESSES)}")
    raise ValueError(
        f"unknown process {process!r}; load its file with --plugin, "
        "or in Python pass the scenario that has it"
    )


Process = Annotated[Callable[..., Any], BeforeValidator(_find)]


def check_call(process: Callable[..., Any], handle: str, parameters: Mapping[str, Any]) -> None:
    try:
        inspect.signature(process).bind("env", handle, **parameters)
    except TypeError as error:
        raise ValueError(f"cannot call process(env, {handle}, **parameters): {error}") from None
