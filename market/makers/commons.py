"""What the makers of one run, or of one replay, have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field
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
