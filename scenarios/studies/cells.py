"""A study's cells, in words and as a table."""

import json
from collections.abc import Iterable, Sequence
from itertools import tee
from typing import Any

import numpy as np
import polars as pl

from ...analysis.formatting import label
from ...analysis.results.choosing import maker_key
from ...market import NoMaker
from ...market.parts import InputError, plain
from ..scenario import Scenario
from .plans import Settings


def check_has_maker(cells: Iterable[Settings], scenarios: Iterable[Scenario]) -> None:
    """Refuse to vary the maker where no cell has one."""
    if not any(maker_key(key) for cell in cells for key in cell):
        return
    scenarios, others = tee(scenarios)
    if all(scenario.auction for scenario in scenarios):
        raise InputError(
            "an auction has no maker, so the maker's settings change nothing; set auction=false"
        )
    makers = (listing.maker for scenario in others for listing in scenario.listings)
    if all(isinstance(maker, NoMaker) for maker in makers):
        raise InputError('the maker is "none", so its settings change nothing; give it a kind')


def describe(cell: Settings) -> str:
    return ", ".join(f"{key}={_shown(value)}" for key, value in cell.items()) or "the scenario"


def _shown(value: Any) -> str:
    return value.label() if hasattr(value, "label") else label(plain(value))


def cells_table(cells: list[Settings], names: Sequence[str]) -> pl.DataFrame:
    columns: dict[str, Any] = {"variant": list(names)} if names else {}
    if not names:
        for key in cells[0]:
            values = [cell[key] for cell in cells]
            kinds = {type(value) for value in values}
            simple = kinds <= {int, float} or kinds in ({bool}, {str})
            columns[key] = pl.Series(values if simple else list(map(_shown, values)), strict=False)
    return pl.DataFrame(
        {"cell": np.arange(len(cells)), "label": list(names or map(describe, cells))}
        | columns
        | {"settings": [json.dumps(plain(cell)) for cell in cells]}
    )
