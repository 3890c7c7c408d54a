"""Our figures for the papers' experiments, beside the printed ones."""

from typing import Any

import polars as pl

from .pictures import OF_THE_PAPERS
from .storage import Stored
from .story import Picture, Story, Table
from .words import number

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
            "figure2": self._final_flips().to_dicts(),
        }

    def story(self) -> Story:
        first, coins = self.table("table1"), self._final_flips()
        gap = max(abs(row["papers_measure"] - row["printed"]) for row in self.summary()["table2"])
        answer = [
            f"Table 1's claim holds on {(first['entropy'] > 0).sum()} of {len(first)} sequences, "
            "but its figures cannot be reproduced.",
            f"Table 2 is matched to within {gap:.2f}, though its last row overstates the profit.",
            f"Figure 2's claims hold for {coins['claim_holds'].sum()} of {len(coins)} coins.",
        ]
        tables = [self._table1(), self._table2(), self._figure2()]
        return Story(
            "The papers' experiments", "Do the papers' claims hold?", answer, tables=tables
        )

    def pictures(self) -> list[Picture]:
        return OF_THE_PAPERS

    def _final_flips(self) -> pl.DataFrame:
        lead = pl.col("cocob") - pl.col("kt")
        final = self.table("figure2").filter(pl.col("flips") == pl.max("flips"))
        return final.with_columns(cocob_over_kt=lead, claim_holds=(lead < 0) == pl.col("binary"))

    def _table1(self) -> Table:
        first = self.table("table1")
        names = {
            "entropy": "ours, entropy",
            "euclidean": "ours, Euclidean",
            "no_optimism": "ours, entropy without optimism",
        }
        rows = [["printed", *map(number, (PRINTED_TABLE_1_MEAN, *PRINTED_TABLE_1_RANGE))]]
        for key, name in names.items():
            rows.append(
                [name, *map(number, (first[key].mean(), first[key].min(), first[key].max()))]
            )
        return Table(
            "Negative regrets, Table 1: profit on 100 sequences with low deviation and strong leaders",
            ["", "mean", "least", "most"],
            rows,
            "The paper gives neither its sequences nor their length or dimension, so only its claim "
            "of a profit can be tested; the sizes are not comparable. Ours have 1,000 rounds, two "
            "outcomes and a new leader every 8 to 20 rounds. Its range is of the ten that it lists.",
        )

    def _table2(self) -> Table:
        keys = ("periods", "printed", "papers_measure", "minus_regret", "sure_cash")
        return Table(
            "Negative regrets, Table 2: profit on 100 trades with alternating dominant experts",
            ["periods", "printed", "ours, by its measure", "true −regret", "sure cash profit"],
            [[number(row[key]) for key in keys] for row in self.summary()["table2"]],
            "The paper takes the best expert to earn 50. With five periods it earns 60, so the last "
            "row is 10 too high. The small gaps that remain are unexplained. "
            "Cash is higher than −regret because traders pay for slippage.",
        )

    def _figure2(self) -> Table:
        coins = self._final_flips()
        rows = [
            [
                row["coin"],
                f"{row['kt']:.1f}",
                f"{row['cocob']:.1f}",
                f"{row['cocob_over_kt']:+.1f} ± {1.96 * row['standard_error']:.1f}",
                "KT" if row["binary"] else "COCOB",
                "holds" if row["claim_holds"] else "fails",
            ]
            for row in coins.iter_rows(named=True)
        ]
        best = self.table("figure2").filter("binary")["kt_best_run"].exp().max()
        return Table(
            "One coin, Figure 2: mean ln(wealth / the best fixed fraction's) after 10,000 flips",
            ["coin", "KT", "COCOB", "COCOB − KT", "claimed winner", "claim"],
            rows,
            "Both bettors stake less than Kelly, so the bolder one wins: in the long run COCOB, "
            "exactly when E|g| < |μ|/atanh|μ| for a coin g of mean μ. On a nearly fair ±1 coin KT's "
            "edge needs far more flips to show. The paper also has KT beating the best fixed "
            f"fraction on ±1 coins; it can never pass half of it, and here reached {best:.2f}.",
        )
