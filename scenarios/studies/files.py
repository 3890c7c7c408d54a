"""Study files: TOML that names a scenario, and holds the keys of a sweep, comparison or tuning."""

from typing import Any

from ...market import InputError
from ..files import find, read_toml
from .plans import Settings, flatten


def read_study(source: str) -> tuple[str, Settings, dict[str, Any]]:
    """The scenario's source, the changes to it under `set`, and the plan. A scenario has no plan."""
    path = find(source)
    plan = read_toml(path)
    if "scenario" not in plan:
        return source, {}, {}
    name, changes, variants = plan.pop("scenario"), plan.pop("set", {}), plan.get("variants", {})
    tables = [
        changes,
        plan.get("vary", {}),
        *(variants.values() if isinstance(variants, dict) else [None]),
    ]
    if not (isinstance(name, str) and all(isinstance(table, dict) for table in tables)):
        raise InputError(
            f"{source}: scenario must be a name; set, vary and each variant must be tables"
        )
    if not isinstance(plan.get("makers", []), list):
        raise InputError(f"{source}: makers must be a list")
    if variants:
        plan["variants"] = {variant: flatten(table) for variant, table in variants.items()}
    beside = path.parent / name
    return str(beside) if beside.exists() else name, flatten(changes), plan
