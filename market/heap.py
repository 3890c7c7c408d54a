"""A heap that compiled code can push to and pop from."""

import numpy as np

from .native import Floats, Ints, Struct, compiled


class Heap(Struct):
    """A binary heap of (key, code) pairs. The smallest is at index 0."""

    size: int
    keys: Floats
    codes: Ints

    def resize(self, capacity: int) -> None:
        keys, codes = np.empty(capacity), np.empty(capacity, np.int64)
        if self.size:
            keys[: self.size], codes[: self.size] = self.keys[: self.size], self.codes[: self.size]
        self.keys, self.codes = keys, codes

    @compiled
    def push(self, key: float, code: int) -> None:
        place = self.size
        self.size += 1
        while place and (self.keys[(place - 1) // 2], self.codes[(place - 1) // 2]) > (key, code):
            parent = (place - 1) // 2
            self.keys[place], self.codes[place] = self.keys[parent], self.codes[parent]
            place = parent
        self.keys[place], self.codes[place] = key, code

    @compiled
    def pop(self) -> int:
        """Remove the smallest pair, and return its code."""
        keys, codes = self.keys, self.codes
        first, place = codes[0], 0
        self.size -= 1
        last = (keys[self.size], codes[self.size])
        while 2 * place + 1 < self.size:
            child = 2 * place + 1
            if child + 1 < self.size:
                child += (keys[child + 1], codes[child + 1]) < (keys[child], codes[child])
            if (keys[child], codes[child]) >= last:
                break
            keys[place], codes[place] = keys[child], codes[child]
            place = child
        keys[place], codes[place] = last
        return first
