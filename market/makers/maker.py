"""What every maker has: a curve, a fee and a bound on its loss."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from pydantic import model_validator

from ..desk import Desk
from ..native import Floats
from ..parts import InputError, Model, NonNegative, Part, Positive, plain
from ..processes import Process, check_call
from ..simplex import opening_prices
from .commons import Commons
from .curve import Curve
from .fees import Fee, NumberOrFee, as_fee

BY_THE_CLOCK = ("depth_changes", "process", "parameters")


class DepthChange(Model):
    """Liquidity that is added or withdrawn in mid-market, at an unchanged price."""

    time: NonNegative
    """When, within each round."""
    factor: Positive
    """What the liquidity is multiplied by: 2 doubles it, and 0.5 withdraws half."""


class Maker(Part, family="maker"):
    """An automated market maker: a learner, a curve and a fee."""

    default_kind: ClassVar[str] = "lmsr"
    convex: ClassVar[bool] = True
    """Whether the cost is convex in the bundle."""
    learns: ClassVar[bool] = False
    """Whether its quote comes from a learner, so that the papers' measures explain its profit."""

    liquidity: Positive = 100.0
    """The depth b. More of it means steadier prices and a larger possible loss."""
    fee: NumberOrFee = 0.0
    """One of the fees, or a number: the maker's share of the money that changes hands."""
    depth_changes: tuple[DepthChange, ...] | None = None
    """When to add or withdraw liquidity, as in `[{ time = 50.0, factor = 2.0 }]`."""
    process: Process | None = None
    """Your own SimPy generator `process(env, maker)`, which runs the maker during a market."""
    parameters: dict[str, Any] | None = None
    """Keyword arguments for `process`."""

    @model_validator(mode="after")
    def _check_process(self) -> Self:
        if self.process:
            check_call(self.process, "maker", self.parameters or {})
        elif self.parameters:
            raise ValueError("a maker with no process has no use for parameters; remove them")
        return self

    def curve(self, prior: Floats) -> Curve:
        """A fresh curve that quotes `prior`."""
        raise NotImplementedError

    def loss_bound(self, prior: Floats) -> float | None:
        """The most that any flow can cost this maker, or None where no bound is proven."""
        return None

    def join(self, curve: Curve, commons: Commons) -> float | None:
        """Tie a fresh curve to what it shares with other markets' curves, if anything.

        It then has no bound of its own, and returns its share of the bound on their total.
        """
        return None

    def reads_the_clock(self) -> bool:
        """Whether its curve changes as the close nears. On a desk, the time stands at the open."""
        return False

    def is_entropic(self) -> bool:
        """Whether it prices on the logarithmic curve at a fixed liquidity, as hedging needs."""
        return False

    def label(self) -> str:
        """Its kind, and the settings that are not the defaults."""
        defaults = {
            k: plain(f.get_default(call_default_factory=True))
            for k, f in type(self).model_fields.items()
        }
        settings = [
            f"{key}={value['kind'] if isinstance(value, dict) else value}".removesuffix(".0")
            for key, value in self.to_dict().items()
            if key
            not in ("kind", "liquidity", "members", "weights", "record_weights", "parameters")
            and key != "depth_changes"
            and value != defaults[key]
        ]
        settings = [setting.replace("=True", "=true") for setting in settings]  # As in TOML.
        if isinstance(self.fee, Fee):
            keys = [f"fee.{k}={v}" for k, v in self.fee.to_dict().items() if k != "kind"]
            after = settings.index(f"fee={self.fee.kind}") + 1
            settings[after:after] = keys
        return " ".join([self.kind, *settings])

    def quoting(self, prior: Floats) -> Curve:
        """A fresh curve that quotes `prior`, and charges the fee."""
        if self.needs_a_clock:
            key = "process" if self.process else "depth_changes"
            raise InputError(
                f"a maker with {key} needs the clock of a run, so it cannot be replayed, stressed, "
                f"opened on its own or be a member of another; remove {key}"
            )
        curve = self.curve(prior)
        curve.set_tariff(as_fee(self.fee).tariff())
        return curve

    @property
    def needs_a_clock(self) -> bool:
        return bool(self.process or self.depth_changes)

    def left_alone(self) -> Self:
        """The same maker, with nothing that changes it in mid-market."""
        if not self.needs_a_clock:
            return self
        return self.model_copy(update=dict.fromkeys(BY_THE_CLOCK))

    def open(
        self, outcomes: int | None = None, prior: Sequence[float] | Floats | None = None
    ) -> Desk:
        """Open a market to trade with directly."""
        prices = opening_prices(outcomes, prior)
        return Desk(self.quoting(prices), self.loss_bound(prices))
