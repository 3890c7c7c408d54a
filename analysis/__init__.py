"""Tables in; statistics, plots and reports out. Import `plots` by name: matplotlib is slow."""

from .result import Result
from .storage import load_result

__all__ = ["Result", "load_result"]
