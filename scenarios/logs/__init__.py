"""Reading recorded flows: platforms' exports, and tables as people save them."""

from .log import Log
from .reading import read_log
from .sheet import Layout

__all__ = ["Layout", "Log", "read_log"]
