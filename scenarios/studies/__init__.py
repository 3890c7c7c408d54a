"""Many runs of one scenario: sweep, compare and tune."""

from .plans import Range
from .sweeping import compare, rerun, sweep
from .tuning import tune

__all__ = ["Range", "compare", "rerun", "sweep", "tune"]
