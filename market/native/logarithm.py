"""A logarithm that compiles into its caller, so that a loop over outcomes takes several at once."""

import math
from typing import Any

import numpy as np

from .compiling import inline

_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_float: Any = np.float64
_int: Any = np.int64


@inline
def log(x: float) -> float:
    """ln x, to three units in the last place, for x from 1e-307 up.

    With x = 2^k m, m within a factor √2 of 1 and s = (m − 1)/(m + 1), it is
    k ln 2 + 2 (s + s³/3 + s⁵/5 + ...). The terms are paired up to shorten the wait for each other.
    """
    bits = _float(x).view(np.int64)
    power = (bits - _ROOT_HALF) >> 52
    m = _int(bits - (power << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    s2 = s * s
    s4 = s2 * s2
    s8 = s4 * s4
    low = (2 / 3 + 2 / 5 * s2) + s4 * (2 / 7 + 2 / 9 * s2)
    high = (2 / 11 + 2 / 13 * s2) + s4 * (2 / 15 + 2 / 17 * s2) + 2 / 19 * s8
    return (power * math.log(2) + 2 * s) + s * s2 * (low + s8 * high)
