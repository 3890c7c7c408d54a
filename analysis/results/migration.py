"""What results in an earlier format need, to mean what they meant when they were saved."""

import json
from typing import Any


def keep_old_fees(data: Any) -> Any:
    """Settings from format 1, where a maker's numeric fee was what is now `pure-purchase`.

    >>> keep_old_fees({"maker.fee": 0.02})
    {'maker.fee': {'kind': 'pure-purchase', 'rate': 0.02}}
    """
    if not isinstance(data, dict):
        return data
    data = dict(data)
    if "maker.fee" in data:
        data["maker.fee"] = _old_fee(data["maker.fee"])
    if "maker" in data:
        data["maker"] = _old_maker(data["maker"])
    if isinstance(data.get("makers"), list):
        data["makers"] = [_old_maker(maker) for maker in data["makers"]]
    if "scenario" in data:
        data["scenario"] = keep_old_fees(data["scenario"])
    return data


def from_format_1(info: dict[str, Any]) -> dict[str, Any]:
    """The manifest's `info`. Tables stay as they were stored, so it marks how to read their fees."""
    return keep_old_fees(info) | {"old_fees": True}


def cell_settings(info: dict[str, Any], stored: str) -> dict[str, Any]:
    """The settings of a study's cell, from the JSON in its table."""
    settings = json.loads(stored)
    return keep_old_fees(settings) if info.get("old_fees") else settings


def _old_maker(maker: Any) -> Any:
    has_fee = isinstance(maker, dict) and "fee" in maker
    return maker | {"fee": _old_fee(maker["fee"])} if has_fee else maker


def _old_fee(fee: Any) -> Any:
    return {"kind": "pure-purchase", "rate": fee} if fee and type(fee) in (int, float) else fee
