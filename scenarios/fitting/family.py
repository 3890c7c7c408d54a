"""The crowds that a fit chooses among.

Its groups answer a change of depth in different ways. `noise` and `punters` buy as much at any depth.
`holders` and the `bold` keep one view, and trade until they hold what it is worth to them; `watchers`
take a new view at each visit. These three trade in proportion to their cash while that is small beside
the depth, and in proportion to the depth once it is large. `chasers` and `faders` follow or oppose the
price's last moves, so they swell or damp the others' trading by the same factor at any depth.
"""

import math
from typing import Any

import numpy as np
import polars as pl
from scipy.special import softmax

from ...analysis.figures.likeness import LEAST_PRICE, matrix_of
from ...market.native import Floats
from ..scenario import Scenario
from .evidence import Evidence
from .habits import RUSH, STAY_SIGMA, habits_of

KINDS = ("holders", "watchers", "noise")
CHARTISTS = {"chasers": "momentum", "faders": "contrarian"}
GROUPS = {"holders": "holders", "bold": "holders", "watchers": "watchers"}
GROUPS |= {"noise": "noise", "punters": "noise"} | dict.fromkeys(CHARTISTS, "chartists")
"""Each group, and the kind whose knobs it shares."""
KNOBS = (
    *("traders", "visits", "activity_sigma", "cash_sigma", "size", "size_sigma"),
    *("reach", "spread", "drift", "confidence", "bold", "staking", "noise share"),
    *("trend", "chartists pace", "chartists strength"),
    *(f"{k} {key}" for k in KINDS[:2] for key in ("share", "pace", "cash", "error", "fraction")),
)
"""A crowd is a number for each. Before the fit each is standard normal, around what was read off."""
COMMON = np.array([knob.endswith("_sigma") for knob in KNOBS])
"""The knobs that all the crowds of a fit share, which keeps its scenario short."""
STEPS = 20


class Family:
    def __init__(self, evidence: Evidence, seed: int) -> None:
        self.evidence, self.seed, self.habits = evidence, seed, habits_of(evidence)
        self._trades, self._has_ids = evidence.mean("trades"), "traders" in evidence.markets
        self._has_outcomes = evidence.mean("brier") >= 0
        self._size = evidence.mean("shares") / self._trades
        self._depth = self._size / (4 * evidence.mean("move"))
        self._lean, self._spread = _final_log_odds(evidence)

    def scenario(self, knobs: Floats) -> Scenario:
        """For trials, so without the polls and the empty groups, which change no trade."""
        tables = self.tables(knobs)
        tables["world"]["polls"] = 1
        present = [group for group in tables["traders"] if group["count"]]
        # A worker summarises runs together if their groups have the same names.
        tables["traders"] = [group | {"name": f"group {k}"} for k, group in enumerate(present)]
        return Scenario.from_dict(tables)

    def tables(self, knobs: Floats) -> dict[str, Any]:
        """One market with this crowd, as TOML would give it."""
        at, evidence = dict(zip(KNOBS, knobs.tolist(), strict=True)), self.evidence
        market: dict[str, Any] = {"outcomes": evidence.outcomes}
        if np.ptp(evidence.prior) > 0.01:
            market["prior"] = _chances(evidence.prior)
        confidence = math.exp(0.7 * at["confidence"]) if self._has_outcomes else 1.0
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
        drifting = (
            _within(0.4 + 0.35 * at["drift"]) ** 2
        )  # The share of the variance that comes later.
        truth: dict[str, Any] = {"kind": "wandering"}
        if self._lean.any():
            truth["start"] = _chances(softmax(np.log(self.evidence.prior) + reach * self._lean))
        return truth | {
            "spread": _short(spread * (1 - drifting) ** 0.5),
            "volatility": _short(spread * (drifting / self.habits.horizon) ** 0.5),
            "steps": STEPS,
        }

    def _groups(self, at: dict[str, float], confidence: float) -> list[dict[str, Any]]:
        bold, staking = (_within(0.1 + 0.5 * at[key]) for key in ("bold", "staking"))
        splits = {"holders": 1 - bold, "bold": bold, "watchers": 1}
        splits |= {"noise": 1 - staking, "punters": staking}
        splits |= {"chasers": max(at["trend"] - 0.3, 0), "faders": max(-at["trend"] - 0.3, 0)}
        # A kind of trader can be absent altogether.
        shares = {kind: max(1 + 0.7 * at[f"{kind} share"], 0) ** 2 for kind in KINDS}
        shares["noise"] += 0.02  # Someone must trade, and chartists only follow the others.
        shares["chartists"] = 0.3 * sum(shares.values())
        unlike = 0.6 + 0.7 * self.habits.inequality
        paces = {kind: math.exp(unlike * at.get(f"{kind} pace", 0)) for kind in shares}
        visits = np.array([shares[GROUPS[name]] * splits[name] for name in GROUPS])
        counts = visits / [paces[kind] for kind in GROUPS.values()]
        traders = self.habits.traders * math.exp((0.25 if self._has_ids else 0.7) * at["traders"])
        counts = (counts * traders / counts.sum()).round()
        counts[visits.argmax()] = max(counts[visits.argmax()], 1)
        visits *= self._trades * math.exp(0.15 * at["visits"]) / visits[counts > 0].sum()
        return [
            {"name": name, "count": int(count)}
            | self._conduct(name, at, confidence)
            | {"schedule": self._schedule(total / count if count else 1, at)}
            for name, count, total in zip(GROUPS, counts, visits, strict=True)
        ]

    def _conduct(self, name: str, at: dict[str, float], confidence: float) -> dict[str, Any]:
        if name in CHARTISTS:
            strength = min(0.45 * math.exp(0.5 * at["chartists strength"]), 1.5)
            strategy = {"kind": CHARTISTS[name], "strength": _short(strength)}
            return {"cash": _short(20 * self._size, 2), "strategy": strategy}
        if GROUPS[name] == "noise":
            return self._noise(name, at)
        return self._investors(name, at, confidence)

    def _investors(self, name: str, at: dict[str, float], confidence: float) -> dict[str, Any]:
        kind = GROUPS[name]
        wealth = at[f"{kind} cash"] + 0.15 * max(at[f"{kind} cash"], 0) ** 2
        cash = 2 * math.sqrt(self._size * self._depth) * math.exp(1.5 * wealth)
        error = 0.45 * math.exp(0.7 * at[f"{kind} error"]) / confidence
        signal = {"kind": "noisy-signal", "noise": _short(error), "fresh": name == "watchers"}
        belief = {"kind": "biased", "confidence": _short(confidence), "base": signal}
        fraction = min(math.exp(-0.5 + 0.9 * at[f"{kind} fraction"]), 1)
        strategy = {"kind": "kelly", "fraction": _short(fraction)}
        if name == "bold":
            cash, strategy = cash / 3, {"kind": "risk-neutral"}
        return {
            "cash": _lognormal(cash, _within(0.5 + 0.5 * at["cash_sigma"], 2)),
            "belief": belief if self._has_outcomes else signal,
            "strategy": strategy,
        }

    def _noise(self, name: str, at: dict[str, float]) -> dict[str, Any]:
        size, sigma = (
            self._size * math.exp(0.8 * at["size"]),
            _within(0.3 + 0.5 * at["size_sigma"], 2),
        )
        key, price = ("size", 1) if name == "noise" else ("stake", 0.7 / len(self.evidence.prior))
        return {
            "cash": _short(10 * self._size * self._trades, 1),  # So that it does not bind.
            "strategy": {"kind": "noise", key: _lognormal(size * price, sigma)},
        }

    def _schedule(self, visits: float, at: dict[str, float]) -> dict[str, Any]:
        habits = self.habits
        sigma = _within((habits.inequality + 0.1) * (0.5 + 0.5 * at["activity_sigma"]), 2)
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


def _within(value: float, most: float = 1.0) -> float:
    """Clipped, not squeezed, so that a crowd can have none of a thing, or all."""
    return min(max(value, 0.0), most)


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
