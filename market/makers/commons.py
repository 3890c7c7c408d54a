"""What the makers of one run, or of one replay, have in common."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
    is_void: bool = False
    """Whether the market that is joining will have its trades refunded."""
    state: dict[Any, Any] = field(default_factory=dict)

    def among_the_budgeted(self) -> "Commons":
        """What the makers that are held to a budget have in common, apart from the rest."""
        if Commons not in self.state:
            markets = [(maker, prior) for maker, prior in self.markets if maker.is_budgeted]
            self.state[Commons] = Commons(markets, self.budget, self.rounds)
        return replace(self.state[Commons], round=self.round, is_void=self.is_void)

    def is_alone(self, maker: "Maker") -> bool:
        """Whether just one market opens with a maker of its kind."""
        if Counter not in self.state:
            self.state[Counter] = Counter(other.kind for other, _ in self.markets)
        return self.rounds * self.state[Counter][maker.kind] == 1
