"""The crowds that fit, as a scenario file that a person can read."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomli_w

from ...market import Maker
from ...market.parts import plain
from ..studies.plans import flatten

ABOUT = {
    "holders": "keep one view, and bet on it as far as their cash makes wise",
    "bold": "keep one view, and go all in on it",
    "watchers": "take a new view at each visit",
    "noise": "buy a number of shares at random",
    "punters": "stake a sum of cash at random",
    "chasers": "buy what has been rising",
    "faders": "buy what has been falling",
}


def groups_of(crowds: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The groups that any crowd has, and how large they are."""
    counts = {name: [] for name in ABOUT}
    for group in (group for crowd in crowds for group in crowd["traders"]):
        counts[group["name"]].append(group["count"])
    return {
        name: {"about": ABOUT[name], "mean": sum(n) / len(n), "least": min(n), "most": max(n)}
        for name, n in counts.items()
        if any(n)
    }


def scenario_text(crowds: Sequence[dict[str, Any]], markets: int, time_unit: str) -> str:
    """The first crowd in full, and then the keys in which the crowds differ."""
    first, groups = crowds[0], groups_of(crowds)
    lines = [
        f"# One market, with a crowd fitted to {markets:,} of a log's. Change any key with --set.",
        "# In this file, the table [crowds] at the end overrides the keys that it lists.",
        'description = "How does the fitted crowd trade?"',
        f"seed = {first['seed']}",
        f"horizon = {first['horizon']}  # in {time_unit}",
        f"carry = {_inline(first['carry'])}  # so that rounds = 30 is 30 separate markets",
        *_table("[market]", first["market"]),
        *_table("[maker]  # the log's own", _maker_table(first["maker"])),
        *_table("[world]  # the true chances differ by market, and move", first["world"]),
    ]
    for group in first["traders"]:
        if group["name"] in groups:
            lines += _table(f"[[traders]]  # they {ABOUT[group['name']]}", group)
    settings = [
        flatten({"world": crowd["world"]})
        | flatten({"traders": {g["name"]: g for g in crowd["traders"] if g["name"] in groups}})
        for crowd in crowds
    ]
    columns = {_inline(key): [own[key] for own in settings] for key in settings[0]}
    lines += _table(
        f"[crowds]  # {len(crowds)} crowds explain the log, a column each. Replicates take them in turn.",
        {key: values for key, values in columns.items() if values.count(values[0]) < len(values)},
    )
    return "\n".join(lines) + "\n"


def _maker_table(maker: Maker) -> dict[str, Any]:
    given = {"kind", "fee", maker.sized_by, *maker.model_fields_set}
    return {key: value for key, value in maker.to_dict().items() if key in given}


def _table(heading: str, keys: Mapping[str, Any]) -> list[str]:
    return ["", heading, *(f"{key} = {_inline(plain(value))}" for key, value in keys.items())]


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        keys = (key if key.isidentifier() and key.isascii() else _inline(key) for key in value)
        pairs = (f"{key} = {_inline(item)}" for key, item in zip(keys, value.values(), strict=True))
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").rstrip("\n")
