"""One market of a scenario, from round to round: set up, opened and scored."""

from typing import Any

import numpy as np

from ..agents import World
from ..agents.engine.clock import Clock
from ..agents.engine.live_market import LiveMarket
from ..agents.engine.pager import Pager
from ..agents.engine.sampler import Mirror, sample
from ..agents.maker import MakerAgent
from ..agents.traders.behaviour import Scene, Setup
from ..agents.traders.population import Cohort
from ..agents.world.polls import Polls
from ..agents.world.state import unfold
from ..analysis.figures.accuracy import Absorption
from ..analysis.figures.numeric import range_facts
from ..analysis.figures.per_market import Terms
from ..analysis.figures.quotes import SLOTS, Quotes
from ..analysis.results.recorder import Recorder
from ..market import NoMaker
from ..market.makers.commons import Commons
from ..market.makers.guard import uncapped
from ..market.makers.mixture import SharedMixture
from ..market.question import Resolution
from ..market.tape import Page
from . import scoring
from .scenario import Scenario

_NO_WORLD = World.model_construct()


class Series:
    """The market at this `place` among the scenario's. `world` and `maker` are the present round's."""

    def __init__(
        self,
        scenario: Scenario,
        place: int,
        stream: tuple[int, int],
        commons: Commons,
        memory: dict[Any, Any],
    ) -> None:
        self.scenario, self.place = scenario, place
        self.listing = listing = scenario.listings[place]
        self.question = question = listing.market.question
        # The first market draws as a lone one does, so adding others leaves it as it was.
        self._own = ("market", listing.name) if place else ()
        self.draw(stream)
        self.maker = MakerAgent(
            listing.maker, question, commons, memory, listing.market.void, scenario.book
        )
        self.setup = Setup(
            stream=stream,
            count=0,
            outcomes=question.outcomes,
            horizon=listing.closes,
            securities=question.securities,
            features=getattr((listing.world or _NO_WORLD).truth, "count", 0),
            scene=Scene(),
            opens=listing.opens,
            has_book=scenario.book is not None,
            in_batches=bool(scenario.book and scenario.book.batch),
            name=listing.name,
            market=self._own,
        )

    def draw(self, stream: tuple[int, int]) -> None:
        """Draw the first round's world, from a seed and a replicate."""
        listing, carry, self._stream = self.listing, self.scenario.carry, stream + self._own
        self._worlds = unfold(
            listing.world or _NO_WORLD,
            self.question.prior,
            (listing.opens, listing.closes),
            self._stream,
            listing.market.happening,
            remember=carry.beliefs,
            go_on=carry.beliefs if carry.truth is None else carry.truth,
        )
        self.world = next(self._worlds)

    def move_on(self) -> None:
        self.world = next(self._worlds)
        if self.scenario.carry.learner:
            self.maker.carry_on()
        else:
            self.maker.fund()

    def terms(self) -> Terms:
        is_absent = self.scenario.auction or isinstance(self.listing.maker, NoMaker)
        curve, bound = self.maker.venue.curve, 0.0 if is_absent else self.maker.loss_bound
        prices, ending, share = curve.prices.copy(), self._ending(), self.maker.bound_share
        budgeted = self.listing.maker.is_budgeted
        return Terms(prices, curve.liquidity, bound, curve.euclidean, ending, share, budgeted)

    def open(
        self, cohorts: list[Cohort], wakeups: float, recorder: Recorder, row: int
    ) -> LiveMarket:
        """The present round's market, which the recorder knows by this `row`."""
        listing, venue, terms = self.listing, self.maker.venue, recorder.terms[row]
        venue.withholds = terms.resolution.void and len(self.scenario.listings) > 1
        polls, absorption = None, None
        if terms.resolution.settled:
            polls = Polls(self.world, listing.world.polls if listing.world else 1)
            news = slice(polls.regular, None)
            absorption = self._absorption = Absorption(
                polls.times[news], polls.unaware[news], polls.pooled[news], terms.prior
            )

        def record(page: Page) -> None:
            recorder.add(row, page)
            if absorption and len(absorption.delays):
                absorption.add(page["time"], page["prices"])

        def note_requote(time: float, loss_bound: float | None) -> None:
            recorder.requote(row, time, venue.curve, loss_bound)
            if absorption and len(absorption.delays):
                absorption.add(np.array([time]), venue.curve.prices[None])

        return LiveMarket(
            number=self.place,
            name=listing.name,
            stream=self._stream,
            maker=self.maker,
            world=self.world,
            resolution=terms.resolution,
            cohorts=cohorts,
            scene=self.setup.scene,
            pager=Pager(
                venue.tape,
                len(terms.prior),
                wakeups,
                recorder.page_bytes,
                record,
                self.scenario.depth_varies,
            ),
            polls=polls,
            note_requote=note_requote,
        )

    def watch_book(self, env: Clock, market: LiveMarket, keeps_levels: bool) -> Quotes:
        """Start the process that samples the book. What it reads goes into the result."""
        quotes = Quotes(len(self.question.prior))

        def note(time: float, span: float, mirror: Mirror) -> None:
            joint = mirror.venue.joint
            quotes.read(time, span, joint, mirror.venue.mid, joint.unfilled)
            if keeps_levels:
                quotes.keep(time, mirror.offers)

        env.process(sample(env, market, SLOTS, note))
        return quotes

    def score(
        self, market: LiveMarket, polled: Polls, is_polled: bool
    ) -> tuple[dict[str, Any], scoring.Score]:
        """How good the prices of a settled market were, and what else is kept of it.

        `is_polled` is whether anyone in the scenario is. Where none of them follows, a poll is the prior.
        """
        world, securities = self.listing.world, self.question.securities
        units = securities.units if securities and not securities.is_complete else None
        polls = scoring.polls_of(polled, self.world, world or _NO_WORLD)
        if len(self.scenario.listings) > 1:  # So that prices and polls are averaged over the same.
            for key in ("poll", "cash_poll"):
                polls[key] = np.where(
                    np.isnan(polls[key]) & is_polled, self.question.prior, polls[key]
                )
        facts = scoring.luck_facts(polls, market.resolution, units)
        if world:
            facts |= scoring.truth_facts(polls, units, self._absorption.delays)
        return facts, scoring.Score(polls, self._absorption)

    def closing_quote(self) -> dict[str, Any]:
        """The final prices, where trades elsewhere can have moved them since the tape's last."""
        curve = self.maker.venue.curve
        return (
            {"closing_quote": curve.prices.tolist()}
            if isinstance(uncapped(curve), SharedMixture)
            else {}
        )

    def answer(self, market: LiveMarket, score: scoring.Score | None) -> dict[str, Any]:
        """The figures of a question with a range."""
        if not (scale := self.listing.market.scale):
            return {}
        prices = market.venue.curve.prices
        truth = score.polls["truth"][-1] if score and self.listing.world else None
        return range_facts(scale, prices, market.resolution.paid(len(prices)), truth)

    def _ending(self) -> Resolution:
        market = self.listing.market
        if market.void:
            return Resolution(void=True)
        if market.payout:
            return Resolution(payout=np.array(market.payout) / sum(market.payout))
        return Resolution(self.world.outcome if self.scenario.settles(self.listing) else None)
