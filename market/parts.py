"""Frozen, validated descriptions. One class is a part's Python API, TOML table and reference."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from pathlib import PurePath
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from .native import Method
from .native.compiling import is_ours

MAX_OUTCOMES = 100_000


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The rest of a message about a word that is not one of `choices`."""
    choices = list(choices)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"did you mean {close[0]!r}?"
    if len(choices) > 30:
        choices = [*choices[:30], "..."]
    return "choose from " + (", ".join(choices) or "nothing")


def position(choice: Any, names: Sequence[str], what: str = "outcome") -> int:
    """Where an outcome, given by name or by position from 0, stands among `names`."""
    if isinstance(choice, str):
        if choice not in names:
            raise InputError(f"unknown {what} {choice!r}; {suggest(choice, names)}")
        return names.index(choice)
    if not isinstance(choice, int | np.integer) or not 0 <= choice < len(names):
        raise InputError(f"{what} {choice} does not exist; positions go from 0 to {len(names) - 1}")
    return int(choice)


def _sums_to_one(shares: tuple[float, ...]) -> tuple[float, ...]:
    # Thirds typed as 0.333 are meant well; 0.6 and 0.6 is a mistake.
    if shares and abs(sum(shares) - 1) > 2e-3:
        raise ValueError(f"probabilities must add up to 1, not {sum(shares):.6g}")
    return shares


Positive = Annotated[float, Field(ge=1e-9, le=1e15)]
NonNegative = Annotated[float, Field(ge=0, le=1e15)]
Share = Annotated[float, Field(ge=0, le=1)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]
PER_OUTCOME = "A scenario checks that this has an entry for each outcome."
Probabilities = Annotated[tuple[Share, ...], AfterValidator(_sums_to_one), PER_OUTCOME]


class Model(BaseModel):
    """A frozen table of settings that refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        arbitrary_types_allowed=True,
        ignored_types=(Method,),
    )

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, data: Any, validate: Callable[[Any], Self]) -> Self:
        return cls._from_data(data, validate)

    @classmethod
    def _from_data(cls, data: Any, validate: Callable[[Any], Any]) -> Self:
        if not isinstance(data, Mapping):
            return validate(data)
        fields, table = cls.__pydantic_fields__, {}
        for key, value in data.items():
            if key not in fields:
                raise ValueError(f"unknown key {key!r}; {suggest(str(key), fields)}")
            if isinstance(value, bool) and fields[key].annotation in (int, float):
                raise ValueError(f"{key} must be a number, not {str(value).lower()}")
            if value is None and fields[key].default is None:
                continue
            table[key] = value.tolist() if isinstance(value, np.ndarray) else value
        return validate(table)

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        """Validate plain data, as TOML gives it. Raises `InputError`, naming each bad key."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InputError(explain(error)) from None
        except RecursionError:
            raise InputError("the tables are nested too deeply") from None

    def to_dict(self) -> dict[str, Any]:
        """Every setting as plain data, defaults included."""
        values = {key: getattr(self, key) for key in self.__pydantic_fields__}
        return {key: plain(value) for key, value in values.items() if value is not None}


class Part(Model):
    """One choice from a family, such as the makers. Its `kind` is its class name in kebab case.

    Defining a subclass is all it takes to make `kind = "..."` work in a scenario.
    """

    kind: ClassVar[str] = ""
    default_kind: ClassVar[str] = ""
    family: ClassVar[str]
    kinds: ClassVar[dict[str, type[Self]]]

    def __init_subclass__(cls, family: str = "", abstract: bool = False, kind: str = "") -> None:
        super().__init_subclass__()
        if family:
            cls.family, cls.kinds = family, {}
        if family or abstract or cls.__name__.startswith("_"):
            cls.kind = ""
            return
        cls.kind = kind or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()
        if cls.kind in cls.kinds and cls.kinds[cls.kind].is_built_in():
            raise InputError(
                f"{cls.kind!r} is a built-in {cls.family}; give your class another name"
            )
        cls.kinds[cls.kind] = cls

    @classmethod
    def is_built_in(cls) -> bool:
        return is_ours(cls)

    @classmethod
    def _from_data(cls, data: Any, validate: Callable[[Any], Any]) -> Self:
        if isinstance(data, str):
            data = {"kind": data}
        if not isinstance(data, Mapping):
            return validate(data)
        table = dict(data)
        kind = table.pop("kind", cls.kind or cls.default_kind)
        if isinstance(kind, str) and kind.lower() in cls.kinds:
            kind = kind.lower()
        if kind == cls.kind and "kinds" not in vars(cls):
            return super()._from_data(table, validate)
        choices = {name: part for name, part in cls.kinds.items() if issubclass(part, cls)}
        if not kind:
            raise ValueError(f"needs a kind; {suggest('', choices)}")
        if not isinstance(kind, str) or kind not in choices:
            raise ValueError(
                f"unknown {cls.family} {kind!r}; {suggest(str(kind), choices)} "
                "(load your own with --plugin)"
            )
        return choices[kind].model_validate(table)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind} | super().to_dict()


def plain(value: Any) -> Any:
    """`value` as dicts, lists, text and numbers. A function becomes its name."""
    if isinstance(value, Model):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, PurePath | date):
        return str(value)
    return getattr(value, "__name__", repr(value)) if callable(value) else value


def explain(error: ValidationError) -> str:
    """A line per bad key, such as `maker.liquidity: should be greater than 0, not -5`."""
    problems: dict[str, list[str]] = {}
    for problem in error.errors(include_url=False):
        # pydantic adds a step for each branch of a union, named after the branch's type.
        steps = [str(step) for step in problem["loc"]]
        keys = [s for s in steps if re.fullmatch(r"\w+", s) and s not in ("int", "float", "str")]
        text = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if problem["type"] == "missing":
            text = "is required"
        elif problem["type"] != "value_error":
            text += f", not {str(problem['input'])[:60]!r}"
        problems.setdefault(".".join(keys), []).append(text)
    lines = []
    for key, texts in problems.items():
        causes = "; or ".join(dict.fromkeys(texts))
        lines.append(f"{key}: {causes}" if key else causes)
    return "\n".join(lines[:8])
