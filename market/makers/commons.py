"""What the makers of one run, or of one replay, have in common."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..native import Floats

if TYPE_CHECKING:
    from .maker import Maker


@dataclass
class Commons:
    """A maker that shares something with others keeps it in `state`, under a key of its own."""

    markets: Sequence[tuple["Maker", Floats]]
    """The maker and the opening prices of each market of a round, or of the log."""
    budget: float | None = None
    """The scenario's, for all its markets and rounds together."""
    rounds: int = 1
    round: int = 0
    state: dict[Any, Any] = field(default_factory=dict)

    def among_the_budgeted(self) -> "Commons":
        """What the makers that are held to a budget have in common, apart from the rest."""
        if Commons not in self.state:
            markets = [(maker, prior) for maker, prior in self.markets if maker.is_budgeted]
            self.state[Commons] = Commons(markets, self.budget, self.rounds)
        self.state[Commons].round = self.round
        return self.state[Commons]

    def is_alone(self, maker: "Maker") -> bool:
        """Whether just one market opens with a maker of its kind."""
        return self.rounds * self._kinds[maker.kind] == 1

    @cached_property
    def _kinds(self) -> Counter[str]:
        return Counter(maker.kind for maker, _ in self.markets)
