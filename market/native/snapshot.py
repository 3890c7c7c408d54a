"""Structs as they stand, with all that they point at, so that they can be put back."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .assumptions import address_of
from .intrinsics import copy_bytes
from .rows import Rows
from .structs import Ints, Struct, compiled


class Snapshot(Struct):
    """It is whole only if nothing that `roots` reach keeps state in Python, as a callback may.

    >>> rows = Rows(Snapshot([]), 2, {})
    >>> snapshot = Snapshot([rows])
    >>> rows["is_whole"] = 0
    >>> snapshot.restore()
    >>> rows["is_whole"].tolist()
    [1, 1]
    """

    starts: Ints
    sizes: Ints
    store: int  # The address of the saved bytes.
    is_whole: bool

    def __init__(self, roots: Iterable[Any]) -> None:
        super().__init__(is_whole=True)
        self._seen: dict[int, Any] = {}  # It keeps every span's owner alive.
        self._spans: list[tuple[int, int]] = []
        self._references: list[tuple[dict[str, Any], dict[str, Any]]] = []
        self._lists: list[tuple[list[Any], list[Any]]] = []
        self._visit(tuple(roots))
        self.starts, stops = np.reshape(_merged(self._spans), (-1, 2)).T
        self.sizes = stops - self.starts
        self._saved = np.empty(self.sizes.sum(), np.uint8)
        self.store = address_of(self._saved)
        self.copy(False)

    def restore(self) -> None:
        for own, saved in self._references:
            own.clear()
            own |= saved
        for own, saved in self._lists:
            own[:] = saved
        self.copy(True)

    @compiled
    def copy(self, back: bool) -> None:
        saved = self.store
        for k in range(len(self.starts)):
            source, target = (saved, self.starts[k]) if back else (self.starts[k], saved)
            copy_bytes(source, target, self.sizes[k])
            saved += self.sizes[k]

    def _visit(self, thing: Any) -> None:
        if thing is None or isinstance(thing, int | float | str) or id(thing) in self._seen:
            return
        self._seen[id(thing)] = thing
        if isinstance(thing, np.ndarray):
            if thing.size and thing.flags.writeable:
                self._spans.append(byte_bounds(thing))
        elif isinstance(thing, Struct):
            self._spans.append((thing.address, thing.address + 8 * thing.words))
            if len(vars(thing)) > 1:  # More than its address.
                self._references.append((vars(thing), vars(thing).copy()))
            self._visit(tuple(vars(thing).values()))
        elif isinstance(thing, Rows):
            self._visit(thing.memory())
        elif isinstance(thing, tuple | list):
            if isinstance(thing, list):
                self._lists.append((thing, thing.copy()))
            for each in thing:
                self._visit(each)
        else:
            self.is_whole = False


def _merged(spans: list[tuple[int, int]]) -> list[list[int]]:
    merged: list[list[int]] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], stop)
        else:
            merged.append([start, stop])
    return merged
