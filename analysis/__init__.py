"""Tables in; statistics, plots and reports out. Import `plots` by name: matplotlib is slow."""

from .export import write_csv
from .reproduction import Reproduction
from .result import Result
from .storage import load_result, rebuild
from .study import Study

__all__ = ["Reproduction", "Result", "Study", "load_result", "rebuild", "write_csv"]
