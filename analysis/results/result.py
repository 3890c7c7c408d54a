"""What a run or a replay gives back: tables, and the summary of them."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import polars as pl

from ...market import InputError, Securities
from ...market.order import MAKER
from ...market.parts import position
from ...market.question import Resolution
from ..figures.accuracy import brier, calibration, distance, log_score
from ..figures.evidence import evidence_of
from ..figures.numeric import date_facts
from ..figures.per_market import FIGURES, Page, Requote, Tally, Terms, with_figures
from ..figures.replay_facts import log_facts
from ..figures.summary_keys import OF_AN_EXCHANGE, OF_ONE_QUESTION, summarise
from ..figures.thinning import extremes
from ..figures.vectors import as_arrays, column_of, padded, stacked
from ..formatting import outcome_name
from . import exchange
from .export import write_csv
from .storage import Stored, display

_SLICE = 2**21  # Numbers per column in one slice of a tape.
_HISTORY_ROWS = 100_000  # Its many columns should stay in the processor's cache.


class Result(Stored):
    """The tape of one market or of several, with all that is needed to read it."""

    memory: Mapping[str, list[dict]] = MappingProxyType({})
    """What each process left in `me.memory`, by group and then by index. It is not saved."""
    maker_memory: Mapping[Any, Any] = MappingProxyType({})
    """What the maker's process left in `maker.memory`. It is not saved."""

    @property
    def outcomes(self) -> list[str]:
        """The outcomes' names. Where markets differ in them, see `names`."""
        return self.info["outcomes"]

    def names(self, market: int | str = 0) -> list[str]:
        """The outcomes' names in one market."""
        markets, market = self.table("markets"), self.position(market)
        return markets["names"][market].to_list() if "names" in markets else self.outcomes

    @property
    def is_programme(self) -> bool:
        """Whether it is a run of several markets at once."""
        return "positions" in self.tables

    @property
    def makers(self) -> list[dict[str, Any]]:
        """The maker's settings, or those of each entry of `[[markets]]`."""
        owners = self.info.get("entries", {"": self.info.get("scenario", self.info)})
        return [owner["maker"] for owner in owners.values()]

    @property
    def has_book(self) -> bool:
        return "orders" in self.table("markets")

    @property
    def has_maker(self) -> bool:
        """Whether any of its markets has one."""
        is_auction = self.info.get("scenario", {}).get("auction")
        return not is_auction and any(maker["kind"] != "none" for maker in self.makers)

    def position(self, market: int | str) -> int:
        """Where a market, given by its name, its title or its position from 0, stands."""
        markets = self.table("markets")
        if not isinstance(market, str):
            return position(market, range(len(markets)), "market")  # pyright: ignore[reportArgumentType]
        if "name" not in markets:
            raise InputError(f"these markets have no names, so give a position, not {market!r}")
        names = markets["name"].to_list()
        titles = markets["title"].to_list() if "title" in markets else []
        known = titles if market in titles and market not in names else names
        position(market, list(dict.fromkeys(known)), "market")
        return len(known) - 1 - known[::-1].index(market)  # With rounds, that of the last.

    def only(self, market: int | str) -> "Result":
        """One market as a result of its own. Tables with no `market` column are kept whole.

        >>> from oddsmith.scenarios import replay
        >>> trades = {"market": ["a", "b", "b"], "outcome": ["yes"] * 3, "shares": [1, 2, 3]}
        >>> replay(pl.DataFrame(trades)).only("b").trades["bundle"].to_list()
        [[2.0, 0.0], [3.0, 0.0]]
        """
        market = self.position(market)
        tables = {name: self._rows_of(name, market) for name in self.tables}
        row = tables["markets"].lazy().collect()
        # These columns say by being there that some market has its own outcomes, or an odd ending.
        unused = [
            key for key in ("payout", "void") if key in row and not row.row(0, named=True)[key]
        ]
        tables["markets"] = row.drop("names", "bound_share", *unused, strict=False)
        info: dict[str, Any] = self.info | {"outcomes": self.names(market)}
        if "log" in info:
            info["maker"] = info["maker"] | {"liquidity": row["liquidity"][0]}
            if len(info["log"].get("opened", ())) > 1:  # It counts the ways, over all markets.
                info["log"] = {key: fact for key, fact in info["log"].items() if key != "opened"}
        if self.is_programme:
            entry = row["entry"][0]
            info |= {"entries": {entry: info["entries"][entry]}, "question": row["name"][0]}
            tables = self._for_its_followers(tables)
        result = Result(info, tables)
        result.inputs = self.inputs
        return result

    def _for_its_followers(self, tables: dict[str, Any]) -> dict[str, Any]:
        """One market's tables, without what only holds for all of a programme's together."""
        positions = tables["positions"].drop("market", "paid")
        own = [key for key in positions.collect_schema() if key != "trader"]
        people = self.traders.lazy().drop(own, strict=False)
        followers = people.join(positions, on="trader", maintain_order="left")
        whole = {"positions", "wealth", "edges"}
        some = tables.keys() & {"securities", "requotes", "weights"}
        whole |= {name for name in some if tables[name].head(1).collect().is_empty()}
        kept = {name: table for name, table in tables.items() if name not in whole}
        return kept | {"traders": followers, "refusals": self.refusals.clear()}

    def _rows_of(self, name: str, market: int) -> pl.DataFrame | pl.LazyFrame:
        """One market's part of a table. Nothing is read or copied until it is used."""
        table = self.tables[name]
        if "market" not in (schema := table.collect_schema()):
            return table
        if name == "trades":
            first, stop = self._bounds[market : market + 2]
            rows = table.slice(first, stop - first).lazy()
        else:
            rows = table.lazy().filter(market=market)
        return as_arrays(rows, self._width(market)).with_columns(market=pl.lit(0, schema["market"]))

    def _width(self, market: int) -> int:
        return len(self.table("markets")["prior"][market])

    @property
    def trades(self) -> pl.DataFrame:
        """The tape: a row for each filled order."""
        self.need_tape()
        return self.table("trades")

    @property
    def traders(self) -> pl.DataFrame:
        """A row for each trader, at the close."""
        return self.table("traders")

    @property
    def refusals(self) -> pl.DataFrame:
        """Refused orders, by group and reason."""
        return self.table("refusals")

    @cached_property
    def markets(self) -> pl.DataFrame:
        """A row for each market: its terms, and the summary's keys."""
        markets = self.table("markets")
        if "revenue" not in markets:
            tallies = [self._tally(market) for market in range(len(markets))]
            for market, tally in enumerate(tallies):
                for page in self.pages(market):
                    tally.add(page)
            markets = self.tables["markets"] = with_figures(markets, tallies)
        return markets

    def summary(self) -> dict[str, Any]:
        """The figures that matter, added up over the markets."""
        summary = summarise(self.markets).row(0, named=True)
        summary.setdefault("expected_profit", None)
        if self.is_programme:
            summary |= {key: None for key in OF_ONE_QUESTION if key in summary}
            summary["markets"] = self.markets.select(
                k for k in _ROW if k in self.markets
            ).to_dicts()
        elif "securities" in self.tables:
            securities = self.table("securities")
            prices = securities["payoffs"].to_numpy() @ np.array(summary["prices"])
            summary["security_prices"] = dict(
                zip(securities["security"], prices.tolist(), strict=True)
            )
        if "log" in self.info:
            summary |= log_facts(self.info["log"], self.markets)
            summary |= evidence_of(self.info, self.markets)
            summary["calibration"] = self.calibration(5).to_dicts()
        if "warnings" in self.info:
            summary["warnings"] = self.info["warnings"]
        summary |= {} if self.is_programme else date_facts(self.info, summary)
        return summary | self.info.get("findings", {})

    def groups(self) -> pl.DataFrame:
        """A row for each group of traders: its size, activity and profit."""
        c, opening = pl.col, pl.sum("opening_cash")
        expected = c("expected_profit") if "expected_profit" in self.traders else c("profit") * None
        fill_rate = pl.when(pl.sum("ordered") > 0).then(pl.sum("filled") / pl.sum("ordered"))
        orders = {"orders": pl.sum("orders"), "fill_rate": fill_rate} if self.has_book else {}
        return self.traders.group_by("group", maintain_order=True).agg(
            traders=pl.len(),
            **orders,
            trades=pl.sum("trades"),
            opening_cash=opening,
            expected_profit=pl.when(expected.count() > 0).then(expected.sum()),
            profit=pl.when(c("profit").count() > 0).then(pl.sum("profit")),
            profit_rate=pl.when(c("profit").count() > 0, opening > 0).then(
                pl.sum("profit") / opening
            ),
            winners=(c("profit") > 0).mean(),
        )

    def exchange_figures(self) -> pl.DataFrame:
        """For each market: spread, depth, fill rate and the maker's share, with or without a book."""
        return exchange.figures(self)

    def profit_split(self, delay: float | None = None) -> pl.DataFrame:
        """Each group's profit and the maker's, as spread, fees, adverse selection and settlement.

        Adverse selection is the mid's move within `delay` of each fill, or within 5% of the
        market's life. With `math.inf` it runs to the payout.
        """
        return exchange.profit_split(self, delay)

    def inventory(self, market: int | str = 0, outcome: int | str = 0) -> pl.DataFrame:
        """Each group's net shares of an outcome, and the maker's, after each change."""
        paths = exchange.inventory(self.only(market), position(outcome, self.names(market)))
        return pl.concat(paths).sort("time", maintain_order=True)

    @cached_property
    def only_traded(self) -> Securities | None:
        """The securities, if they cannot make every bundle, so that only their prices mean much."""
        if "securities" not in self.tables or self.is_programme:
            return None
        table = self.table("securities")
        securities = Securities(table["payoffs"].to_numpy().T, table["security"].to_list())
        return None if securities.is_complete else securities

    def profit_by_centrality(self, bands: int = 5) -> pl.DataFrame:
        """Mean profit in bands of traders, from the least listened to up to the most."""
        linked, c = self.traders.drop_nulls("centrality"), pl.col
        band = ((c("centrality").rank("min") - 1) * bands // pl.len()).cast(pl.Int64)
        figures = {
            "traders": pl.len(),
            "centrality": pl.mean("centrality"),
            "profit": pl.mean("profit"),
        }
        return linked.group_by(band=band).agg(**figures).sort("band")

    def accuracy(self) -> pl.DataFrame:
        """At each poll, how good the price and the traders' mean beliefs were. Needs a world."""
        if self.is_programme and "securities" in self.tables:  # Each is scored by its own.
            each = {k: self.only(k).accuracy() for k in range(len(self.markets))}
            return stacked(
                [own.with_columns(market=pl.lit(k, pl.Int32)) for k, own in each.items()]
            )
        polls, units = self.table("polls"), self.only_traded and self.only_traded.units
        endings = (self.terms(market).resolution for market in range(len(self.markets)))
        # Outcomes that a market lacks have no price and pay nothing, so they add nothing to a score.
        paid = padded(
            column_of([end.scored_against(self._width(k)) for k, end in enumerate(endings)])
        )
        paid = paid[polls["market"].to_numpy()]

        def matrix(key: str) -> np.ndarray:
            known = padded(polls[key])
            vectors = np.pad(known, ((0, 0), (0, paid.shape[1] - known.shape[1])))
            return np.where(polls[key].is_null().to_numpy()[:, None], np.nan, vectors)

        truth, pooled = matrix("truth"), matrix("pooled")
        columns = {}
        for key, prefix in (("prices", ""), ("poll", "poll_"), ("cash_poll", "cash_poll_")):
            if key in polls:
                forecasts = matrix(key)
                columns[f"{prefix}brier"] = brier(forecasts, paid, units)
                if units is None:
                    columns[f"{prefix}log_score"] = log_score(forecasts, paid)
                columns[f"{prefix}truth_distance"] = distance(forecasts, truth, units)
                columns[f"{prefix}pooled_distance"] = distance(forecasts, pooled, units)
        return polls.select("market", "time").hstack(pl.DataFrame(columns, nan_to_null=True))

    def calibration(self, bins: int = 10) -> pl.DataFrame:
        """How often outcomes happened, by their final price, over the resolved markets."""
        return calibration(self.markets, bins)

    def last_loss_bound(self) -> float | None:
        """For a maker that changed in every market: its bounds after the last changes, added up."""
        if "requotes" not in self.tables:
            return None
        bounds = self.table("requotes").unique("market", keep="last")["loss_bound"]
        return float(bounds.sum()) if bounds.count() == len(self.table("markets")) else None

    def opening_day(self, market: int | str = 0) -> float | None:
        """In a log with dates: when a market's time 0 was, in days since 1970."""
        markets = self.table("markets")
        if self.info.get("time_unit") != "days" or "opened" not in markets:
            return None
        microseconds = markets["opened"].to_physical()[self.position(market)]
        # Far outside the calendar, a log's times are no dates.
        return (
            microseconds / 864e8 if microseconds is not None and abs(microseconds) < 1e16 else None
        )

    def terms(self, market: int | str = 0) -> Terms:
        markets = self.table("markets")
        keys = [key for key in (*Terms._fields, *Resolution._fields) if key in markets]
        row = markets.select(keys).row(self.position(market), named=True)
        resolution = Resolution(**{key: row.pop(key) for key in Resolution._fields if key in row})
        return Terms(np.array(row.pop("prior")), resolution=resolution, **row)

    def _tally(self, market: int) -> Tally:
        requotes = []
        if "requotes" in self.tables:
            own = self.table("requotes").filter(market=market).select(Requote._fields)
            requotes = [Requote(*row) for row in own.iter_rows()]
        tally = Tally(self.terms(market), requotes)
        if requotes and not self.table("markets")["trades"][market]:
            tally.requote(requotes[-1])  # No page will come to carry it there.
        return tally

    def pages(self, market: int | str = 0) -> Iterator[dict[str, np.ndarray]]:
        """One market's tape as numpy columns, a bounded slice at a time."""
        self.need_tape()
        market = self.position(market)
        width = self._width(market)
        rows = max(_SLICE // width, 1)
        first, stop = self._bounds[market : market + 2]
        for start in range(first, stop, rows):
            page = as_arrays(self.slice("trades", start, min(rows, stop - start)), width)
            yield {
                name: page[name].to_numpy()
                for name in (*_NUMERIC, "logged", "depth", "seller", "taker_fee", "worth")
                if name in page
            }

    @cached_property
    def _bounds(self) -> list[int]:
        return [0, *self.table("markets")["trades"].cum_sum()]

    def history(self, market: int | str = 0) -> pl.DataFrame:
        """The statistics as they stood after each trade of one market."""
        history = pl.concat(self.history_pages(market))
        tape = self.only(market).trades
        costs, bundles = tape["cost"].to_numpy(), tape["bundle"].to_numpy()
        if self.has_book:
            mine = tape["seller"].to_numpy() == MAKER
            costs, bundles = (costs - tape["taker_fee"].to_numpy()) * mine, bundles * mine[:, None]
        profits = costs.cumsum()[:, None] - bundles.cumsum(axis=0)
        return history.with_columns(pl.Series("profits", profits, history.schema["prices"]))

    def leader_periods(self, market: int | str = 0) -> pl.DataFrame:
        """Each stretch with one most sold outcome: its span, and its narrowest and widest lead."""
        margins = {"least_margin": pl.min("margin"), "most_margin": pl.max("margin")}
        history = pl.concat(self.history_pages(market))
        return _periods(history.rename({"leader": "outcome"}).drop_nulls("outcome"), margins)

    def dominant_periods(self, market: int | str = 0) -> pl.DataFrame:
        """Each run of trades that buy most of the same outcome: its span, and the shares bought."""
        bundle = pl.col("bundle").arr
        tape = self.only(market).trades
        tape = (tape.filter(seller=MAKER) if self.has_book else tape).select(
            "time", outcome=bundle.arg_max().cast(pl.Int64), shares=bundle.max() - bundle.min()
        )
        return _periods(tape.filter(pl.col("shares") > 0), {"shares": pl.sum("shares")})

    def diagnosis(self) -> list[str]:
        """Whether this flow lets a learning maker profit, and where the maker's money went."""
        return display().diagnose(self.markets)

    def need_tape(self) -> None:
        if "trades" not in self.tables:
            raise InputError("this result was made without its tape")

    def history_pages(self, market: int | str = 0) -> Iterator[pl.DataFrame]:
        """The same, a bounded slice at a time."""
        market = self.position(market)
        tally, nothing = self._tally(market), np.empty((0, self._width(market)))
        if not self.table("markets")["trades"][market]:
            yield _history(
                tally, {k: nothing if k in _VECTORS else nothing[:, 0] for k in _NUMERIC}
            )
        for page in self.pages(market):
            for start in range(0, len(page["cost"]), _HISTORY_ROWS):
                span = slice(start, start + _HISTORY_ROWS)
                yield _history(tally, {name: column[span] for name, column in page.items()})

    def timeline(self, market: int | str = 0) -> pl.DataFrame:
        """`history`, thinned for plotting to a few thousand rows that include every spike."""
        market = self.position(market)
        if market not in self._timelines:
            width = self.table("markets")["trades"][market] // 700 + 1
            shown = self.main_outcomes(market)
            self._timelines[market] = pl.concat(
                _thin(page, width, shown) for page in self.history_pages(market)
            )
        return self._timelines[market]

    @cached_property
    def _timelines(self) -> dict[int, pl.DataFrame]:
        return {}

    def depth_varies(self, market: int | str = 0) -> bool:
        """Whether this market's depth ever differed from its opening one, as far as was recorded."""
        one, opening = self.only(market), self.terms(market).liquidity
        for table, column in (("requotes", "liquidity"), ("trades", "depth")):
            if (
                table in one.tables
                and column in (rows := one.tables[table].lazy()).collect_schema()
            ):
                moved = (pl.col(column) / opening - 1).abs() > 1e-9
                if rows.select(moved.any()).collect().item():
                    return True
        return False

    def main_outcomes(self, market: int | str = 0, most: int = 6) -> list[int]:
        """The outcomes worth a line each: the one that happened, and the likeliest at the close."""
        market = self.position(market)
        standing = self.markets["prices"][market].to_numpy().copy()
        if (outcome := self.markets["outcome"][market]) is not None:
            standing[outcome] = 2
        return sorted(np.argsort(-standing, kind="stable")[:most].tolist())

    def write_extras(self, folder: Path, plot_format: str = "png") -> None:
        super().write_extras(folder, plot_format)
        if self.info["kind"] == "stress":
            names = [outcome_name(name) for name in self.outcomes]
            for table, file in (("trades", "flow.csv"), ("exploit", "sure_flow.csv")):
                if table in self.tables:
                    bundles = self.table(table)["bundle"].to_numpy()
                    write_csv(pl.DataFrame(bundles, names, orient="row"), folder / file)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        self.markets  # noqa: B018 - works the figures out, so that they are saved too.
        return super().save(folder, overwrite=overwrite)


_ROW = (
    *(
        "name",
        "round",
        "names",
        "followers",
        "trades",
        "liquidity",
        "loss_bound",
        "outcome",
        "profit",
    ),
    *(
        "expected_profit",
        "profit_sd",
        "worst_case_loss",
        "truth_distance",
        "brier",
        *OF_AN_EXCHANGE,
        *OF_ONE_QUESTION,
    ),
)
_VECTORS = ("bundle", "prices")
_NUMERIC = ("time", "cost", "fee", *_VECTORS)
_OVER_TIME = (
    *("profit", "worst_case_loss", "regret", "clairvoyant_regret", "estimation_gap", "volume"),
    *("deviation_l2", "deviation_linf", "variation", "path", "leader_changes", "dominant_periods"),
)


def _history(tally: Tally, page: Page) -> pl.DataFrame:
    vector = pl.Array(pl.Float64, page["prices"].shape[1])
    return tally.history(page).select(
        pl.Series("time", page["time"]),
        *(pl.Series(key, page[key], vector) for key in ("prices", "logged") if key in page),
        *(pl.Series(key, page[key]) for key in ("depth",) if key in page),
        **{key: FIGURES[key] for key in _OVER_TIME},
        leader=pl.when(pl.col("leader") >= 0).then("leader").cast(pl.Int64),
        margin="margin",
    )


def _periods(rows: pl.DataFrame, figures: dict[str, pl.Expr]) -> pl.DataFrame:
    runs = rows.group_by(period=pl.col("outcome").rle_id(), maintain_order=True)
    span = {"start": pl.first("time"), "end": pl.last("time"), "trades": pl.len()}
    return runs.agg(pl.first("outcome"), **span, **figures)


def _thin(history: pl.DataFrame, width: int, outcomes: list[int]) -> pl.DataFrame:
    """The ends of `history`, and the highs and lows of each line within every `width` rows."""
    keys, prices = (
        ("worst_case_loss", "profit", "regret", "margin", "depth"),
        history["prices"].to_numpy(),
    )
    lines = [history[key].to_numpy() for key in keys if key in history]
    lines += [prices[:, outcome] for outcome in outcomes]
    return history if width <= 2 else history[extremes(lines, 2 * (len(history) // width + 1))]
