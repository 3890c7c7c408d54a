"""Every kind of part and every key, read from the classes that define them."""

import ast
import inspect
import itertools
import json
import textwrap
from functools import cache
from typing import NamedTuple

from ..agents import Belief, Flow, Network, Schedule, Strategy, Truth
from ..agents.traders.distributions import Distribution
from ..market import Fee, Learner, Maker, Predictor
from ..market.parts import Model, Part, plain

FAMILIES: dict[str, type[Part]] = {
    "makers": Maker,
    "fees": Fee,
    "learners": Learner,
    "predictors": Predictor,
    "beliefs": Belief,
    "schedules": Schedule,
    "strategies": Strategy,
    "truths": Truth,
    "networks": Network,
    "flows": Flow,
    "distributions": Distribution,
}


class Key(NamedTuple):
    name: str
    default: str
    meaning: str


def headline(cls: type) -> str:
    """The first paragraph of a class's own docstring.

    >>> headline(Maker)
    'An automated market maker: a learner, a curve and a fee.'
    """
    return " ".join(inspect.cleandoc(cls.__doc__ or "").split("\n\n")[0].split())


def keys(cls: type[Model]) -> list[Key]:
    """Each key that `cls` takes, with its default as a scenario file would spell it.

    >>> [(key.name, key.default) for key in keys(Maker)[:1]]
    [('liquidity', '100.0')]
    """
    meanings = {k: v for base in reversed(cls.__mro__) for k, v in _attribute_docs(base).items()}
    rows = []
    for name, field in cls.model_fields.items():
        default = (
            None if field.is_required() else plain(field.get_default(call_default_factory=True))
        )
        if isinstance(default, dict):
            default = default.get("kind")
        text = (
            "required"
            if field.is_required()
            else ""
            if default in (None, [], "")
            else json.dumps(default)
        )
        rows.append(Key(name, text, meanings.get(name, "")))
    return rows


@cache
def _attribute_docs(cls: type) -> dict[str, str]:
    """The string under each annotated name. pydantic can read these too, but at every import."""
    if not issubclass(cls, Model):
        return {}
    try:
        body = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0].body  # pyright: ignore
    except (OSError, TypeError):
        return {}
    return {
        ast.unparse(field.target): " ".join(str(doc.value.value).split())
        for field, doc in itertools.pairwise(body)
        if isinstance(field, ast.AnnAssign)
        and isinstance(doc, ast.Expr)
        and isinstance(doc.value, ast.Constant)
    }
