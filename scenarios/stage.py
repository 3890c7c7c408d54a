"""A scenario's makers, worlds and traders, set up for a run or for many replicates in turn."""

from typing import Any

from ..agents.engine.assembly import Assembly
from ..agents.traders.population import Population
from ..market import InputError
from ..market.makers.commons import Commons
from ..market.native.snapshot import Snapshot
from ..market.tape import row_bytes
from .scenario import Scenario
from .series import Series

MAX_WAKEUPS = 1e10
MAX_STEPS = 1e11  # Wake-ups × outcomes.
MAX_TAPE_BYTES = 8e9
_SMALL = 1e6  # With more steps or positions than this, setting up is a small part of a run.


class Stage:
    """Set for the first round of the replicate that comes `repeat` after the scenario's own."""

    def __init__(self, scenario: Scenario, repeat: int = 0, holds_tape: bool = False) -> None:
        self.scenario = scenario
        self.maker_memory: dict[Any, Any] = {}
        stream = scenario.seed, scenario.replicate + repeat
        openings = [(listing.maker, listing.market.opening) for listing in scenario.listings]
        self._commons = Commons(openings, scenario.budget, scenario.rounds)
        self.series = [
            Series(scenario, place, stream, self._commons, self.maker_memory)
            for place in range(len(scenario.listings))
        ]
        self.population = self._populate()
        self.wakeups = self.population.wakeups([line.world for line in self.series])
        """Roughly how many each market gets in a round."""
        self._steps = sum(
            count * len(line.question.prior) * scenario.rounds
            for count, line in zip(self.wakeups, self.series, strict=True)
        )
        self._check_size(holds_tape)
        self.assembly = self._assemble(0)
        self._blank: Snapshot | None = None

    def move_on(self, number: int) -> None:
        """Set it for the round of this number, with what the scenario carries over."""
        carry, earlier = self.scenario.carry, self.population.groups
        self._commons.round = number
        for line in self.series:
            line.move_on()
        if not carry.beliefs:
            self.population = self._populate(f"round {number}")
        for was, group in zip(earlier, self.population.groups, strict=True):
            wallets = group.wallets
            if carry.wealth:
                wallets["cash"], wallets["dust"] = was.wallets["cash"], was.wallets["dust"]
                group.opening_cash = was.opening_cash
            else:
                wallets["cash"], wallets["dust"] = group.opening_cash, 0.0
        self.assembly = self._assemble(number)

    def keep(self) -> bool:
        """Before it is played: get it ready for `reset`, if that can give just what a new one would."""
        scenario, population = self.scenario, self.population
        if (
            scenario.rounds > 1
            or max(self._steps, len(population.addresses)) > _SMALL
            or not population.draws.can_redraw
            or any(listing.maker.needs_a_clock for listing in scenario.listings)
        ):
            return False
        rows = (cohort.rows for group in population.groups for cohort in group.cohorts)
        self._blank = Snapshot([self.assembly.loop, *self.assembly.states, *rows])
        return bool(self._blank.is_whole)

    def reset(self, repeat: int) -> None:
        """Set it for another replicate."""
        assert self._blank is not None
        self._blank.restore()
        replicate = self.scenario.replicate + repeat
        self.population.draws.redraw(replicate)
        for line in self.series:
            line.draw((self.scenario.seed, replicate))

    def _populate(self, *purpose: str) -> Population:
        setups = [line.setup.under(*purpose) for line in self.series]
        return Population(self.scenario.followings, setups, self.scenario.rounds)

    def _assemble(self, number: int) -> Assembly:
        venues = [line.maker.venue for line in self.series]
        spans = [(line.listing.opens, line.listing.closes) for line in self.series]
        return Assembly(venues, spans, self.population, sum(self.wakeups), number)

    def _check_size(self, holds_tape: bool) -> None:
        wakeups = sum(self.wakeups) * self.scenario.rounds
        if wakeups > MAX_WAKEUPS or self._steps > MAX_STEPS:
            raise InputError(
                f"the schedules make about {wakeups:.1e} wake-ups, past the limit of "
                f"{MAX_WAKEUPS:.0e} (or {MAX_STEPS:.0e} wake-ups × outcomes); shorten the horizon "
                "or slow them down"
            )
        size = wakeups and wakeups * row_bytes(round(self._steps / wakeups))
        if holds_tape and size > MAX_TAPE_BYTES:
            raise InputError(
                f"the tape would take about {size / 1e9:.0f} GB of memory, past the limit of "
                f"{MAX_TAPE_BYTES / 1e9:.0f} GB; leave it out, or stream one run's to a folder"
            )
