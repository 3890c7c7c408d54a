"""Tables in; statistics, plots and reports out. Import `plots` by name: matplotlib is slow."""

from .reproduction import Reproduction
from .result import Result
from .storage import load_result, write_csv
from .study import Study

__all__ = ["Reproduction", "Result", "Study", "load_result", "write_csv"]
