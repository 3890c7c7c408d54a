"""What a sweep, a comparison or a tuning gives back: a row for each run, and statistics of them."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from ...market import Maker
from ...market.parts import InputError, position, suggest
from ..figures import uncertainty
from ..figures.accuracy import calibration
from ..figures.by_market import MARKET_FIGURES, is_of_one_question, market_means
from ..figures.numeric import POINTS
from ..figures.replay_facts import log_facts, misfit_of
from ..figures.summary_keys import NEED_A_BOOK, check_metric, summarise
from .choosing import Options
from .result import Result
from .storage import Stored

_c = pl.col
MOST_TAPES = 6  # A replay of more makers or settings keeps no trades.


class Study(Stored):
    """Runs in cells. A cell is one setting of the varied keys, or one variant."""

    @classmethod
    def of_makers(
        cls,
        info: dict[str, Any],
        cells: pl.DataFrame,
        makers: Sequence[Maker],
        replays: Iterable[dict[str, pl.DataFrame]],
    ) -> Self:
        """A replay's comparison: each maker is a cell, and each market a replicate.

        `cells` has each maker's `label`, and its `variant` or its varied keys.
        """
        markets, tapes = [], []
        for cell, own in enumerate(replays):
            markets.append(own["markets"])
            if len(makers) <= MOST_TAPES:
                tapes.append(own["trades"].with_columns(cell=pl.lit(cell, pl.Int64)))
        kept = {"trades": pl.concat(tapes, how="diagonal", rechunk=False)} if tapes else {}
        tables = [maker.to_dict() for maker in makers]
        settings = pl.Series([json.dumps({"maker": table}) for table in tables])
        cells = cells.select(pl.Series("cell", range(len(cells))), pl.all(), settings=settings)
        keys = cells.drop("label", "settings")[np.repeat(range(len(cells)), len(markets[0]))]
        runs = keys.hstack(pl.concat(markets, how="diagonal")).with_columns(
            _c("prices").cast(pl.List(pl.Float64)),
            replicate="market",
            error=pl.lit(None, pl.String),
        )
        return cls(
            info | {"makers": tables}, {"cells": cells, "runs": runs.with_row_index("run")} | kept
        )

    @property
    def runs(self) -> pl.DataFrame:
        """A row for each run: the varied keys, `replicate`, the summary's keys and any `error`."""
        return self.table("runs")

    @property
    def cells(self) -> pl.DataFrame:
        """A row for each cell: its `label`, its varied keys, and its `settings` as JSON."""
        return self.table("cells")

    def result(self, maker: int | str) -> Result:
        """In a replay: one maker's part, by its label or its position, as if it were replayed alone."""
        if self.info["kind"] != "replay":
            raise InputError(
                "only a replay has a result for each maker; rerun repeats a study's run"
            )
        cell = position(maker, self.cells["label"].to_list(), "maker")
        markets = self.runs.filter(cell=cell).drop("run", "cell", *self.keys, "replicate", "error")
        if isinstance(vector := markets.schema["prior"], pl.Array):
            markets = markets.cast({"prices": vector})
        tables: dict[str, Any] = {"markets": markets}
        if "trades" in self.tables:
            first = self.runs.filter(_c("cell") < cell)["trades"].sum()
            tables["trades"] = (
                self.tables["trades"].slice(int(first), int(markets["trades"].sum())).drop("cell")
            )
        info = {key: value for key, value in self.info.items() if key not in ("makers", "matched")}
        return Result(info | {"maker": json.loads(self.cells["settings"][cell])["maker"]}, tables)

    @property
    def keys(self) -> list[str]:
        """The keys that were varied."""
        return [key for key in self.cells.columns if key not in ("cell", "label", "settings")]

    @property
    def plan(self) -> dict[str, Any]:
        return self.info.get("study", {})

    @property
    def is_varied_replay(self) -> bool:
        """Whether it is a replay at several settings, not just of several makers."""
        return self.info["kind"] == "replay" and "variant" not in self.cells

    @property
    def is_grid(self) -> bool:
        """Whether it has every combination of its keys' values."""
        return math.prod(self.cells[key].n_unique() for key in self.keys) == len(self.cells)

    @property
    def shares_a_budget(self) -> bool:
        return "budget" in self.info.get("findings", {})

    @cached_property
    def failures(self) -> pl.DataFrame:
        """The runs that failed, with their causes."""
        failed = self.runs.filter(_c("error").is_not_null())
        return failed.select("run", "cell", *self.keys, "replicate", "error")

    @cached_property
    def diverged(self) -> dict[int, int]:
        """For each cell in which prices diverged, in how many runs, a tuning's fresh ones included."""
        names = [name for name in ("runs", "confirmation") if name in self.tables]
        tables = [table for table in map(self.table, names) if "diverged" in table]
        return Counter(cell for table in tables for cell in table.filter("diverged")["cell"])

    def has(self, metric: str) -> bool:
        return metric in self.runs and self.runs[metric].count() > 0

    @cached_property
    def unseeded(self) -> list[int]:
        """The cells that have a book and no maker, which alone have a loss bound of 0."""
        if not self.has("orders"):
            return []
        bare = self.runs.filter(_c("orders").is_not_null(), loss_bound=0)
        return bare["cell"].unique().sort().to_list()

    @property
    def has_maker(self) -> bool:
        """Whether any cell has one."""
        return len(self.unseeded) < len(self.cells)

    @property
    def book_metrics(self) -> list[str]:
        """How well the book works, if every run has one."""
        has_books = self.has("orders") and self.runs["orders"].null_count() == len(self.failures)
        return list(filter(self.has, ("spread", "book_depth", "fill_rate"))) if has_books else []

    @property
    def compared_metrics(self) -> list[str]:
        return list(dict.fromkeys([*self.headline_metrics, *self.book_metrics]))

    @property
    def accuracy_metric(self) -> str | None:
        """The best measure of the final prices' error that these runs have."""
        return next(filter(self.has, ("truth_distance", "brier")), None)

    @property
    def money_metric(self) -> str:
        """The best measure of the maker's result that these runs have."""
        return next(filter(self.has, ("expected_profit", "profit")), "worst_case_loss")

    @property
    def headline_metrics(self) -> list[str]:
        """Those that were asked for, then the maker's result, its risk and the prices' error."""
        asked = [self.plan[key] for key in ("minimise", "maximise") if key in self.plan]
        usual = [self.money_metric, "worst_case_loss", self.accuracy_metric or "", "median_error"]
        usual = usual if self.has_maker else [*usual[2:], *self.book_metrics]
        return list(dict.fromkeys([*self.plan.get("metric", ()), *asked, *filter(self.has, usual)]))

    def _or_usual(self, metrics: Sequence[str]) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(metrics or [*self.compared_metrics, *filter(self.has, ["profit"])])
        )

    def figures(self, *metrics: str) -> pl.DataFrame:
        """`cell`, `replicate` and these summary keys. `price.OUTCOME` is one final price."""
        runs = self.runs
        if "bound_share" in runs:  # A replay's markets that share a bound count for equal parts.
            part = pl.when(_c("bound_share").is_not_null()).then(
                pl.mean("bound_share").over("cell")
            )
            runs = runs.with_columns(_c("loss_bound").fill_null(part))
        columns = [
            metric_column(runs, metric, self.info["outcomes"]) for metric in dict.fromkeys(metrics)
        ]
        return runs.select("cell", "replicate", *columns)

    def means(self, *metrics: str, level: float = 0.95) -> pl.DataFrame:
        """For each metric and cell: the mean, its interval, and how many runs count or failed."""
        metrics, luck = self._or_usual(metrics), filter(self.has, ("expected_profit", "profit_sd"))
        return self._labelled(uncertainty.means(self.figures(*metrics, *luck), metrics, level))

    def margins(self, metric: str, *keys: str) -> pl.DataFrame:
        """A metric's mean and interval at each setting of some keys, averaged over the other keys."""
        settings = self.cells.select("cell", *keys, first=_c("cell").min().over(keys))
        runs = self.figures(metric).join(settings, on="cell", maintain_order="left")
        runs = runs.group_by("replicate", cell="first", maintain_order=True).agg(pl.mean(metric))
        return (
            uncertainty.means(runs, [metric])
            .join(settings, on="cell", maintain_order="left")
            .drop("first")
        )

    def by_market(
        self,
        *metrics: str,
        by: Literal["entry", "name"] = "entry",
        fresh: bool = False,
        level: float = 0.95,
    ) -> pl.DataFrame:
        """For each cell, metric and entry of `[[markets]]` (or market's name): a mean and interval.

        An entry's amounts are added, and its errors averaged. `fresh` takes a tuning's fresh runs.
        """
        if "market_runs" not in self.tables:
            raise InputError("figures by market need a study of a scenario with [[markets]]")
        if by not in ("entry", "name"):
            raise InputError(f'by is "entry" or "name", not {by!r}')
        for metric in metrics:
            position(metric, MARKET_FIGURES, "market's figure")
            if metric in POINTS and by == "entry":
                raise InputError(f'{metric} belongs to one question; ask for it with by="name"')
        runs = self.table("confirmation" if fresh else "runs")
        rows = self.table("market_runs").join(runs.select("run"), on="run", maintain_order="left")
        error = self.accuracy_metric
        usual = ["loss_bound", self.money_metric, error, f"poll_{error}", "median_error"]
        known = [key for key in usual if key and key in rows and rows[key].count()]
        return self._labelled(market_means(rows, list(dict.fromkeys(metrics or known)), by, level))

    def spread(
        self, metric: str = "profit", *, fresh: bool = False, level: float = 0.9
    ) -> pl.DataFrame:
        """For each cell, the `low` and `high` between which `level` of single runs fell."""
        runs = self.table("confirmation" if fresh else "runs")
        value = metric_column(runs, metric, self.info["outcomes"])
        table = runs.group_by("cell", maintain_order=True).agg(
            mean=value.mean(),
            low=value.quantile((1 - level) / 2, "linear"),
            median=value.median(),
            high=value.quantile((1 + level) / 2, "linear"),
        )
        return self._labelled(table)

    def totals(self) -> pl.DataFrame:
        """For each cell of a replay, its keys and the summary over all its markets."""
        totals = summarise(self.runs, self.runs["cell"]).drop("cell")
        return self.cells.select(self.keys).hstack(totals)

    def tails(self, level: float = 0.95) -> pl.DataFrame:
        """For each cell, quantiles and expected shortfall of the real and the worst-case loss."""
        losses = {"loss": -_c("profit")} if self.has("profit") else {}
        losses["worst_case_loss"] = _c("worst_case_loss")
        return self._labelled(uncertainty.tails(self.runs, losses, level))

    def differences(
        self, *metrics: str, baseline: int | str = 0, level: float = 0.95
    ) -> pl.DataFrame:
        """Each cell less the baseline, paired by replicate.

        `clear` is false within the noise, allowing for every cell and every headline figure.
        """
        metrics = self._or_usual(metrics)
        tries = max(len(self.cells) - 1, 1) * max(len(self.compared_metrics), 2)
        cell = position(baseline, self.cells["label"].to_list(), "cell")
        return self._labelled(
            uncertainty.paired_differences(self.figures(*metrics), metrics, cell, level, tries)
        )

    def sensitivity(self, metric: str | None = None, level: float = 0.95) -> pl.DataFrame:
        """Sobol indices of a metric's mean, for each varied key."""
        if not self.plan.get("sensitivity"):
            raise InputError("Sobol indices need a sweep that was run with sensitivity on")
        metric = metric or self.headline_metrics[0]
        outputs = self.means(metric)["mean"]
        if outputs.has_nulls():
            raise InputError(f"Sobol indices need {metric} in every cell, and some have none")
        return uncertainty.sobol(outputs.to_numpy(), self.keys, level)

    def frontier(self, cost: str | None = None, error: str | None = None) -> pl.DataFrame:
        """Each cell's mean `cost` and `error`. It is `efficient` if no cell beats it on both."""
        cost, error = self.frontier_metrics(cost, error)
        costs, errors = self.means(cost), self.means(error)
        table = (
            errors.drop("metric", "sd").rename({"mean": "error"}).with_columns(cost=costs["mean"])
        )
        best_cheaper = _c("error").cum_min().shift(1, fill_value=float("inf"))
        ordered = table.drop_nulls(["cost", "error"]).sort("cost", "error")
        return ordered.with_columns(efficient=_c("error") < best_cheaper)

    def frontier_metrics(
        self, cost: str | None = None, error: str | None = None
    ) -> tuple[str, str]:
        if not (error := error or self.accuracy_metric):
            raise InputError("accuracy needs a scenario with a world or an outcome")
        bounded = any("loss_bound" in limit for limit in self.plan.get("limits", ()))
        bounded |= self.shares_a_budget
        return cost or (
            "loss_bound" if bounded and self.has("loss_bound") else "worst_case_loss"
        ), error

    def calibration(self, bins: int = 10, cell: int = 0) -> pl.DataFrame:
        """How often outcomes happened in one cell, by their final price."""
        if "prices" not in self.runs:
            raise InputError("a study keeps final prices only for a scenario with one market")
        return calibration(self.runs.filter(cell=cell), bins)

    def summary(self) -> dict[str, Any]:
        """The conclusions as plain data."""
        kind = self.info["kind"]
        summary: dict[str, Any] = {"runs": len(self.runs), "failed": len(self.failures)}
        summary |= {"reused": self.info.get("reused", 0)}
        summary |= {"failures": self.failures.head(20).to_dicts()}
        if len(self.failures) == len(self.runs):
            return summary
        summary |= {"means": self.means().to_dicts(), "tails": self.tails().to_dicts()}
        if "market_runs" in self.tables:
            fresh = "confirmation" in self.tables
            summary["by_market"] = self.by_market(fresh=fresh).to_dicts()
            summary |= {"spread": self.spread(fresh=fresh).to_dicts()} if self.has("profit") else {}
        if kind in ("compare", "replay"):
            summary["differences"] = self.differences().to_dicts()
            chosen = None if self.is_varied_replay else Options(self).choose()
            summary["choice"] = None if chosen is None else self.cells["label"][chosen]
        if kind == "tune":
            summary |= self.tuned_costs()
        if kind == "replay":
            summary |= {"totals": self.totals().to_dicts()} | log_facts(self.info["log"], self.runs)
        if self.is_varied_replay:  # Whether the liquidity suits is a matter for each cell.
            for totals, runs in zip(summary["totals"], self.runs.partition_by("cell"), strict=True):
                totals["misfit"] = misfit_of(self.info["log"], runs)
            summary["misfit"] = None
        if kind == "tune" and self.accuracy_metric:
            summary["frontier"] = self.frontier().filter("efficient").to_dicts()
        if sensitive := self.sensitive_metrics():
            summary["sensitivity"] = {m: self.sensitivity(m).to_dicts() for m in sensitive}
        return summary | self.info.get("findings", {})

    def tuned_costs(self) -> dict[str, Any]:
        """What the chosen setting costs on its fresh runs: on average, at worst so far, and at most."""
        found = self.info["findings"]
        runs = self.table("confirmation" if found["fresh_runs"] else "runs").filter(
            cell=found["cell"]
        )
        cost = cost_high = None
        if self.money_metric != "worst_case_loss":
            profit = uncertainty.means(runs, [self.money_metric])
            cost, cost_high = (-profit["mean"])[0], (-profit["low"])[0]
        return {
            "expected_cost": cost,
            "expected_cost_high": cost_high,
            "worst_seen": runs["worst_case_loss"].max(),
            "loss_bound": None if runs["loss_bound"].has_nulls() else runs["loss_bound"].max(),
        }

    def sensitive_metrics(self) -> list[str]:
        """The headline metrics for which there are Sobol indices."""
        metrics = self.headline_metrics if self.plan.get("sensitivity") else []
        return [metric for metric in metrics if not self.means(metric)["mean"].has_nulls()]

    def _labelled(self, table: pl.DataFrame) -> pl.DataFrame:
        failed = self.runs.group_by("cell").agg(failed=_c("error").count())
        cells = self.cells.drop("settings").join(failed, on="cell")
        joined = table.join(cells, on="cell", maintain_order="left")
        return joined.select(*cells.columns[:-1], *table.drop("cell").columns, "failed")


def metric_column(runs: pl.DataFrame, metric: str, outcomes: list[str]) -> pl.Expr:
    """One number for each run."""
    check_metric(metric)
    if is_of_one_question(metric) and "trades" in runs and "prices" not in runs:
        raise InputError(
            f"{metric} belongs to one question, and these runs have several; see by_market"
        )
    if metric.startswith("price."):
        name = metric.removeprefix("price.")
        if "names" in runs and name not in outcomes:  # Null in the markets without that outcome.
            position(name, runs["names"].explode().unique(maintain_order=True).to_list())
            outcome = _c("names").list.eval(pl.element().index_of(name)).list.first()
        else:
            outcome = position(name, outcomes)
        return _c("prices").list.get(outcome, null_on_oob=True).alias(metric)
    if metric not in runs:
        need = "a [book]" if metric in NEED_A_BOOK else "a world"
        hint = suggest(metric, runs.columns) if "." in metric else f"it needs {need}"
        raise InputError(f"these runs have no {metric}; {hint}")
    return _c(metric)
