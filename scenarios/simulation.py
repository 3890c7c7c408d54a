"""A scenario set up and played, round by round."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..agents import World
from ..agents.behaviour import Cast, Scene
from ..agents.exchange import REASONS, row_bytes
from ..agents.population import Population
from ..agents.session import Page, Session
from ..agents.survey import Survey
from ..agents.world import unfold
from ..analysis.accuracy import Absorption, brier, certain, distance, gini, log_score
from ..analysis.tally import Terms
from ..analysis.tapes import Recorder
from ..market import InputError
from ..market.book import Book
from ..market.native import Floats
from .scenario import Scenario

MAX_WAKEUPS = 1e10
MAX_STEPS = 1e11  # Wake-ups × outcomes.
MAX_TAPE_BYTES = 8e9
_NO_WORLD = World.model_construct()


class Round(NamedTuple):
    """What is kept of a round that was resolved."""

    survey: Survey
    absorption: Absorption
    wealth: list[float]  # By group.


class Simulation:
    """Plays once. Afterwards each list in `facts` has an entry for each round."""

    def __init__(self, scenario: Scenario, repeat: int = 0) -> None:
        market, stream = scenario.market, (scenario.seed, scenario.replicate + repeat)
        self.scenario, self.prior, self.securities = scenario, market.opening, market.traded
        self.resolves = scenario.resolves
        world = scenario.world or _NO_WORLD
        self._worlds = unfold(
            world, self.prior, scenario.horizon, stream, market.happening, scenario.carry.beliefs
        )
        self.world, self.books = next(self._worlds), [self._new_book()]
        book, features = self.books[0], getattr(world.truth, "count", 0)
        solvable = book.logarithmic and not book.menu.restricted
        cast = Cast(
            stream, 0, market.names, scenario.horizon, self.securities, solvable, features, Scene()
        )
        self.population = Population(scenario.traders, cast, scenario.rounds)
        self._expected = sum(group.wakeups(self.world) for group in self.population.groups)
        self.wakeups = self._expected * scenario.rounds
        if self.wakeups > MAX_WAKEUPS or self.wakeups * len(self.prior) > MAX_STEPS:
            raise InputError(
                f"the schedules make about {self.wakeups:.1e} wake-ups, past the limit of {MAX_WAKEUPS:.0e} "
                f"(or {MAX_STEPS:.0e} wake-ups × outcomes); shorten the horizon or slow them down"
            )
        self.facts: dict[str, list[Any]] = defaultdict(list)
        self.rounds: list[Round] = []
        self.refusals = np.zeros((len(scenario.traders), len(REASONS)))
        self.profits = np.zeros(self.population.count)
        self.shares: Floats | None = None  # As the last market closed, if it was then settled.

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

    def _new_book(self) -> Book:
        book = self.scenario.maker.book(self.prior)
        if self.securities:
            book.menu = self.securities.menu()
        return book

    def _carry_over(self, number: int) -> None:
        carry, self.world = self.scenario.carry, next(self._worlds)
        if not carry.learner:
            keep = getattr(self.scenario.maker, "record_weights", False)
            self.books = self.books * keep + [self._new_book()]
        for group in self.population.groups:
            if not carry.wealth:
                group.rows["cash"], group.rows["dust"] = group.opening_cash, 0.0
            if not carry.beliefs:
                group.form_beliefs(f"belief in round {number}")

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
        session = Session(
            self.books[-1],
            self.world,
            population,
            self._expected,
            sink.add,
            sink.page_bytes,
            progress,
        )
        engine = "auction" if scenario.auction else scenario.engine
        fresh = not (number and scenario.carry.beliefs)
        if self.resolves:
            self._play_to_settlement(session, sink, lambda: session.run(engine, fresh))
        else:
            session.run(engine, fresh)
        self.refusals += session.exchange.refusals
        self.facts["refused"].append(int(session.exchange.refusals.sum()))

    def _play_to_settlement(
        self, session: Session, sink: Recorder, trade: Callable[[], None]
    ) -> None:
        population, world = self.population, self.scenario.world
        survey = session.survey = Survey(self.world, world.polls if world else 1)
        news = slice(survey.regular, None)
        absorption = Absorption(
            survey.times[news], survey.unaware[news], survey.pooled[news], sink.terms[-1].prior
        )

        def record(page: Page) -> None:
            sink.add(page)
            absorption.add(page["time"], page["prices"])

        if len(absorption.delays):
            session.record = record
        cash, dust = population.column("cash"), population.column("dust")
        trade()
        self.shares = population.column("shares")
        session.for_all(session.crowd.settle, len(sink.terms) < self.scenario.rounds)
        wealth = population.column("cash")
        gains = (wealth - cash) + (population.column("dust") - dust)
        self.profits += gains
        spans = [slice(g.first, g.first + len(g.rows)) for g in population.groups]
        self.rounds.append(Round(survey, absorption, [float(wealth[span].sum()) for span in spans]))
        facts = self._accuracy(survey, absorption) | {"wealth_gini": gini(wealth)}
        for group, span in zip(population.groups, spans, strict=True):
            facts[f"group_profit.{group.spec.name}"] = float(gains[span].sum())
        for key, value in facts.items():
            self.facts[key].append(value)

    def _accuracy(self, survey: Survey, absorption: Absorption) -> dict[str, Any]:
        regular, close = slice(survey.regular), slice(survey.regular - 1, survey.regular)
        believers, paid = self.population.believers, certain([self.world.outcome], len(self.prior))
        survey.beliefs[:] = survey.beliefs / believers if believers else self.prior
        poll = survey.beliefs[close]
        facts: dict[str, Any] = {
            "poll_brier": brier(poll, paid)[0],
            "poll_log_score": log_score(poll, paid)[0],
        }
        if self.scenario.world:
            errors = distance(survey.prices[regular], survey.truth[regular])
            delays = absorption.delays[~np.isnan(absorption.delays)]
            informed = self.world.pooled[:-1].any() or self.world.public[-1, :-1].any()
            facts |= {
                "truth_distance": errors[-1],
                "mean_truth_distance": errors.mean(),
                "poll_truth_distance": distance(poll, survey.truth[close])[0],
                "pooled_distance": distance(survey.prices[close], survey.pooled[close])[0]
                if informed
                else None,
                "absorption_time": np.median(delays) if len(delays) else None,
            }
        return facts
