"""One market within a round: its maker, its world, its tape and the positions in it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...market.book.matching import BookVenue
from ...market.makers.curve import Curve
from ...market.native import Floats, Matrix
from ...market.question import Resolution
from ..maker import MakerAgent
from ..traders.behaviour import Scene
from ..traders.population import Cohort, joined
from ..world.polls import Polls
from ..world.state import WorldState
from .pager import Pager


class Holdings(NamedTuple):
    """The position of each trader who follows a market."""

    shares: Matrix
    paid: Floats


class LiveMarket:
    """`number` is its place among the round's markets, and `stream` names its random streams."""

    def __init__(
        self,
        number: int,
        name: str,
        stream: tuple[Any, ...],
        maker: MakerAgent,
        world: WorldState,
        resolution: Resolution,
        cohorts: list[Cohort],
        scene: Scene,
        pager: Pager,
        polls: Polls | None,
        note_requote: Callable[[float, float | None], None],
    ) -> None:
        self.number, self.name, self.stream = number, name, stream
        self.maker, self.venue, self.world, self.resolution = maker, maker.venue, world, resolution
        self.cohorts, self.scene, self.pager, self.polls = cohorts, scene, pager, polls
        self.note_requote = note_requote
        self.book = self.venue if isinstance(self.venue, BookVenue) else None
        if self.book:
            self.book.turn = pager.turn
        self.holders = self.column("number")
        """The traders who follow it, in order."""
        self.is_settled = False
        self.closing: Holdings | None = None
        self.show_hooks()

    def curve_at(self, time: float) -> Curve:
        """Its curve, brought up to the present time."""
        curve = self.venue.curve
        if curve.catch_up_slot and not self.is_settled:
            curve.catch_up(self.world.age(time))
        return curve

    def column(self, field: str) -> Any:
        """A copy of one field of every position in it."""
        return joined([cohort.rows[field] for cohort in self.cohorts])

    def accounts(self, field: str) -> Any:
        """With a book: the same for a field of their accounts."""
        return joined([cohort.rows["account"][field] for cohort in self.cohorts])

    def trades(self) -> Any:
        """How many fills each position has been party to."""
        return self.accounts("fills") if self.book else self.column("trades")

    @property
    def book_fees(self) -> float:
        """What the exchange has taken, and keeps."""
        return self.book.fees if self.book and not self.resolution.void else 0.0

    def cash(self) -> Floats:
        return joined([cohort.group.wallets["cash"][cohort.members] for cohort in self.cohorts])

    def holdings(self) -> Holdings:
        """The positions now or, once they have been paid out, as they were at the close."""
        if self.closing:
            return self.closing
        shares = self.column("shares").reshape(-1, len(self.world.prior))
        return Holdings(shares.astype(float, copy=False), self.column("paid"))

    def groups(self) -> dict[str, slice]:
        """Where each group's followers stand among the `holders`."""
        spans, first = {}, 0
        for cohort in self.cohorts:
            spans[cohort.group.spec.name] = slice(first, first + len(cohort.rows))
            first += len(cohort.rows)
        return spans

    def show_hooks(self) -> None:
        """Ready the traders' parts for its curve and its fee as they now are."""
        rows, venue = [cohort.rows for cohort in self.cohorts], self.venue
        self.scene.set(rows, venue.curve, venue.counter, self.world)
        self.scene.allow_for(venue.counter)
