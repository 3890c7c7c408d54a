"""Fewer points, with every spike kept."""

from collections.abc import Sequence

import numpy as np

from ...market.native import Floats, Ints


def extremes(lines: Sequence[Floats], most: int) -> Ints:
    """Rows to keep, in order: the ends, and each line's high and low in each of `most` / 2 stretches.

    >>> extremes([np.array([0.0, 1, 9, 2, 3, 4, 5, 0, 6])], 2).tolist()
    [0, 2, 8]
    """
    count = len(lines[0])
    if count <= most:
        return np.arange(count)
    width = -(-count // max(most // 2, 1))
    starts, kept = np.arange(0, count, width), [np.array([0, count - 1])]
    for line in lines:
        blocks = np.pad(line, (0, len(starts) * width - count), "edge").reshape(-1, width)
        kept += [starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1)]
    return np.unique(np.concatenate(kept))
