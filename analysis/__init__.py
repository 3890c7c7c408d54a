"""Tables in; statistics, plots and reports out. Import `plots` by name: matplotlib is slow."""

from .reproduction import Reproduction
from .result import Result
from .storage import load_result, write_csv

__all__ = ["Reproduction", "Result", "load_result", "write_csv"]
