"""Many runs of one scenario: sweep, compare and tune."""

from .plans import Range
from .repeating import rerun
from .sweeping import compare, sweep
from .tuning import tune

__all__ = ["Range", "compare", "rerun", "sweep", "tune"]
