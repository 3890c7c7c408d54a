"""A scenario played, round by round."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..agents.engine.live_market import LiveMarket
from ..agents.engine.round import Plan, Round
from ..agents.traders.population import Population
from ..analysis.figures.accuracy import gini
from ..analysis.figures.quotes import Columns, quote_facts
from ..analysis.results.recorder import Recorder
from ..market.makers.curve import Curve
from ..market.order import REASONS
from . import scoring
from .series import Series
from .stage import Stage


class Rounds:
    """Plays into a recorder, and keeps what the tape does not tell."""

    def __init__(self, stage: Stage, recorder: Recorder) -> None:
        scenario = self.scenario = stage.scenario
        self.stage, self.series, self.recorder = stage, stage.series, recorder
        self._facts: list[dict[str, Any]] = []  # For each market that has closed.
        self.followers: list[int] = []
        self.scores: list[scoring.Score] = []
        self.wealth: list[list[float]] = []  # By round and group.
        self.weighed_curves: dict[int, Curve] = {}  # Those that record their members' weights.
        self._passes = np.zeros(len(scenario.traders), int)
        self.refusals = np.zeros((len(scenario.traders), len(REASONS)))
        self.trades = np.zeros(self.population.count, int)
        self.profits, self.expected_profits = np.zeros((2, self.population.count))
        count = self.population.count
        self.dealings = {
            k: np.zeros(count, t) for k, t in scoring.DEALINGS.items() if scenario.book
        }
        self.quotes: list[Columns] = []  # With a book: for each market that has closed.
        self.levels: list[Columns] = []  # The same, if the tape is kept.
        self.is_over = False
        self._open(0)

    @property
    def population(self) -> Population:
        return self.stage.population

    def facts(self) -> dict[str, list[Any]]:
        """Columns for the table of markets, once the last round is over."""
        keys = dict.fromkeys(key for facts in self._facts for key in facts)
        columns = {key: [facts.get(key) for facts in self._facts] for key in keys}
        return columns | {"idle_groups": [self._idle_groups()] * len(self._facts)}

    def advance(self, until: float, progress: Callable[[float], None] | None = None) -> None:
        """Handle every event before `until`, a time that counts on from round to round."""
        horizon = self.scenario.horizon
        while not self.is_over:
            number = self.round.number
            start, end = number * horizon, (number + 1) * horizon
            report = progress and (lambda now, start=start: progress(start + now))
            if until <= end:
                self.round.advance(min(until - start, horizon), report)
                return
            self.next_round(report)
            if progress:
                progress(end)

    def next_round(self, progress: Callable[[float], None] | None = None) -> None:
        """Play this round to its end, and open the next if there is one."""
        self.round.advance(math.inf, progress)
        self._close()
        if self.round.plan.is_last:
            self.is_over = True
        else:
            self.stage.move_on(self.round.number + 1)
            self._open(self.round.number + 1)

    def _open(self, number: int) -> None:
        scenario, markets = self.scenario, []
        plan = Plan(
            number=number,
            horizon=scenario.horizon,
            engine="auction" if scenario.auction else scenario.engine,
            fresh_beliefs=not (number and scenario.carry.beliefs),
            is_last=number == scenario.rounds - 1,
        )
        first = self.recorder.open([line.terms() for line in self.series])
        for place, line in enumerate(self.series):
            cohorts, wakeups = self.population.cohorts[place], self.stage.wakeups[place]
            markets.append(line.open(cohorts, wakeups, self.recorder, first + place))
            is_carried = number and scenario.carry.learner
            if getattr(line.listing.maker, "record_weights", False) and not is_carried:
                self.weighed_curves[first + place] = line.maker.venue.curve
        self.round = Round(plan, markets, self.stage.assembly)
        self.round.open()
        self._looks = [
            line.watch_book(self.round.env, market, bool(self.recorder.keep))
            for line, market in zip(self.series, markets, strict=True)
            if market.book
        ]

    def _close(self) -> None:
        round_, inequality = self.round, {}
        self.refusals += round_.loop.refusals
        self._passes += round_.loop.passes
        if self.scenario.resolves:
            cash = self.population.cash()
            self.wealth.append([float(cash[group.span].sum()) for group in self.population.groups])
            inequality["wealth_gini"] = gini(cash)
        for line, market, state in zip(self.series, round_.markets, round_.states, strict=True):
            facts = self._score(line, market) | line.closing_quote()
            facts |= self._close_book(market) if market.book else {}
            self._facts.append(facts | inequality | {"refused": state.refused})
            self.followers.append(len(market.holders))

    def _close_book(self, market: LiveMarket) -> dict[str, Any]:
        for key, totals in self.dealings.items():
            totals[market.holders] += market.accounts(key)
        looks = self._looks[market.number]
        self.quotes.append(looks.columns())
        if self.recorder.keep:
            self.levels.append(looks.levels())
        return scoring.book_facts(market) | quote_facts(self.quotes[-1])

    def _score(self, line: Series, market: LiveMarket) -> dict[str, Any]:
        holders = slice(None) if len(market.holders) == len(self.trades) else market.holders
        self.trades[holders] += market.trades()
        if not market.polls:
            return line.answer(market, None)
        is_polled = any(group.is_polled and group.spec.count for group in self.population.groups)
        facts, score = line.score(market, market.polls, is_polled)
        self.scores.append(score)
        standing = scoring.standing_in(market)
        profits = standing.profits(market.resolution.paid(len(line.question.prior)))
        self.profits[holders] += profits
        facts |= scoring.by_group("group_profit", profits, standing.groups)
        if line.listing.world:
            payout = scoring.expected_payout(market, score.polls)
            self.expected_profits[holders] += (expected := standing.profits(payout))
            facts |= scoring.expected_facts(payout, expected, standing, market)
        return facts | line.answer(market, score)

    def _idle_groups(self) -> str | None:
        sentences = []
        for group, passes, counts in zip(
            self.population.groups, self._passes, self.refusals, strict=True
        ):
            if group.spec.count and not np.count_nonzero(self.trades[group.span]):
                refusals = {why: count for why, count in zip(REASONS, counts, strict=True) if count}
                passes += self.scenario.auction
                has_ordered = bool(self.dealings and self.dealings["orders"][group.span].any())
                why = scoring.why_idle(
                    group.opening_cash, passes, refusals, bool(group.spec.process), has_ordered
                )
                sentences.append(f"Nobody in “{group.spec.name}” traded: {why}.")
        if len(sentences) > 4:
            sentences[4:] = [f"Nor did anyone in {len(sentences) - 4:,} more groups."]
        return " ".join(sentences) or None
