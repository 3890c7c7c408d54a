"""exp and log that compile into their callers, so that a loop over outcomes takes several at once.

numba calls the C library for `math.exp` and `math.log`, one number at a time. These are within
four units in the last place. Their series are summed in pairs, which wait less for each other.
"""

import math
from decimal import Decimal
from typing import Any

import numpy as np

from .compiling import inline
from .intrinsics import fma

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
    return _plus_log(power * math.log(2), (m - 1) / (m + 1))


@inline
def log1p(x: float) -> float:
    """ln(1 + x), for x ≥ 0."""
    if x < 0.4:
        return _plus_log(0.0, x / (2 + x))
    return log(1 + x) + (x - ((1 + x) - 1)) / (1 + x)  # With what rounding 1 + x lost.


@inline
def _plus_log(base: float, s: float) -> float:
    """base + ln((1 + s)/(1 − s)), for s within ±0.172."""
    s2 = s * s
    s4 = s2 * s2
    s8 = s4 * s4
    low = fma(s4, fma(s2, 2 / 9, 2 / 7), fma(s2, 2 / 5, 2 / 3))
    high = fma(s4, fma(s4, 2 / 19, fma(s2, 2 / 17, 2 / 15)), fma(s2, 2 / 13, 2 / 11))
    return fma(s * s2, fma(s8, high, low), fma(s, 2.0, base))


@inline
def exp(x: float) -> float:
    """e^x, for x up to 700. Below −700 it is 0."""
    scale, growth = _split(max(x, -700.0))
    return fma(scale, growth, scale) if x >= -700 else 0.0


@inline
def expm1(x: float) -> float:
    """e^x − 1, for x within ±700."""
    scale, growth = _split(x)
    return fma(scale, growth, scale - 1)


@inline
def _split(x: float) -> tuple[float, float]:
    """2^k and e^r − 1, where x = k ln 2 + r and r is as small as can be."""
    power, c = np.rint(x * (1 / math.log(2))), _SERIES
    r = fma(power, -_LN2_LOW, fma(power, -_LN2_HIGH, x))
    r2 = r * r
    r4 = r2 * r2
    low = fma(r2, fma(r, c[5], c[4]), fma(r, c[3], c[2]))
    middle = fma(r2, fma(r, c[9], c[8]), fma(r, c[7], c[6]))
    high = fma(r2, fma(r, c[13], c[12]), fma(r, c[11], c[10]))
    scale = _int((int(power) + 1023) << 52).view(np.float64)
    return scale, fma(r2, fma(r4, fma(r4, high, middle), low), r)
