"""What a range changes in a scenario: how it names an outcome, and its usual truth and beliefs."""

from typing import Any

from ..agents import Belief, Bell, Traders, World
from ..agents.traders.biases import Layered
from ..market import InputError
from ..market.buckets import Buckets
from ..market.parts import Model


def check_position(outcome: int, buckets: Buckets) -> None:
    """Point someone who gives the number itself as the outcome to its bucket.

    >>> check_position(1, Buckets([0, 100], 2))
    """
    names, edges = buckets.names, buckets.edges
    if not (0 <= outcome < len(names) or buckets.first_day) and edges[0] <= outcome <= edges[-1]:
        name = names[edges[1:-1].searchsorted(outcome, "right")]
        raise InputError(
            f"an outcome is a bucket's name or position; {outcome:,} is in the bucket “{name}”"
        )


def smooth_world(world: World) -> World:
    """The world with a `bell` truth, unless it names one.

    >>> smooth_world(World()).truth.kind
    'bell'
    """
    if "truth" in world.model_fields_set:
        return world
    return world.model_copy(update={"truth": Bell()})


def smooth_group(group: Traders) -> Traders:
    """The group with a `reading` belief, unless it names one. A flow or a process needs none.

    >>> smooth_group(Traders(belief="biased")).belief.base.kind
    'reading'
    """
    if "belief" in group.model_fields_set:
        return group.model_copy(update={"belief": _smooth_base(group.belief)})
    if group.flow or group.process:
        return group
    return group.model_copy(update={"belief": Belief.from_dict("reading")})


def without_defaults(model: Model, key: str) -> dict[str, Any]:
    """Its settings, less `key` if that was left out, and less any belief's base that was.

    >>> "base" in without_defaults(Traders(belief="biased"), "belief")["belief"]
    False
    """
    data = model.to_dict()
    if key not in model.model_fields_set:
        data.pop(key, None)
    elif isinstance(part := getattr(model, key), Layered):
        data[key] = without_defaults(part, "base")
    return data


def _smooth_base(belief: Belief) -> Belief:
    if not isinstance(belief, Layered):
        return belief
    base = (
        _smooth_base(belief.base)
        if "base" in belief.model_fields_set
        else Belief.from_dict("reading")
    )
    return belief.model_copy(update={"base": base})
