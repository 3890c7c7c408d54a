"""What a user's Python code is given in place of a struct."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np

from .structs import Struct, refusal


class Handle:
    """A public object that keeps its state in structs. Any copy of it goes its own way."""

    __slots__ = ()

    def __copy__(self) -> Self:
        return copy.deepcopy(self)


class Face:
    """Reading gives a snapshot, and only the methods that the struct has `offered` can be called.

    It keeps its struct alive, so it is safe to hold on to.
    """

    __slots__ = ("__struct",)

    def __init__(self, struct: Struct) -> None:
        object.__setattr__(self, "_Face__struct", struct)

    def __getattr__(self, name: str) -> Any:
        struct = self.__struct
        if name in struct.offered:
            return _for_users(struct, name)
        if name in struct.borrowed:
            return getattr(struct, name)
        if name not in struct.fields or name.endswith("_slot"):
            raise AttributeError(f"{struct.known_as} has no {name}")
        value = getattr(struct, name)
        if isinstance(value, np.ndarray) and name not in struct.writable:
            value = value.copy()
            value.flags.writeable = False  # A write would be lost, so it must not seem to work.
        return Face(value) if isinstance(value, Struct) else value

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise ValueError(refusal(type(self.__struct), name))

    def __dir__(self) -> list[str]:
        struct = self.__struct
        fields = [name for name in struct.fields if not name.endswith("_slot")]
        return [*struct.offered, *struct.borrowed, *fields]

    def __repr__(self) -> str:
        return f"<{self.__struct.known_as}>"

    def __reduce__(self) -> NoReturn:
        name = self.__struct.known_as
        raise TypeError(
            f"{name} is part of a run, and cannot be copied; keep what you read from it"
        )


def behind(value: Any) -> Any:
    """The struct behind a face, for our own code. Anything else stays as it is."""
    return value._Face__struct if type(value) is Face else value


def _for_users(struct: Struct, name: str) -> Callable[..., Any]:
    method = getattr(struct, name)

    def call(*given: Any, **named: Any) -> Any:
        if named:
            declared = inspect.signature(getattr(type(struct), name).function)
            given = declared.bind(struct, *given, **named).args[1:]
        return method(*map(behind, given))

    return call
