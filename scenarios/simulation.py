"""A scenario set up and played, round by round."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ..agents import World
from ..agents.engine.round import Page, Round
from ..agents.exchange import REASONS, row_bytes
from ..agents.traders.behaviour import Scene, Setup
from ..agents.traders.population import Population
from ..agents.world.polls import Polls
from ..agents.world.state import unfold
from ..analysis.figures.accuracy import Absorption, certain
from ..analysis.figures.per_market import Terms
from ..analysis.results.recorder import Recorder
from ..market import InputError
from ..market.makers.curve import Curve
from ..market.native import Matrix
from . import scoring
from .scenario import Scenario

MAX_WAKEUPS = 1e10
MAX_STEPS = 1e11  # Wake-ups × outcomes.
MAX_TAPE_BYTES = 8e9
_NO_WORLD = World.model_construct()


class Simulation:
    """Plays once. Afterwards each list in `facts` has an entry for each round."""

    def __init__(self, scenario: Scenario, repeat: int = 0) -> None:
        market, stream = scenario.market, (scenario.seed, scenario.replicate + repeat)
        self.scenario, self.prior, self.securities = scenario, market.opening, market.traded
        self.resolves = scenario.resolves
        world, carry = scenario.world or _NO_WORLD, scenario.carry
        goes_on = carry.beliefs if carry.truth is None else carry.truth
        self._worlds = unfold(
            world, self.prior, scenario.horizon, stream, market.happening, carry.beliefs, goes_on
        )
        self.world, self.books = next(self._worlds), [self._new_book()]
        book, features = self.books[0], getattr(world.truth, "count", 0)
        solvable = book.logarithmic and not book.tradables.restricted
        setup = Setup(
            stream, 0, market.names, scenario.horizon, self.securities, solvable, features, Scene()
        )
        self._setup = setup
        self.population = Population(scenario.traders, setup, scenario.rounds)
        self._expected = sum(group.wakeups(self.world) for group in self.population.groups)
        self.wakeups = self._expected * scenario.rounds
        if self.wakeups > MAX_WAKEUPS or self.wakeups * len(self.prior) > MAX_STEPS:
            raise InputError(
                f"the schedules make about {self.wakeups:.1e} wake-ups, past the limit of {MAX_WAKEUPS:.0e} "
                f"(or {MAX_STEPS:.0e} wake-ups × outcomes); shorten the horizon or slow them down"
            )
        self.facts: dict[str, list[Any]] = defaultdict(list)
        self.rounds: list[scoring.Score] = []
        self._passes = np.zeros(len(scenario.traders), int)
        self.refusals = np.zeros((len(scenario.traders), len(REASONS)))
        self.profits, self.expected_profits = np.zeros((2, self.population.count))
        self.shares: Matrix | None = None  # As the last market closed, if it was then settled.

    def check_tape_fits(self) -> None:
        size = self.wakeups * row_bytes(len(self.prior))
        if size > MAX_TAPE_BYTES:
            raise InputError(
                f"the tape would take about {size / 1e9:.0f} GB of memory, past the limit of "
                f"{MAX_TAPE_BYTES / 1e9:.0f} GB; leave it out, or stream one run's to a folder"
            )

    def play(self, sink: Recorder, progress: Callable[[float], None] | None = None) -> None:
        for number in range(self.scenario.rounds):
            if number:
                self._carry_over(number)
            elapsed = number * self.scenario.horizon
            self._play_round(number, sink, progress and (lambda now, t=elapsed: progress(t + now)))
            if progress:
                progress(elapsed + self.scenario.horizon)
        self.facts["idle_groups"] = [self._idle_groups()] * self.scenario.rounds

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
        more = (
            [f"Nor did anyone in {len(sentences) - 4:,} more groups."] if len(sentences) > 4 else []
        )
        return " ".join(sentences[:4] + more) or None

    def _new_book(self) -> Curve:
        book = self.scenario.maker.book(self.prior)
        if self.securities:
            book.tradables = self.securities.tradables()
        return book

    def _carry_over(self, number: int) -> None:
        carry, self.world = self.scenario.carry, next(self._worlds)
        if not carry.learner:
            kept = self.books if getattr(self.scenario.maker, "record_weights", False) else []
            self.books = [*kept, self._new_book()]
        earlier = self.population.groups
        if not carry.beliefs:
            setup = self._setup.under(f"round {number}")
            self.population = Population(self.scenario.traders, setup, self.scenario.rounds)
        for was, group in zip(earlier, self.population.groups, strict=True):
            group.rows["trades"] = was.rows["trades"]
            if carry.wealth:
                group.rows["cash"], group.rows["dust"] = was.rows["cash"], was.rows["dust"]
                group.opening_cash = was.opening_cash
            else:
                group.rows["cash"], group.rows["dust"] = group.opening_cash, 0.0

    def _terms(self, number: int) -> Terms:
        scenario, book = self.scenario, self.books[-1]
        if scenario.auction:
            bound = 0.0
        elif number and scenario.carry.learner:
            bound = None  # It opens where it left off, and its bound was proven for the prior.
        else:
            bound = scenario.maker.loss_bound(self.prior)
        outcome = self.world.outcome if self.resolves else None
        return Terms(book.prices.copy(), book.liquidity, bound, outcome, book.euclidean)

    def _play_round(self, number: int, sink: Recorder, progress: Any) -> None:
        scenario, population = self.scenario, self.population
        sink.open(self._terms(number))
        session = Round(
            self.books[-1],
            self.world,
            population,
            self._expected,
            sink.add,
            sink.page_bytes,
            progress,
            number,
        )
        engine = "auction" if scenario.auction else scenario.engine
        fresh = not (number and scenario.carry.beliefs)
        if self.resolves:
            self._play_to_settlement(session, sink, lambda: session.run(engine, fresh))
        else:
            session.run(engine, fresh)
        self.refusals += session.exchange.refusals
        self._passes += session.exchange.passes
        self.facts["refused"].append(int(session.exchange.refusals.sum()))

    def _play_to_settlement(
        self, session: Round, sink: Recorder, trade: Callable[[], None]
    ) -> None:
        population, world = self.population, self.scenario.world
        cash, dust = population.column("cash"), population.column("dust")
        survey = session.survey = Polls(self.world, world.polls if world else 1, cash)
        news = slice(survey.regular, None)
        absorption = Absorption(
            survey.times[news], survey.unaware[news], survey.pooled[news], sink.terms[-1].prior
        )

        def record(page: Page) -> None:
            sink.add(page)
            absorption.add(page["time"], page["prices"])

        if len(absorption.delays):
            session.record = record
        trade()
        shares = self.shares = population.column("shares").reshape(-1, len(self.prior))
        gains = (population.column("cash") - cash) + (population.column("dust") - dust)
        groups = {group.spec.name: group.span for group in population.groups}
        standing = scoring.Standing(gains, shares, groups)
        session.for_all(session.crowd.settle, len(sink.terms) < self.scenario.rounds)

        securities, wealth = self.securities, population.column("cash")
        units = securities.units if securities and not securities.is_complete else None
        polls = scoring.polls_of(survey, self.world, world or _NO_WORLD)
        facts = scoring.luck_facts(polls, self.world.outcome, units, standing, wealth)
        self.profits += standing.profits(certain(self.world.outcome, len(self.prior)))
        if world:
            facts |= scoring.truth_facts(polls, units, standing, absorption.delays)
            self.expected_profits += standing.profits(polls["truth"][-1])
        for key, value in facts.items():
            self.facts[key].append(value)
        by_group = [float(wealth[span].sum()) for span in groups.values()]
        self.rounds.append(
            scoring.Score(polls, scoring.news_of(survey.times[news], absorption), by_group)
        )
