"""The roles of the columns of an unknown layout. What is not certain is asked.

Usual names suggest the roles. Each step of the inquiry then holds them against the cells, and
against the columns that are left over.
"""

from .. import vocabulary as usual
from ..layout import Layout, Roles
from ..sheet import Sheet
from ..tables import SourceTable
from ..vocabulary import USUAL, is_incidental, words
from . import figures, keys, labels
from .inquiry import Inquiry, Unclear
from .margins import skip_margins


def open_sheet(table: SourceTable, layout: Layout, named: Roles) -> Sheet:
    """A sheet whose roles are settled. Raises `Unclear`, with every question that is left."""
    sheet = Sheet(table, layout, _by_usual_names(table, named))
    sheet.load([column for column in sheet.unused if _may_matter(column, sheet)])
    skip_margins(sheet)
    inquiry = Inquiry(sheet, named)
    for step in (
        *(keys.check_market, keys.find_side, keys.find_time, figures.find),
        *(labels.check_outcome_beside_prices, labels.check_whose_price, labels.check_the_rest),
    ):
        if len(sheet.cells):
            step(inquiry)
    if inquiry.questions:
        raise Unclear(table.name, inquiry.questions)
    return sheet


def _by_usual_names(table: SourceTable, named: Roles) -> Roles:
    roles, taken = dict(named), set().union(*named.values())
    wide = named.keys() & {"bundle", "prices"}
    for role, names in USUAL.items():
        if role in roles or (wide and role in ("traded", "side", "size", "price", "before")):
            continue
        if found := [column for column in map(table.find, names) if column and column not in taken]:
            roles[role] = found[:1]
    date, clock = table.find("date", "day"), table.find("time")
    if date and clock and "time" not in named and clock in roles.get("time", ()):
        first = table.load([clock])[clock].drop_nulls().head(1).cast(str)
        if first.str.contains(r"^(\d?\d:\d\d|1899-|1900-)").any():  # Excel dates a time of day.
            roles |= {"time": [date], "clock": [clock]}
    return roles


def _may_matter(column: str, sheet: Sheet) -> bool:
    """Only these are read: a large log's ids and remarks would take most of its time."""
    name = words(column)
    could_order = "time" not in sheet.roles and name <= usual.CLERICAL
    telling = name & (usual.TIME | usual.SHARES | usual.FILLED) or could_order
    return not is_incidental(column) or bool(telling) or column == sheet.table.columns[0]
