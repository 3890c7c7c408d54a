"""The table `[crowds]`: several crowds in one scenario, which its replicates take in turn."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

MAX_CROWDS = 1000
Crowds = dict[str, tuple[Any, ...]]
"""For each dotted key, its value in each crowd."""


def check_crowds(crowds: Crowds) -> Crowds:
    for key in crowds:
        if key.partition(".")[0] not in ("traders", "world"):
            raise ValueError(f"only keys of traders and world can differ by crowd, unlike {key!r}")
    counts = sorted({len(values) for values in crowds.values()})
    if len(counts) > 1:
        raise ValueError(
            f"each key needs a value for every crowd; one has {counts[0]}, another {counts[-1]}"
        )
    if counts and not 1 <= counts[0] <= MAX_CROWDS:
        raise ValueError(f"each key needs 1 to {MAX_CROWDS:,} values, not {counts[0]:,}")
    return crowds


def settings_of(crowds: Crowds) -> list[dict[str, Any]]:
    """Each crowd's own settings."""
    return [dict(zip(crowds, own, strict=True)) for own in zip(*crowds.values(), strict=True)]


def left_open(crowds: Mapping[str, Any], settled: Iterable[str], groups: Sequence[str]) -> Crowds:
    """The keys that still differ by crowd, once the user has set the keys in `settled`."""
    paths = [_path(key, groups) for key in settled]
    # A new kind or name settles the whole part, whose other keys may be gone.
    paths = [path[:-1] if path[-1] in ("kind", "name") else path for path in paths]
    return {
        key: values
        for key, values in crowds.items()
        if not any(_overlap(_path(key, groups), path) for path in paths)
    }


def _path(key: str, groups: Sequence[str]) -> list[str]:
    """A group goes by its name or by its position."""
    steps = key.split(".")
    if steps[0] == "traders" and len(steps) > 1 and steps[1] in groups:
        steps[1] = str(groups.index(steps[1]))
    return steps


def _overlap(first: list[str], second: list[str]) -> bool:
    return all(a == b for a, b in zip(first, second, strict=False))
