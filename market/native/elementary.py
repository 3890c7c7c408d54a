"""exp and log that compile into their callers, so that a loop over outcomes takes several at once.

numba calls the C library for `math.exp` and `math.log`, one number at a time. These are within
four units in the last place. Their series are summed in pairs, which wait less for each other.
"""

import math
from decimal import Decimal
from typing import Any

import numpy as np

from .compiling import inline

_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
# ln 2 in two parts. The first is short, so that its multiples are exact.
_LN2_HIGH = round(math.log(2) * 2**32) / 2**32
_LN2_LOW = float(Decimal(2).ln() - Decimal(_LN2_HIGH))
_SERIES = tuple(1 / math.factorial(n) for n in range(14))
_float: Any = np.float64
_int: Any = np.int64


@inline
def log(x: float) -> float:
    """ln x, for finite x from 1e-307 up.

    With x = 2^k m, m within a factor √2 of 1 and s = (m − 1)/(m + 1), it is
    k ln 2 + 2 (s + s³/3 + s⁵/5 + ...).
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


@inline
def log1p(x: float) -> float:
    """ln(1 + x), for x ≥ 0. The second term restores what rounding 1 + x lost."""
    return log(1 + x) + (x - ((1 + x) - 1)) / (1 + x)


@inline
def exp(x: float) -> float:
    """e^x, for x up to 700. Below −700 it is 0."""
    scale, growth = _split(max(x, -700.0))
    return scale + scale * growth if x >= -700 else 0.0


@inline
def expm1(x: float) -> float:
    """e^x − 1, for x within ±700."""
    scale, growth = _split(x)
    return (scale - 1) + scale * growth


@inline
def _split(x: float) -> tuple[float, float]:
    """2^k and e^r − 1, where x = k ln 2 + r and r is as small as can be."""
    power, c = np.rint(x * (1 / math.log(2))), _SERIES
    r = (x - power * _LN2_HIGH) - power * _LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    low = (c[2] + c[3] * r) + r2 * (c[4] + c[5] * r)
    middle = (c[6] + c[7] * r) + r2 * (c[8] + c[9] * r)
    high = (c[10] + c[11] * r) + r2 * (c[12] + c[13] * r)
    scale = _int((int(power) + 1023) << 52).view(np.float64)
    return scale, r + r2 * (low + r4 * (middle + r4 * high))
