"""Reading recorded flows: platforms' exports, and tables as people save them.

A file becomes a `SourceTable`. Its columns get their roles from `platforms`, if its layout is declared
there, or else from `unknown`, which asks where it is not certain. A `Sheet` reads the columns by
their roles, and `reading` joins the sheets into a `Log`.
"""

from .layout import Layout
from .log import Log
from .reading import read_log

__all__ = ["Layout", "Log", "read_log"]
