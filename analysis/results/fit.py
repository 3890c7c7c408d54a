"""A crowd that was fitted to a log, and how well it matches."""

from pathlib import Path
from typing import Any

import polars as pl

from ...market.native import Matrix
from ..figures.bands import band_of
from ..figures.likeness import SHOWN
from .storage import Stored

WHAT_IF = ("shares", "worst_case_loss", "expected_profit", "truth_distance")


class Fit(Stored):
    """The tables `real` and `simulated` have a row for each market, the latter in each `cell`.

    Cell 0 has the log's own maker, and the others have the settings in `info["cells"]`.
    """

    scenario: Any = None
    """The fitted scenario, as `fit` returns it. For a saved fit, `load` its folder."""

    def checks(self) -> pl.DataFrame:
        """Each statistic's mean over the real markets, fitted or kept out, and its 90% band."""
        rows = []
        for kept_out in (False, True):
            markets = self.table("real").filter(kept_out=kept_out)
            for name in (name for name in SHOWN if name in markets):
                if len(real := markets[name].drop_nulls()):
                    row = {"statistic": name, "kept_out": kept_out, "real": real.mean()}
                    rows.append(row | band_of(self._by_crowd(name, 0), len(real))._asdict())
        within = pl.col("real").is_between(pl.col("low") - 1e-9, pl.col("high") + 1e-9)
        return pl.DataFrame(rows).drop_nans().with_columns(within=within)

    def what_if(self) -> pl.DataFrame:
        """Each figure's mean for a market in each cell, and the range that the log leaves open.

        That is the band for as many markets as were fitted. Ten crowds alone can lie close by chance.
        """
        fitted = len(self.table("real").filter(kept_out=False))
        return pl.DataFrame(
            {"cell": cell, "label": label, "figure": name}
            | band_of(self._by_crowd(name, cell), fitted)._asdict()
            for cell, label in enumerate(self.info["cells"])
            for name in WHAT_IF
        )

    def summary(self) -> dict[str, Any]:
        real, checks = self.table("real"), self.checks()
        return {
            "markets": len(real),
            "kept_out": real["kept_out"].sum(),
            "fitted_within": checks.filter(kept_out=False)["within"].mean(),
            "kept_out_within": checks.filter(kept_out=True)["within"].mean(),
            "checks": checks.to_dicts(),
            "what_if": self.what_if().fill_nan(None).to_dicts(),
            "warnings": self.info["warnings"],
        }

    def write(self, folder: Path) -> None:
        (folder / "scenario.toml").write_text(self.info["scenario_text"], "utf-8")
        super().write(folder)

    def _by_crowd(self, name: str, cell: int) -> Matrix:
        values = self.table("simulated").filter(cell=cell)[name].cast(pl.Float64)
        return values.to_numpy().reshape(self.info["crowds"], -1)
