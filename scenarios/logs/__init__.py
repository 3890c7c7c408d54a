"""Reading recorded flows."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl


class Log(NamedTuple):
    outcomes: list[str]
    flows: list[tuple[np.ndarray, int | None]]


def read_log(
    file: Path,
    market: str | None,
    price: str | None,
    where: dict[str, str],
    outcomes: Path | None,
    outcome_column: str,
    liquidity: float,
) -> Log:
    """Bundles as they stand, or those that move an LMSR along a column of YES prices."""
    table = pl.read_csv(file, infer_schema=False).filter(True, **where)
    if price is None:
        return Log(table.columns, [(table.cast(pl.Float64).to_numpy(), None)])
    happened = {}
    if outcomes and market:
        rows = pl.read_csv(outcomes, infer_schema=False).select(market, outcome_column).rows()
        happened = {name: 1 - int(yes) for name, yes in rows}
    flows = []
    for (name,), rows in table.group_by(market or pl.lit(""), maintain_order=True):
        yes = rows[price].cast(pl.Float64).to_numpy()
        shares = liquidity * np.diff(np.log(yes / (1 - yes)), prepend=0)
        flows.append((np.column_stack([shares, 0 * shares]), happened.get(name)))
    return Log(["yes", "no"], flows)
