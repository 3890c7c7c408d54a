"""Any number in a group of traders may be a distribution, drawn once for each trader."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, GetCoreSchemaHandler, model_validator
from pydantic_core import core_schema

from ...market.native import Floats
from ...market.parts import NonNegative, Part, Positive
from ..randomness import Stream


class Distribution(Part, family="distribution"):
    """Spreads a number over the traders of a group. Draws are clipped to the key's range."""

    def draw(self, random: Stream, count: int) -> Floats:
        raise NotImplementedError

    def landmarks(self) -> tuple[float, ...]:
        """Values that must lie within the key's range, or the clipping would hide a mistake."""
        return ()


class Uniform(Distribution):
    """Even between two values."""

    low: float
    """The smallest value."""
    high: float
    """The largest value."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low ({self.low:g}) is above high ({self.high:g})")
        return self

    def draw(self, random: Stream, count: int) -> Floats:
        return self.low + (self.high - self.low) * _sample(random, count)

    def landmarks(self) -> tuple[float, ...]:
        return self.low, self.high


class Normal(Distribution):
    """A bell curve."""

    mean: float
    """The centre."""
    sd: NonNegative
    """The standard deviation."""

    def draw(self, random: Stream, count: int) -> Floats:
        return self.mean + self.sd * _sample(random, count, normal=True)

    def landmarks(self) -> tuple[float, ...]:
        return (self.mean,)


class Lognormal(Distribution):
    """Positive and skewed, like wealth."""

    median: Positive
    """Half of the draws are below this."""
    sigma: Annotated[float, Field(ge=0, le=20)] = 1.0
    """The standard deviation of the logarithm."""

    def draw(self, random: Stream, count: int) -> Floats:
        return self.median * np.exp(self.sigma * _sample(random, count, normal=True))

    def landmarks(self) -> tuple[float, ...]:
        return (self.median,)


class Pareto(Distribution):
    """A heavy tail: a few traders hold most of the total."""

    minimum: Positive
    """The smallest value."""
    shape: Annotated[float, Field(ge=0.1)] = 1.5
    """The tail index. Smaller is more unequal."""

    def draw(self, random: Stream, count: int) -> Floats:
        return self.minimum * _sample(random, count) ** (-1 / self.shape)

    def landmarks(self) -> tuple[float, ...]:
        return (self.minimum,)


class Choice(Distribution):
    """One of a list of values, each as likely as the others."""

    values: Annotated[tuple[float, ...], Field(min_length=1)]
    """The values. Repeat one to make it likelier."""

    def draw(self, random: Stream, count: int) -> Floats:
        return np.array(self.values)[(_sample(random, count) * len(self.values)).astype(int)]

    def landmarks(self) -> tuple[float, ...]:
        return self.values


def _sample(random: Stream, count: int, normal: bool = False) -> Floats:
    draws = np.empty(count)
    random.sample(normal, draws)
    return draws


@dataclass(frozen=True)
class Varying:
    """Marks a key that takes a number from `low` to `high`, or a distribution."""

    low: float
    high: float = 1e15

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return core_schema.no_info_plain_validator_function(self.check)

    def check(self, value: Any) -> Any:
        if isinstance(value, Mapping | Distribution):
            value = Distribution.model_validate(value)
        elif isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise ValueError(f"should be a number or a distribution, not {value!r}")
        else:
            value = float(value)
        for mark in value.landmarks() if isinstance(value, Distribution) else [value]:
            if not self.low <= mark <= self.high:
                raise ValueError(f"should be from {self.low:g} to {self.high:g}, not {mark:g}")
        return value

    def draw(self, distribution: Distribution, random: Stream, count: int) -> Floats:
        return np.clip(distribution.draw(random, count), self.low, self.high)


Number = Annotated[Any, Varying(-1e15)]
Amount = Annotated[Any, Varying(0)]
Scale = Annotated[Any, Varying(1e-9)]
Fraction = Annotated[Any, Varying(0, 1)]
