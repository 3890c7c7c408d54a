"""Tables in; statistics, plots and reports out. Import `plots` by name: matplotlib is slow."""

from .results.export import write_csv
from .results.fit import Fit
from .results.reproduction import Reproduction
from .results.result import Result
from .results.storage import load_result, rebuild
from .results.study import Study

__all__ = ["Fit", "Reproduction", "Result", "Study", "load_result", "rebuild", "write_csv"]
