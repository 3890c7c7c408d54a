"""Our figures for the papers' experiments, beside the printed ones."""

from typing import Any

import polars as pl

from .storage import Stored

PRINTED_TABLE_1_MEAN = 40.959
PRINTED_TABLE_1_RANGE = (20.797, 61.831)  # Of the ten sequences that it lists.
PRINTED_TABLE_2 = {2: 43.894, 4: 30.240, 5: 22.798}


class Reproduction(Stored):
    """The tables `table1`, `table2` and `figure2`."""

    def summary(self) -> dict[str, Any]:
        first, printed = self.table("table1"), pl.col("periods").replace_strict(PRINTED_TABLE_2)
        means = first.select(pl.exclude("sequence", "period").mean()).row(0, named=True)
        return {
            "table1": {"printed": PRINTED_TABLE_1_MEAN, "sequences": len(first)} | means,
            "table2": self.table("table2").with_columns(printed=printed).to_dicts(),
            "figure2": self.final_flips().to_dicts(),
        }

    def final_flips(self) -> pl.DataFrame:
        lead = pl.col("cocob") - pl.col("kt")
        final = self.table("figure2").filter(pl.col("flips") == pl.max("flips"))
        return final.with_columns(cocob_over_kt=lead, claim_holds=(lead < 0) == pl.col("binary"))
