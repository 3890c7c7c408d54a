"""What Manifold, Kalshi and Polymarket reply when asked about a market."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...market.parts import InputError

VOID = "void"
Verdict = str | int | float | Mapping[Any, float] | None
"""What happened: an outcome, what the first of two pays, what each pays, `VOID`, or nothing yet."""


@dataclass
class Listing:
    """What a platform says of one market."""

    title: str | None = None
    verdict: Verdict = None
    outcomes: list[str] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)
    """Manifold's, by their ids."""
    exclusive: bool | None = None
    """Whether those sum to one, if it says."""
    liquidity: float | None = None
    short: str | None = None
    """Its name among the markets of one event."""


def listings_in(replies: Any, source: str) -> dict[str, Listing]:
    """Every market that this JSON describes, however deep, by the id that logs know it by."""
    try:
        return {str(key): listing for key, listing in _walk(replies)}
    except (ValueError, TypeError, KeyError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{source} describes a market in an unknown way: {error!r}") from None


def _walk(node: Any) -> Iterator[tuple[Any, Listing]]:
    if isinstance(node, list):
        for item in node:
            yield from _walk(item)
    elif not isinstance(node, dict):
        return
    elif "ticker" in node and "result" in node:
        yield node["ticker"], _kalshi(node)
    elif node.keys() & {"conditionId", "condition_id"} and node.keys() & _POLYMARKET:
        yield node.get("conditionId") or node.get("condition_id"), _polymarket(node)
    elif "id" in node and node.keys() & _MANIFOLD and "probBefore" not in node:
        yield from _manifold(node)
    else:
        yield from _walk(list(node.values()))


_POLYMARKET = {"outcomes", "tokens", "payouts", "extended_review"}
_MANIFOLD = {"outcomeType", "mechanism", "isResolved", "answers", "resolution"}


def _manifold(market: dict[str, Any]) -> Iterator[tuple[Any, Listing]]:
    """The market, and each of its answers as a market of its own."""
    listed, title = market.get("answers") or [], market.get("question")
    answers = {str(answer["id"]): str(answer.get("text", answer["id"])) for answer in listed}
    if len({name.casefold() for name in answers.values()}) < len(answers):
        answers = {key: f"{name} ({key})" for key, name in answers.items()}
    resolution, shares = market.get("resolution"), None
    if resolution in answers:
        shares = {key: float(key == resolution) for key in answers}
    elif resolution == "CHOOSE_MULTIPLE" and market.get("resolutions"):
        shares = {key: float(market["resolutions"].get(key, 0)) / 100 for key in answers}
    elif resolution == "CHOOSE_MULTIPLE":
        shares = {str(answer["id"]): _share(answer) or 0.0 for answer in listed}
    exclusive = market.get("shouldAnswersSumToOne", True if shares else None)
    listing = Listing(title, _manifold_verdict(market), answers=answers, exclusive=exclusive)
    if shares:
        listing.verdict = {answers[key]: share for key, share in shares.items()}
    if not answers and float(market.get("totalLiquidity") or 0) > 0:
        listing.liquidity = float(market["totalLiquidity"])
    yield market["id"], listing
    for answer, (key, name) in zip(listed, answers.items(), strict=True):
        verdict = shares[key] if shares else _manifold_verdict(answer)
        verdict = VOID if resolution == "CANCEL" else verdict
        yield f"{market['id']}/{key}", Listing(f"{title}: {name}" if title else name, verdict)


def _manifold_verdict(market: dict[str, Any]) -> Verdict:
    resolution = market.get("resolution")
    return _share(market) if resolution == "MKT" else resolution and str(resolution)


def _share(market: dict[str, Any]) -> float | None:
    """Left out, a market resolves to its probability."""
    found = (market.get(key) for key in ("resolutionProbability", "probability", "prob"))
    return next((float(share) for share in found if share is not None), None)


def _kalshi(market: dict[str, Any]) -> Listing:
    verdict: Verdict = str(market["result"] or "")
    if verdict == "scalar" and market.get("settlement_value_dollars") is not None:
        verdict = float(market["settlement_value_dollars"])
    elif verdict == "scalar" and market.get("settlement_value") is not None:
        verdict = float(market["settlement_value"]) / 100
    title, short = market.get("title"), market.get("yes_sub_title")
    if title and short and short not in title:
        title = f"{title}: {short}"
    return Listing(title, verdict, short=short)


def _polymarket(market: dict[str, Any]) -> Listing:
    """From the Gamma API, the order book's API, or the data API's resolutions."""
    tokens = market.get("tokens") or []
    outcomes = _decoded(market.get("outcomes")) or [token["outcome"] for token in tokens]
    paid = [float(payout) for payout in _decoded(market.get("payouts"))]
    if market.get("is_50_50_outcome") and market.get("closed"):
        paid = [1.0, 1.0]
    elif tokens:
        paid = [float(bool(token.get("winner"))) for token in tokens]
    elif not paid and market.get("closed"):
        # Until it is resolved, these are only the last prices.
        prices = [float(price) for price in _decoded(market.get("outcomePrices"))]
        resolved = market.get("umaResolutionStatus") == "resolved"
        paid = prices if resolved or max(prices, default=0) > 1 - 1e-5 else []
        paid = [round(payout, 4) for payout in paid]
    listing = Listing(market.get("question"), short=market.get("groupItemTitle"))
    listing.outcomes = [*map(str, outcomes)]
    if sum(paid):
        keys = listing.outcomes or range(len(paid))
        listing.verdict = {key: payout / sum(paid) for key, payout in zip(keys, paid, strict=True)}
    return listing


def _decoded(items: Any) -> list[Any]:
    """The Gamma API writes its lists as text."""
    return list(json.loads(items) if isinstance(items, str) else items or ())
