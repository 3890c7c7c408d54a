"""A scenario set up and played, round by round."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ..agents import World
from ..agents.engine.pager import Pager
from ..agents.engine.round import Plan, Round
from ..agents.maker import MakerAgent
from ..agents.traders.behaviour import Scene, Setup
from ..agents.traders.population import Population
from ..agents.world.polls import Polls
from ..agents.world.state import unfold
from ..analysis.figures.accuracy import Absorption
from ..analysis.figures.numeric import range_facts
from ..analysis.figures.per_market import Terms
from ..analysis.results.recorder import Recorder
from ..market import InputError
from ..market.makers.curve import Curve
from ..market.order import REASONS
from ..market.question import Resolution
from ..market.tape import Page, row_bytes
from . import scoring
from .scenario import Scenario

MAX_WAKEUPS = 1e10
MAX_STEPS = 1e11  # Wake-ups × outcomes.
MAX_TAPE_BYTES = 8e9
_NO_WORLD = World.model_construct()


class Rounds:
    """Plays into a recorder. Each list in `facts` gains an entry as a round ends."""

    def __init__(self, scenario: Scenario, recorder: Recorder, repeat: int = 0) -> None:
        self.scenario, self.recorder = scenario, recorder
        self.question = question = scenario.market.question
        self._stream = stream = scenario.seed, scenario.replicate + repeat
        world, carry, horizon = scenario.world or _NO_WORLD, scenario.carry, scenario.horizon
        goes_on = carry.beliefs if carry.truth is None else carry.truth
        given = scenario.market.happening
        self._worlds = unfold(world, question.prior, horizon, stream, given, carry.beliefs, goes_on)
        self.world, self.maker = next(self._worlds), MakerAgent(scenario.maker, question)
        curve, features = self.maker.venue.curve, getattr(world.truth, "count", 0)
        solvable = curve.logarithmic and not curve.tradables.restricted
        self._setup = Setup(
            stream, 0, question.outcomes, horizon, question.securities, solvable, features, Scene()
        )
        self.population = Population(scenario.traders, self._setup, scenario.rounds)
        self._wakeups = sum(group.wakeups(self.world) for group in self.population.groups)
        self._check_size()
        self.facts: dict[str, list[Any]] = defaultdict(list)
        self.scores: list[scoring.Score] = []
        self.weighed_curves: list[Curve] = []  # Those that record their members' weights.
        self._passes = np.zeros(len(scenario.traders), int)
        self.refusals = np.zeros((len(scenario.traders), len(REASONS)))
        self.profits, self.expected_profits = np.zeros((2, self.population.count))
        self.is_over = False
        self._open(0)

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
            self.facts["idle_groups"] = [self._idle_groups()] * self.scenario.rounds
            self.is_over = True
        else:
            self._carry_over(self.round.number + 1)
            self._open(self.round.number + 1)

    def _check_size(self) -> None:
        wakeups, outcomes = self._wakeups * self.scenario.rounds, len(self.question.prior)
        if wakeups > MAX_WAKEUPS or wakeups * outcomes > MAX_STEPS:
            raise InputError(
                f"the schedules make about {wakeups:.1e} wake-ups, past the limit of "
                f"{MAX_WAKEUPS:.0e} (or {MAX_STEPS:.0e} wake-ups × outcomes); shorten the horizon "
                "or slow them down"
            )
        size = wakeups * row_bytes(outcomes)
        if self.recorder.keep is True and size > MAX_TAPE_BYTES:
            raise InputError(
                f"the tape would take about {size / 1e9:.0f} GB of memory, past the limit of "
                f"{MAX_TAPE_BYTES / 1e9:.0f} GB; leave it out, or stream one run's to a folder"
            )

    def _open(self, number: int) -> None:
        scenario, recorder, venue = self.scenario, self.recorder, self.maker.venue
        curve = venue.curve
        plan = Plan(
            number=number,
            stream=self._stream,
            engine="auction" if scenario.auction else scenario.engine,
            wakeups=self._wakeups,
            resolution=self._resolution(),
            fresh_beliefs=not (number and scenario.carry.beliefs),
            is_last=number == scenario.rounds - 1,
        )
        bound = 0.0 if scenario.auction else self.maker.loss_bound
        terms = Terms(curve.prices.copy(), curve.liquidity, bound, curve.euclidean, plan.resolution)
        recorder.open(terms)
        if getattr(scenario.maker, "record_weights", False) and curve not in self.weighed_curves:
            self.weighed_curves.append(curve)
        polls, absorption = None, None
        if scenario.resolves:
            count = scenario.world.polls if scenario.world else 1
            polls = Polls(self.world, count, self.population.cash())
            news = slice(polls.regular, None)
            absorption = self._absorption = Absorption(
                polls.times[news], polls.unaware[news], polls.pooled[news], terms.prior
            )

        def record(page: Page) -> None:
            recorder.add(page)
            if absorption and len(absorption.delays):
                absorption.add(page["time"], page["prices"])

        def note_requote(time: float, loss_bound: float | None) -> None:
            recorder.requote(time, venue.curve, loss_bound)
            if absorption and len(absorption.delays):
                absorption.add(np.array([time]), venue.curve.prices[None])

        pager = Pager(venue.tape, curve.outcomes, self._wakeups, recorder.page_bytes, record)
        self.round = Round(
            plan, self.maker, self.world, self.population, pager, polls, note_requote
        )
        self.round.open()

    def _resolution(self) -> Resolution:
        market = self.scenario.market
        if market.void:
            return Resolution(void=True)
        if market.payout:
            return Resolution(payout=np.array(market.payout) / sum(market.payout))
        return Resolution(self.world.outcome if self.scenario.resolves else None)

    def _close(self) -> None:
        loop = self.round.loop
        self.refusals += loop.refusals
        self._passes += loop.passes
        if self.round.polls:
            self._score(self.round.polls)
        self.facts["refused"].append(int(loop.refusals.sum()))
        self._answer_the_range()

    def _score(self, polled: Polls) -> None:
        population, world, closing = self.population, self.scenario.world, self.round.holdings()
        groups = {group.spec.name: group.span for group in population.groups}
        standing = scoring.Standing(-closing.paid, closing.shares, groups)
        if self.round.resolution.void:  # Refunded, it is as if nobody had traded.
            standing = scoring.Standing(
                np.zeros_like(closing.paid), np.zeros_like(closing.shares), groups
            )
        securities, wealth = self.question.securities, population.cash()
        units = securities.units if securities and not securities.is_complete else None
        polls = scoring.polls_of(polled, self.world, world or _NO_WORLD)
        facts = scoring.luck_facts(polls, self.round.resolution, units, standing, wealth)
        self.profits += standing.profits(self.round.resolution.paid(len(self.question.prior)))
        if world:
            facts |= scoring.truth_facts(polls, units, standing, self._absorption.delays)
            self.expected_profits += standing.profits(polls["truth"][-1])
        for key, value in facts.items():
            self.facts[key].append(value)
        news = scoring.news_of(polled.times[polled.regular :], self._absorption)
        by_group = [float(wealth[span].sum()) for span in groups.values()]
        self.scores.append(scoring.Score(polls, news, by_group))

    def _answer_the_range(self) -> None:
        if scale := self.scenario.market.scale:
            prices = self.maker.venue.curve.prices
            truth = self.scores[-1].polls["truth"][-1] if self.scenario.world else None
            paid = self.round.resolution.paid(len(prices))
            for key, value in range_facts(scale, prices, paid, truth).items():
                self.facts[key].append(value)

    def _carry_over(self, number: int) -> None:
        carry, self.world = self.scenario.carry, next(self._worlds)
        if carry.learner:
            self.maker.carry_on()
        else:
            self.maker.fund()
        earlier = self.population.groups
        if not carry.beliefs:
            setup = self._setup.under(f"round {number}")
            self.population = Population(self.scenario.traders, setup, self.scenario.rounds)
        for was, group in zip(earlier, self.population.groups, strict=True):
            group.rows["trades"], wallets = was.rows["trades"], group.wallets
            if carry.wealth:
                wallets["cash"], wallets["dust"] = was.wallets["cash"], was.wallets["dust"]
                group.opening_cash = was.opening_cash
            else:
                wallets["cash"], wallets["dust"] = group.opening_cash, 0.0

    def _idle_groups(self) -> str | None:
        sentences = []
        for group, passes, counts in zip(
            self.population.groups, self._passes, self.refusals, strict=True
        ):
            if group.spec.count and not group.rows["trades"].any():
                refusals = {why: count for why, count in zip(REASONS, counts, strict=True) if count}
                passes += self.scenario.auction
                why = scoring.why_idle(
                    group.opening_cash, passes, refusals, bool(group.spec.process)
                )
                sentences.append(f"Nobody in “{group.spec.name}” traded: {why}.")
        if len(sentences) > 4:
            sentences[4:] = [f"Nor did anyone in {len(sentences) - 4:,} more groups."]
        return " ".join(sentences) or None
