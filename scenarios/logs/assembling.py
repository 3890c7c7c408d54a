"""From a log's rows, in order, to its arrays."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from ...analysis.figures.vectors import as_arrays
from ...market.native import Floats, Ints, Matrix
from ...market.parts import InputError, position
from . import prices
from .log import Log
from .merging import categories, renumbered
from .naming import name_outcomes
from .sheet import Sheet
from .unknown.inquiry import option

MAX_NUMBERS = 400_000_000
_VECTORS = ("bundle", "prices", "before", "quotes")
_c = pl.col


class Assembly:
    """First `name` the outcomes, then `finish` each group that `by_width` gives.

    Where vectors differ in length they are lists, with the prices before a trade in `befores`.
    They are null in the rows of markets that trade one outcome at a time.
    """

    def __init__(
        self, rows: pl.DataFrame, sheet: Sheet, skipped: Counter[str], notes: list[str]
    ) -> None:
        self.rows, self.sheet, self.skipped, self.notes = rows, sheet, skipped, notes
        self.market_names = categories(rows["market"])
        self.traded = categories(rows["traded"]) if "traded" in rows else []

    def bounds(self) -> Ints:
        markets = self.rows["market"].to_physical().to_numpy()
        return markets.searchsorted(np.arange(len(self.market_names) + 1))

    def describe(self, titles: Mapping[int, str | None]) -> pl.DataFrame:
        firsts = self.rows[self.bounds()[:-1]]
        columns = {"name": _c("market").cast(pl.String)}
        if "title" in firsts or any(titles.values()):
            listed = pl.Series(map(titles.get, range(len(firsts))), dtype=pl.String)
            columns["title"] = pl.coalesce(
                pl.lit(listed), *(["title"] if "title" in firsts else [])
            )
        if self.sheet.dated:
            microseconds = (_c("time") * 1e6).round().cast(pl.Int64, strict=False)
            columns["opened"] = microseconds.cast(pl.Datetime("us"))
        return firsts.select(**columns)

    def name(
        self,
        given: Sequence[str],
        answers: Mapping[str, list[str]],
        listed: Mapping[int, Sequence[str]],
        winners: Mapping[int, Sequence[str]],
    ) -> list[list[str]]:
        """Each market's outcomes. `answers` has those of markets whose rows are vectors, by name."""
        rows, is_mixed = self.rows, self.rows.schema.get("bundle") == pl.List
        if is_mixed and given:
            raise InputError("the markets differ in their outcomes, so one list cannot name them")
        if is_mixed and "traded" in rows:
            single = rows["bundle"].is_null()
            listed = {k: own for k, own in listed.items() if self.market_names[k] not in answers}
            names, places = name_outcomes(rows.filter(single), (), listed, winners, [])
            self.names = [answers.get(*pair) for pair in zip(self.market_names, names, strict=True)]
            self.places = np.zeros(len(rows), np.int64)
            self.places[single.to_numpy()] = places
        elif "bundle" in rows or "prices" in rows:
            self.names = [answers.get(name, self.sheet.names) for name in self.market_names]
            if given:
                self._rename_columns(list(given))
        else:
            self.names, self.places = name_outcomes(rows, given, listed, winners, self.notes)
            if "traded" not in rows and (widest := max(map(len, self.names))) != 2:
                raise InputError(f"the log has 2 outcomes, not {widest}")
        widths = [len(own) for own in self.names]
        if len(rows) * max(widths) > MAX_NUMBERS and np.diff(self.bounds()) @ widths > MAX_NUMBERS:
            raise InputError(f"a log is limited to {MAX_NUMBERS:,} rows × outcomes")
        return self.names

    @property
    def width(self) -> int:
        return len(self.names[0])

    @property
    def outcomes(self) -> list[str]:
        """The names that the markets share; failing that, their positions."""
        if all(own == self.names[0] for own in self.names):
            return self.names[0]
        widest = max(map(len, self.names))
        return ["first", "second"] if widest == 2 else [*map(str, range(widest))]

    def by_width(self) -> Iterator[tuple[Ints, "Assembly"]]:
        """The markets in groups whose rows make one matrix, each with its markets' positions."""
        has_vectors = [False] * len(self.names)
        if self.rows.schema.get("bundle") == pl.List:
            has_vectors = self.rows["bundle"].gather(self.bounds()[:-1]).is_not_null().to_list()
        shapes = list(zip(map(len, self.names), has_vectors, strict=True))
        if len(set(shapes)) == 1 and not has_vectors[0]:
            yield np.arange(len(shapes)), self
            return
        counts = np.diff(self.bounds())
        for shape in dict.fromkeys(shapes):
            (width, are_vectors), chosen = shape, np.array([own == shape for own in shapes])
            positions, in_rows = np.flatnonzero(chosen), chosen.repeat(counts)
            rows = renumbered(self.rows.filter(in_rows))
            if are_vectors:
                rows = rows.drop("traded", "shares", "price", "before", strict=False)
                rows = as_arrays(rows.rename({"befores": "before"}, strict=False), width)
            else:
                rows = rows.drop("bundle", "prices", "befores", strict=False)
            group = Assembly(rows, self.sheet, self.skipped, self.notes)
            group.names = [self.names[k] for k in positions]
            if not are_vectors:
                group.places = self.places[in_rows]
            yield positions, group

    def _rename_columns(self, given: list[str]) -> None:
        """Columns are matched to the given outcomes by name, or else in order."""
        own = self.names[0]
        if len(given) != len(own):
            raise InputError(f"the log has {len(own)} outcomes, not {len(given)}")
        if set(given) == set(own):
            order = [own.index(name) for name in given]
            vectors = (self.rows[key] for key in _VECTORS if key in self.rows)
            self.rows = self.rows.with_columns(
                pl.Series(column.name, column.to_numpy()[:, order]) for column in vectors
            )
        self.names = [given] * len(self.names)

    def finish(self, markets: pl.DataFrame) -> Log:
        bundles, quotes = self._bundles(), self._quotes("prices", "price")
        lacking = f"it gives only {'prices' if bundles is None else 'trades, not their prices'}"
        before = self._quotes("before", "before")
        before = None if before is None else before[self.bounds()[:-1]]
        if bundles is not None and self._holds_both_sides(bundles):
            lacking = (
                "it holds both sides of its trades, which cancel out, and does not mark the taker"
            )
            if quotes is None:
                raise InputError(
                    f"{self.sheet.table.name} cannot be replayed without prices: {lacking}"
                )
            bundles, quotes = None, self._one_row_per_trade(quotes)
        if quotes is not None:
            quotes = prices.carried_forward(quotes, self.rows["market"])
            if bundles is None and "shares" not in self.rows and "traded" in self.rows:
                quotes = self._one_row_per_moment(quotes)
            quotes = prices.completed(quotes, self.notes)
        bounds = self.bounds()
        times, unit = self._clock(bounds)
        log = Log(self.outcomes, markets, bounds, times, bundles, quotes, unit, lacking=lacking)
        if quotes is not None and np.isnan(quotes[bounds[:-1], 0]).any():
            self.notes.append("Some trades come before their market's first logged price.")
        log.traders = self.rows.get_column("trader", default=None)
        log.open_at(None if before is None else prices.completed(before, self.notes))
        return log

    def _bundles(self) -> Matrix | None:
        if "bundle" in self.rows:
            return np.ascontiguousarray(self.rows["bundle"].to_numpy())
        if "shares" in self.rows:
            return prices.spread(self.rows["shares"].to_numpy(), self.places, self.width, 0.0)
        return None

    def _quotes(self, vectors: str, single: str) -> Matrix | None:
        """The prices that each row gives, with NaN for those that it does not."""
        if isinstance(self.rows.schema.get(vectors), pl.Array):
            return np.ascontiguousarray(self.rows[vectors].to_numpy())
        if single not in self.rows or not self.rows[single].count():
            return None
        places, whose = self.places, self.sheet.layout.price_of
        if whose and whose != "traded":
            lower = ([name.casefold() for name in own] for own in self.names)
            fixed = np.array([position(whose.casefold(), own) for own in lower])
            places = fixed.repeat(np.diff(self.bounds()))
        return prices.quotes_of(self.rows[single].to_numpy(), places, self.width)

    def _holds_both_sides(self, bundles: Matrix) -> bool:
        """Whether trades come with rows that pull in opposite directions under one id."""
        if "id" not in self.rows or "time" not in self.rows or self.width != 2:
            return False
        tie = _c("time") == _c("time").shift()
        together = self.rows.select("market", "time", "id", up=bundles[:, 0] > bundles[:, 1])
        together = together.filter(tie | tie.shift(-1), _c("id").is_not_null())
        together = together.filter(_c("id").is_duplicated())
        return (together.group_by("market", "time", "id").agg(_c("up").n_unique())["up"] > 1).any()

    def _one_row_per_trade(self, quotes: Matrix) -> Matrix:
        """Each trade at the mean price of its shares. Which of its traders moved the price is unknown."""
        trade, weight = ("market", "time", "id"), _c("shares").abs() * _c("first").is_not_null()
        table = self.rows.drop("trader", strict=False).with_columns(
            _c("id").fill_null(pl.int_range(pl.len()).cast(pl.String)),
            first=pl.Series(quotes[:, 0], nan_to_null=True),
        )
        mean = ((_c("first") * weight).sum() / weight.sum()).over(trade).clip(0, 1)
        self.rows = table.with_columns(mean).unique(trade, keep="first", maintain_order=True)
        self.skipped["another side of a trade that is used"] += len(table) - len(self.rows)
        return self.rows.select("first", second=1 - _c("first")).to_numpy(order="c")

    def _one_row_per_moment(self, quotes: Matrix) -> Matrix:
        """A table may list each outcome's price at each time. Together they are one move."""
        rows, name = self.rows, self.sheet.table.name
        joins = pl.lit(False)
        if "time" in rows:
            same = (_c(key) == _c(key).shift() for key in ("market", "time"))
            joins = pl.all_horizontal(*same, _c("traded") != _c("traded").shift()).fill_null(False)
        joins = rows.with_columns(joins=joins)["joins"].to_numpy()
        if self.width == 2 and not joins.any():
            return quotes
        if self.sheet.layout.price_of in (None, "traded"):
            own = prices.spread(rows["price"].to_numpy(), self.places, self.width, np.nan)
            own = prices.carried_forward(own, rows["market"])
            if not prices.add_up(own[joins] if self.width == 2 else own):
                apart = [*self.sheet.roles.get("market", ()), *self.sheet.roles["traded"]]
                raise InputError(
                    f"{name}: the prices of {', '.join(self.names[0][:4])} do not add up to 1. "
                    f"If each is a yes/no market of its own, add {option('market', *apart)}"
                )
            quotes = np.where(joins[:, None], own, quotes)
        last = ~np.append(joins[1:], False)
        self.skipped["joined to another outcome's price of that time"] += int(joins.sum())
        self.rows = rows.filter(last)
        return quotes[last]

    def _clock(self, bounds: Ints) -> tuple[Floats, str]:
        """Dates become days since each market's first trade."""
        if "time" not in self.rows:
            return np.arange(1.0, len(self.rows) + 1) - bounds[:-1].repeat(np.diff(bounds)), "trade"
        times = self.rows["time"].to_numpy()
        if not self.sheet.dated:
            return times, "time"
        days = times[bounds[:-1]].repeat(np.diff(bounds))
        return np.divide(np.subtract(times, days, out=days), 86400, out=days), "days"
