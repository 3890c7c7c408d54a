"""What this package assumes of CPython and of numba. Importing it checks both."""

import ctypes
import platform

import numba
import numpy as np
from numba.core import codegen

_word_at = ctypes.c_int64.from_address
FINISHING_HOOKS = ("_optimize_final_module", "_finalize_final_module")
"""The private methods of numba's libraries that `compiling.draft` overrides."""


def address_of(array: np.ndarray) -> int:
    """`array.ctypes.data`, ten times as fast: in numpy's C API it follows the object's header."""
    return _word_at(id(array) + object.__basicsize__).value


def check() -> None:
    python = f"{platform.python_implementation()} {platform.python_version()}"
    # Elsewhere `id` need not be an address, so nothing may be read from one.
    if platform.python_implementation() != "CPython" or ctypes.sizeof(ctypes.c_void_p) != 8:
        raise ImportError(f"Oddsmith needs 64-bit CPython, which this {python} is not")
    if address_of(probe := np.empty(1)) != probe.ctypes.data:
        raise ImportError(
            f"Oddsmith cannot run on {python} with numpy {np.__version__}: "
            "arrays do not lie in memory as it expects"
        )
    for hook in FINISHING_HOOKS:
        if not hasattr(codegen.JITCodeLibrary, hook):
            raise ImportError(
                f"Oddsmith cannot run on numba {numba.__version__}, which has no {hook}; "
                "install a version within the range that Oddsmith's pyproject.toml gives"
            )


check()
