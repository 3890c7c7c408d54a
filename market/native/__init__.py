"""Small classes that Python and numba share, so that each formula is written once.

A `Struct` is a C struct with methods. A `@virtual` method is called through a pointer that the
struct holds, so the engine compiles once, whatever parts it is given, and an override may be
`@compiled` or plain Python.
"""

from . import assumptions as assumptions  # Importing it checks them.
from . import lowering as lowering  # Importing it teaches numba about structs.
from .compiling import inline, reduction, summing
from .elementary import exp, expm1, log, log1p
from .faces import Face, Handle, behind
from .intrinsics import prefetch, view
from .rows import Rows
from .structs import Array, Floats, Ints, Matrix, Method, Struct, compiled, virtual

__all__ = [
    "Array",
    "Face",
    "Floats",
    "Handle",
    "Ints",
    "Matrix",
    "Method",
    "Rows",
    "Struct",
    "behind",
    "compiled",
    "exp",
    "expm1",
    "inline",
    "log",
    "log1p",
    "prefetch",
    "reduction",
    "summing",
    "view",
    "virtual",
]
