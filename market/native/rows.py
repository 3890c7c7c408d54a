"""Many structs of one class, each a contiguous row of one block of memory."""

import math
from typing import Any, Generic, NoReturn, TypeVar

import numpy as np

from .assumptions import address_of
from .structs import ARRAYS, Floats, Struct

Kind = TypeVar("Kind", bound=Struct)


class Rows(Generic[Kind]):
    """`count` copies of `template`. Each owns the zeroed arrays whose shapes `arrays` gives.

    `rows["field"]` is that field of every row, as a numpy view. Assigning to it sets numbers,
    or points each row at its own row of a matrix or of another `Rows`.
    """

    def __init__(self, template: Kind, count: int, arrays: dict[str, tuple[int, ...]]) -> None:
        self.template = template
        width = template.words + sum(map(math.prod, arrays.values()))
        self._words = np.zeros((count, width), np.int64)
        self._words[:, : template.words] = np.frombuffer(bytes(template), np.int64)
        self._floats = self._words.view(np.float64)
        self._held: dict[str, Any] = {}
        self.addresses = _row_addresses(self._words)
        start = template.words
        for name, shape in arrays.items():
            stop = start + math.prod(shape)
            own = self._floats[:, start:stop].reshape(count, *shape)
            self._point(name, own, self.addresses + 8 * start)
            start = stop

    def __len__(self) -> int:
        return len(self._words)

    def at(self, row: int) -> Kind:
        """One row as a struct, which keeps all the rows alive."""
        return self.template.at(int(self.addresses[row]), self)

    def memory(self) -> tuple[Any, ...]:
        """Their block, and all that they point at."""
        return self._words, *self._held.values(), *vars(self.template).values()

    def __reduce__(self) -> NoReturn:
        raise TypeError("the traders of a run cannot be copied")

    def __getitem__(self, name: str) -> Any:
        if name in self._held:
            return self._held[name]
        annotation, word = self.template.fields[name]
        return (self._floats if annotation is float else self._words)[:, word]

    def __setitem__(self, name: str, values: Any) -> None:
        if self.template.fields[name].annotation in ARRAYS:
            self._point(name, values, _row_addresses(values))
        elif isinstance(values, Rows):
            self.point(name, values, ...)
        else:
            self[name][:] = values

    def point(self, name: str, others: "Rows[Any]", which: Any) -> None:
        """Point each row at one of `others`, which `which` picks as it would from an array."""
        self._held[name] = others
        self._words[:, self.template.fields[name].word] = others.addresses[which]

    def _point(self, name: str, matrix: Floats, addresses: Any) -> None:
        word = self.template.fields[name].word
        self._held[name] = matrix
        self._words[:, word] = addresses
        self._words[:, word + 1 : word + matrix.ndim] = matrix.shape[1:]


def _row_addresses(matrix: Any) -> Any:
    first, stride = address_of(matrix), matrix.strides[0] or 8
    return np.arange(first, first + stride * len(matrix), stride)
