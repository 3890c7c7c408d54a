"""What a study varies, and the cells that this makes. These are also a study file's keys."""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from ...analysis.figures.by_market import is_of_one_question
from ...analysis.figures.limits import Limit
from ...analysis.figures.summary_keys import (
    BY_GROUP,
    NEED_A_BOOK,
    NEED_A_RANGE,
    NEED_A_WORLD,
    NEED_AN_OUTCOME,
    check_metric,
)
from ...market.native import Matrix
from ...market.parts import InputError, Model, Names, Part, plain, position
from ..scenario import Scenario
from ..settings import change, value_at

MAX_CELLS = 100_000
MAX_RUNS = 10_000_000
Settings = dict[str, Any]


class Range(Model):
    """Any value between two. In text, `10..1000`, or `10..1000:log`."""

    low: float
    """The smallest value."""
    high: float
    """The largest value."""
    log: bool = False
    """Whether to spread values evenly in their logarithm."""

    def __init__(self, low: float, high: float, log: bool = False) -> None:
        super().__init__(**{"low": low, "high": high, "log": log})

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.low < self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        if self.log and self.low <= 0:
            raise ValueError("a logarithmic range must start above 0")
        return self

    @classmethod
    def parse(cls, text: str) -> Self | None:
        number = r"\s*([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)\s*"
        found = re.fullmatch(rf"{number}\.\.{number}(:log)?", text)
        return found and cls(float(found[1]), float(found[2]), bool(found[3]))

    def __str__(self) -> str:
        span = f"{self.low!r}..{self.high!r}"
        return f"{span}:log" if self.log else span

    def at(self, share: float, whole: bool) -> float:
        """The value `share` of the way up, to as many digits as tell it from its neighbours."""
        low, high = self.low, self.high
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        span = value * math.log(high / low) if self.log else high - low
        value = min(max(round(value, 4 - math.floor(math.log10(span))), low), high)
        return round(value) if whole else value


class Plan(Model):
    """The part of a study that is not the scenario."""

    kind: ClassVar[str]

    replicates: Annotated[int, Field(ge=1, le=MAX_RUNS)] = 20
    """Runs of each cell. Replicate k has the same crowd, news and outcome in every cell."""

    def check_metrics(self, scenario: Scenario) -> None:
        """Refuse, before any run, a figure that this scenario cannot have."""
        named = [getattr(self, key, None) for key in ("minimise", "maximise")]
        limited = [Limit.parse(limit).key for limit in getattr(self, "limits", ())]
        listings = scenario.listings
        for metric in filter(None, [*getattr(self, "metric", ()), *named, *limited]):
            family, _, member = metric.partition(".")
            if is_of_one_question(metric) and len(listings) > 1:
                raise InputError(
                    f"{metric} belongs to one question, and this scenario has {len(listings):,} "
                    "markets; use a figure that they share, such as truth_distance"
                )
            if family == "price":
                position(member, listings[0].market.names)
            elif family in BY_GROUP:
                position(member, [group.name for group in scenario.traders], "group")
            if family == "loss_bound" and any(x.maker.needs_a_clock for x in listings):
                raise InputError(
                    "a maker that changes in mid-market has no loss_bound; use worst_case_loss"
                )
            if family in NEED_A_BOOK and not scenario.book:
                raise InputError(f"{metric} needs the scenario to have a [book]")
            if family in NEED_A_RANGE and not any(x.market.range for x in listings):
                raise InputError(f"{metric} needs the market to have a range")
            if family in NEED_A_WORLD and not scenario.world:
                raise InputError(f"{metric} needs the scenario to have a world")
            if family in NEED_AN_OUTCOME and not scenario.resolves:
                raise InputError(f"{metric} needs the scenario to have a world or an outcome")

    def check_size(self, cells: int) -> None:
        if cells > MAX_CELLS or cells * self.replicates > MAX_RUNS:
            raise InputError(
                f"{cells:,} cells × {self.replicates:,} replicates is past the limit of "
                f"{MAX_CELLS:,} cells and {MAX_RUNS:,} runs"
            )


class _Varying(Plan):
    vary: dict[str, Any] = Field(default_factory=dict)
    """Dotted keys of the scenario, each with a list of values or a range such as "10..1000:log"."""

    @field_validator("vary", mode="before")
    @classmethod
    def _read_axes(cls, vary: Any) -> Any:
        if not isinstance(vary, Mapping):
            return vary
        return {key: _axis(key, values) for key, values in flatten(vary, ranges=True).items()}

    def to_dict(self) -> dict[str, Any]:
        vary = {k: str(v) if isinstance(v, Range) else plain(v) for k, v in self.vary.items()}
        return super().to_dict() | {"vary": vary}

    def whole_keys(self, scenario: Scenario) -> set[str]:
        """The ranges over keys that only take whole numbers."""
        first = {
            k: v.at(0, v.low.is_integer()) if isinstance(v, Range) else v[0]
            for k, v in self.vary.items()
        }
        sample = change(scenario, first)
        ranges = (key for key, axis in self.vary.items() if isinstance(axis, Range))
        return {key for key in ranges if type(value_at(sample, key)) is int}

    def settings_at(self, points: Matrix, scenario: Scenario) -> list[Settings]:
        """A cell for each row of `points`, which has a share from 0 to 1 for each key."""
        whole = self.whole_keys(scenario)
        return [
            {
                key: axis.at(share, key in whole)
                if isinstance(axis, Range)
                else axis[min(int(share * len(axis)), len(axis) - 1)]
                for (key, axis), share in zip(self.vary.items(), point, strict=True)
            }
            for point in points.tolist()
        ]


class Sweep(_Varying):
    """Runs a scenario at many settings."""

    kind: ClassVar[str] = "sweep"

    design: Literal["grid", "lhs", "sobol"] = "grid"
    """Every combination, a Latin hypercube, or Sobol points."""
    points: Annotated[int, Field(ge=2, le=MAX_CELLS)] | None = None
    """How many points to sample (64); in a grid, how many values a range gets (5)."""
    sensitivity: bool = False
    """Estimate Sobol indices. It takes points × (keys + 2) cells, with points a power of 2."""
    metric: Names = ()
    """Summary keys for the report to lead with, before the maker's result and accuracy."""
    tapes: bool = False
    """Keep every run's tape too, as the table `trades`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for metric in self.metric:
            check_metric(metric)
        if not self.vary and (self.sensitivity or self.design != "grid"):
            raise ValueError("there is nothing to sample; name some keys to vary")
        if (self.sensitivity or self.design == "sobol") and (self.points or 64).bit_count() != 1:
            raise ValueError(
                f"Sobol points are only even in powers of 2, and {self.points} is none"
            )
        if self.sensitivity and self.design == "lhs":
            raise ValueError("sensitivity samples Sobol points, not a Latin hypercube")
        return self

    def cells(self, scenario: Scenario) -> list[Settings]:
        if self.design == "grid" and not self.sensitivity:
            return self._grid(scenario)
        from scipy.stats import qmc

        keys, points = len(self.vary), self.points or 64
        self.check_size(points * (keys + 2 if self.sensitivity else 1))
        if not self.sensitivity:
            sampler = qmc.Sobol if self.design == "sobol" else qmc.LatinHypercube
            return self.settings_at(sampler(keys, rng=scenario.seed).random(points), scenario)
        # Saltelli's design: samples A and B, then A with each of B's columns in turn.
        first, second = np.hsplit(qmc.Sobol(2 * keys, rng=scenario.seed).random(points), 2)
        crossed = (np.where(np.arange(keys) == key, second, first) for key in range(keys))
        return self.settings_at(np.vstack([first, second, *crossed]), scenario)

    def _grid(self, scenario: Scenario) -> list[Settings]:
        points = self.points or 5
        self.check_size(
            math.prod(points if isinstance(a, Range) else len(a) for a in self.vary.values())
        )
        whole, shares = self.whole_keys(scenario), np.linspace(0, 1, points).tolist()
        axes = [
            dict.fromkeys(axis.at(share, key in whole) for share in shares)
            if isinstance(axis, Range)
            else axis
            for key, axis in self.vary.items()
        ]
        return [dict(zip(self.vary, values, strict=True)) for values in itertools.product(*axes)]


class Compare(Plan):
    """Puts variants of a scenario before the same crowd, news and outcome."""

    kind: ClassVar[str] = "compare"

    replicates: Annotated[int, Field(ge=2, le=MAX_RUNS)] = 200
    """Runs of each variant."""
    variants: dict[str, Settings]
    """By name, the dotted keys that each changes. The first is the baseline."""
    metric: Names = ()
    """Summary keys to compare beside profit, worst-case loss and accuracy."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for metric in self.metric:
            check_metric(metric)
        if len(self.variants) < 2:
            raise ValueError("a comparison needs two or more makers or variants")
        return self

    def cells(self, scenario: Scenario) -> list[Settings]:
        self.check_size(len(self.variants))
        return list(self.variants.values())


class Tune(_Varying):
    """Searches for the best settings within limits. With no `vary`, it shares the budget out."""

    kind: ClassVar[str] = "tune"

    replicates: Annotated[int, Field(ge=5, le=MAX_RUNS)] = 100
    """Runs of each candidate. The winner gets four times as many on fresh seeds.
    Sharing a budget over several markets takes fewer, down to 30."""
    minimise: str | None = None
    """The summary key whose mean to make smallest. Left out, the error in the final prices."""
    maximise: str | None = None
    """Or else the one to make largest."""
    limits: tuple[str, ...] = ()
    """Such as "loss_bound <= 500". A bare key means its mean; or write max(KEY), min(KEY), q95(KEY)."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.minimise and self.maximise:
            raise ValueError("give minimise or maximise, not both")
        if goal := self.minimise or self.maximise:
            check_metric(goal)
        for limit in self.limits:
            Limit.parse(limit)
        return self

    def goal(self, scenario: Scenario) -> str:
        return self.minimise or self.maximise or ("truth_distance" if scenario.world else "brier")

    def score(self, scenario: Scenario) -> str:
        """The goal, or the expected profit, which has the profit's mean without its luck."""
        goal = self.goal(scenario)
        lucky = scenario.world and goal.partition(".")[0] in ("profit", "group_profit")
        return goal.replace("profit", "expected_profit", 1) if lucky else goal


def flatten(table: Mapping[str, Any], ranges: bool = False, prefix: str = "") -> Settings:
    """Dotted keys from the nested tables that TOML makes of them."""
    flat: Settings = {}
    for key, value in table.items():
        if isinstance(value, Mapping) and value and not (ranges and _is_range(value)):
            flat |= flatten(value, ranges, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _is_range(table: Mapping[str, Any]) -> bool:
    return "kind" not in table and all(
        type(table.get(end)) in (int, float) for end in ("low", "high")
    )


def _axis(key: str, values: Any) -> Range | tuple[Any, ...]:
    if key == "replicate":
        raise ValueError("a study counts replicate itself; set replicates instead")
    if isinstance(values, Mapping | Range):
        return Range.model_validate(values)
    if isinstance(values, str) and (span := Range.parse(values)):
        return span
    if isinstance(values, str | Part) or not hasattr(values, "__len__") or not len(values):
        raise ValueError(f'{key} needs a list of values, or a range such as "10..1000"')
    if len(values) > MAX_CELLS:
        raise ValueError(f"{key} has more values than the limit of {MAX_CELLS:,} cells")
    values = tuple(value.tolist() if hasattr(value, "tolist") else value for value in values)
    if len({repr(value) for value in values}) < len(values):
        raise ValueError(f"{key} lists a value twice")
    return values
