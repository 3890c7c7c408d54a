"""Changing a scenario by dotted key, as `--set` and studies do."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from ..market.makers.fees import Fee
from ..market.makers.maker import Maker
from ..market.parts import InputError, Model, Part, suggest

Described = TypeVar("Described", bound=Model)


def change(model: Described, settings: Mapping[str, Any]) -> Described:
    """A copy of `model` with these keys changed, such as `{"traders.crowd.count": 50}`.

    A list is indexed by position or by name. Changing a `kind` keeps the settings that the new
    kind shares with the old.

    >>> from oddsmith.scenarios import load
    >>> maker = change(load("election"), {"maker.liquidity": 50, "maker.kind": "quadratic"}).maker
    >>> maker.kind, maker.liquidity
    ('quadratic', 50.0)
    """
    data: Any = model
    if hasattr(data, "giving_way_to"):
        settings = {**settings, **data.giving_way_to(settings)}
    # Kinds first, so that the order in which settings are given does not matter.
    for key in sorted(settings, key=lambda key: (key.count("."), key.split(".")[-1] != "kind")):
        try:
            data = _set(data, key.split("."), settings[key])
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
    cls: Any = data.cls if isinstance(data, _Table) else type(model)  # Its kind may have changed.
    return cls.from_dict(data)


def value_at(node: Any, key: str) -> Any:
    """What a dotted key holds."""
    for step in key.split("."):
        if isinstance(node, list | tuple):
            node = node[_index(node, step)]
        else:
            node = node.get(step) if isinstance(node, Mapping) else getattr(node, step, None)
    return node


def _set(node: Any, path: list[str], value: Any) -> Any:
    if not path:
        if isinstance(node, Part) and isinstance(value, str):
            return _set(node, ["kind"], value)
        return value
    step, rest = path[0], path[1:]
    if isinstance(node, list | tuple):
        items, index = list(node), _index(node, step)
        items[index] = _set(items[index], rest, value)
        return items
    if isinstance(node, Model):
        node = _Table(node)
    elif isinstance(node, _Table):
        pass
    elif node is None or isinstance(node, Mapping):
        node = dict(node or {})
    else:
        raise InputError(f"there is no {step!r} inside the value {node!r}")
    if step == "kind" and isinstance(node, _Table) and not rest:
        return node.as_kind(value)
    held = node.get(step)
    if step == "fee" and type(held) in (int, float):
        of_maker = isinstance(node, _Table) and issubclass(node.cls, Maker)
        if rest or (of_maker and isinstance(value, str) and value in Fee.kinds):
            # A number is short for a fee with that rate. With no fee, a kind keeps its default.
            held = Fee.from_dict({"rate": held} if held else {})
    node[step] = _set(held, rest, value)
    return node


class _Table(dict[str, Any]):
    """A model opened up for editing: what was set on it, with its defaults behind."""

    def __init__(self, model: Model) -> None:
        super().__init__({key: getattr(model, key) for key in model.model_fields_set})
        self.cls = type(model)
        if isinstance(model, Part):
            self["kind"] = model.kind

    def get(self, key: str, default: Any = None) -> Any:
        field = self.cls.__pydantic_fields__.get(key)
        if key in self or not field or field.is_required():
            return super().get(key)
        return field.get_default(call_default_factory=True)

    def as_kind(self, kind: Any) -> "_Table":
        if issubclass(self.cls, Part) and isinstance(kind, str) and kind in self.cls.kinds:
            self.cls = self.cls.kinds[kind]
            for key in self.keys() - self.cls.__pydantic_fields__.keys():
                del self[key]
        self["kind"] = kind
        return self


def _index(items: Sequence[Any], step: str) -> int:
    names = [
        item.get("name") if isinstance(item, dict) else getattr(item, "name", None)
        for item in items
    ]
    if step in names:
        return names.index(step)
    if step.isdecimal() and int(step) < len(items):
        return int(step)
    choices = [name or str(k) for k, name in enumerate(names)]
    raise InputError(f"there is no entry {step!r}; {suggest(step, choices)}")


def parse_value(text: str) -> Any:
    """A TOML value, or else a bare word."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except RecursionError:
        raise InputError(f"{text[:60]!r} is nested too deeply") from None
    except ValueError as error:
        if text.lstrip().startswith(("[", "{", '"')):
            raise InputError(f"{text[:60]!r} is not a TOML value: {error}") from None
        return text.strip()


def parse_values(text: str) -> list[Any]:
    """Values with commas between them, which may be lists or tables themselves."""
    values, start, depth = [], 0, 0
    for mark in re.finditer(r""""[^"]*"|'[^']*'|[][{},]""", text):
        if mark[0] in "[{":
            depth += 1
        elif mark[0] in "]}":
            depth -= 1
        if mark[0] == "," and not depth:
            values.append(text[start : mark.start()])
            start = mark.end()
    return [parse_value(value) for value in (*values, text[start:]) if value.strip()]


def split_setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (equals and key.strip()):
        raise InputError(f"expected KEY=VALUE, not {text!r}")
    return key.strip(), value


def parse_settings(texts: Sequence[str]) -> dict[str, Any]:
    return {key: parse_value(value) for key, value in map(split_setting, texts)}
