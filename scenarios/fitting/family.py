"""The crowds that a fit chooses among.

Three groups answer a change of depth in three ways. `noise` buys the same shares at any depth.
`holders` keep one view and trade until they hold what it is worth to them, and `watchers` take a new
view at each visit. Both are Kelly bettors, who trade in proportion to their cash while that is
small beside the depth, and in proportion to the depth once it is large.
"""

import math
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from ...analysis.figures.likeness import LEAST_PRICE, matrix_of
from ...market.native import Floats
from ..scenario import Scenario
from .evidence import Evidence
from .habits import RUSH, STAY_SIGMA, habits_of

INVESTORS = ("holders", "watchers")
GROUPS = (*INVESTORS, "noise")
KNOBS = (
    *("traders", "visits", "activity_sigma", "cash_sigma", "size", "size_sigma"),
    *("reach", "spread", "drift", "confidence"),
    *(f"{group} {key}" for group in INVESTORS for key in ("count", "visits")),
    *(f"{group} {key}" for group in INVESTORS for key in ("cash", "error", "fraction")),
)
"""A crowd is a number for each. Before the fit each is standard normal, around what was read off."""
STEPS = 20


class Family:
    def __init__(self, evidence: Evidence, seed: int) -> None:
        self.evidence, self.seed, self.habits = evidence, seed, habits_of(evidence)
        self._trades, self._has_ids = evidence.mean("trades"), "traders" in evidence.markets
        self._size = evidence.mean("shares") / self._trades
        self._depth = self._size / (4 * evidence.mean("move"))
        self._lean, self._spread = _final_log_odds(evidence)

    def scenario(self, knobs: Floats, **changes: Any) -> Scenario:
        return Scenario.from_dict(self.tables(knobs) | changes)

    def tables(self, knobs: Floats) -> dict[str, Any]:
        """One market with this crowd, as TOML would give it."""
        at, evidence = dict(zip(KNOBS, knobs.tolist(), strict=True)), self.evidence
        market: dict[str, Any] = {"outcomes": evidence.outcomes}
        if np.ptp(evidence.prior) > 0.01:
            market["prior"] = _chances(evidence.prior)
        confidence = math.exp(0.5 * at["confidence"]) if evidence.mean("brier") >= 0 else 1.0
        return {
            "seed": self.seed,
            "horizon": self.habits.horizon,
            "carry": {"wealth": False, "beliefs": False},
            "market": market,
            "maker": evidence.maker,
            "world": {"truth": self._truth(at, confidence)},
            "traders": self._groups(at, confidence),
        }

    def _truth(self, at: dict[str, float], confidence: float) -> dict[str, Any]:
        """Prices show what traders believe, which is the truth's log-odds times their confidence."""
        reach = math.exp(0.15 + 0.45 * at["reach"]) / confidence
        spread = reach * self._spread * math.exp(0.45 * at["spread"])
        drifting = expit(-1 + 1.8 * at["drift"])  # The share of the variance that comes later.
        truth: dict[str, Any] = {"kind": "wandering"}
        if self._lean.any():
            truth["start"] = _chances(softmax(np.log(self.evidence.prior) + reach * self._lean))
        return truth | {
            "spread": _short(spread * (1 - drifting) ** 0.5),
            "volatility": _short(spread * (drifting / self.habits.horizon) ** 0.5),
            "steps": STEPS,
        }

    def _groups(self, at: dict[str, float], confidence: float) -> list[dict[str, Any]]:
        doubt = 0.25 if self._has_ids else 0.7
        traders = self.habits.traders * math.exp(doubt * at["traders"])
        counts = traders * softmax([1.1 * at[f"{g} count"] for g in INVESTORS] + [0])
        counts = counts.round().clip(1)
        visits = counts * np.exp([0.9 * at[f"{g} visits"] for g in INVESTORS] + [0])
        visits *= self._trades * math.exp(0.15 * at["visits"]) / visits.sum()
        parts = [*(self._investors(name, at, confidence) for name in INVESTORS), self._noise(at)]
        return [
            {"name": name, "count": int(count)} | own | {"schedule": self._schedule(n / count, at)}
            for name, count, n, own in zip(GROUPS, counts, visits, parts, strict=True)
        ]

    def _investors(self, name: str, at: dict[str, float], confidence: float) -> dict[str, Any]:
        cash = 2 * math.sqrt(self._size * self._depth) * math.exp(1.5 * at[f"{name} cash"])
        error = 0.45 * math.exp(0.8 * at[f"{name} error"]) / confidence
        signal = {"kind": "noisy-signal", "noise": _short(error), "fresh": name == "watchers"}
        belief = {"kind": "biased", "confidence": _short(confidence), "base": signal}
        return {
            "cash": _lognormal(cash, 2 * expit(-1 + 1.1 * at["cash_sigma"])),
            "belief": belief if self.evidence.mean("brier") >= 0 else signal,
            "strategy": {
                "kind": "kelly",
                "fraction": _short(expit(0.7 + 1.8 * at[f"{name} fraction"])),
            },
        }

    def _noise(self, at: dict[str, float]) -> dict[str, Any]:
        size = self._size * math.exp(0.8 * at["size"])
        sizes = _lognormal(size, 2 * expit(-1.5 + 1.2 * at["size_sigma"]))
        return {
            "cash": _short(10 * self._size * self._trades, 1),  # So that it does not bind.
            "strategy": {"kind": "noise", "size": sizes},
        }

    def _schedule(self, visits: float, at: dict[str, float]) -> dict[str, Any]:
        habits, doubt = self.habits, 0.2 if self._has_ids else 0.4
        sigma = min(
            float(np.logaddexp(0, 8 * (habits.inequality + doubt * at["activity_sigma"]))) / 8, 2
        )
        rate = _lognormal(visits / habits.horizon / habits.presence, sigma)
        schedule: dict[str, Any] = {"kind": "poisson", "rate": rate}
        if habits.surge:
            schedule |= {"kind": "rush", "surge": _short(habits.surge, 2)}
            schedule["window"] = _short(RUSH * habits.horizon)
        if habits.stay:
            median = _short(habits.stay * habits.horizon, 2)
            schedule["leave"] = {"kind": "lognormal", "median": median, "sigma": STAY_SIGMA}
        return schedule


def _final_log_odds(evidence: Evidence) -> tuple[Floats, float]:
    """How far markets end from the opening: the mean, where that is no accident, and the spread."""
    finals = matrix_of(evidence.tape.filter(pl.col("market").is_last_distinct())["prices"])
    moves = np.log(finals.clip(LEAST_PRICE) / evidence.prior)
    moves -= moves.mean(axis=1, keepdims=True)
    mean, (markets, outcomes) = moves.mean(axis=0), moves.shape
    is_real = markets >= 5 and markets * (mean**2).sum() > 4 * moves.var(axis=0, ddof=1).sum()
    lean = mean * is_real
    return lean, max(math.sqrt(2 * ((moves - lean) ** 2).sum() / markets / (outcomes - 1)), 0.1)


def _lognormal(mean: float, sigma: float) -> dict[str, Any]:
    median = max(mean * math.exp(-(sigma**2) / 2), 1e-9)
    return {"kind": "lognormal", "median": _short(median), "sigma": round(float(sigma), 2)}


def _short(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def _chances(chances: Floats) -> list[float]:
    """Short, and adding up to 1."""
    short = np.array([_short(chance) for chance in chances.clip(1e-6)])
    short[short.argmax()] = round(short.max() + 1 - short.sum(), 8)
    return short.tolist()
