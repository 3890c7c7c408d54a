"""Tables in; statistics, plots and reports out. Import `plots` by name: matplotlib is slow."""

from .reproduction import Reproduction
from .result import Result
from .storage import load_result

__all__ = ["Reproduction", "Result", "load_result"]
