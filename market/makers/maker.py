"""What every maker has: a curve, a fee and a bound on its loss."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from ..desk import Desk
from ..native import Floats
from ..parts import InputError, Model, NonNegative, Part, Positive, plain
from ..processes import Process, check_call
from ..simplex import opening_prices
from .commons import Commons
from .curve import Curve
from .fees import Fee, NumberOrFee, as_fee
from .guard import Capped, Guarded, uncapped
from .pooling import BudgetPool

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
    sized_by: ClassVar[str] = "liquidity"
    """The key that a study sets to give it a certain loss bound."""

    liquidity: Positive = 100.0
    """The depth b. More of it means steadier prices and a larger possible loss."""
    budget: Positive | Literal["pooled"] | None = None
    """The most that it may lose, on the logarithmic curve only. "pooled" draws on the scenario's."""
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

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if self.is_budgeted and self.depth_changes:
            raise ValueError("a maker on a budget sets its own depth; remove depth_changes")
        return self

    def curve(self, prior: Floats) -> Curve:
        """A fresh curve that quotes `prior`."""
        raise NotImplementedError

    def loss_bound(self, prior: Floats) -> float | None:
        """The most that any flow can cost this maker, or None where no bound is proven."""
        return self.own_budget

    @property
    def is_budgeted(self) -> bool:
        """Whether a guard holds it to a budget, by changing its depth."""
        return self.budget is not None

    @property
    def own_budget(self) -> float | None:
        return None if self.budget == "pooled" else self.budget

    def within_budget(self, bound: float | None) -> float | None:
        """The lower of its own budget and of the bound that it would have without one."""
        return min((b for b in (bound, self.own_budget) if b is not None), default=None)

    def draws_on(self, pool: float | None) -> bool:
        """Whether it takes its budget from `pool`, which is that of all markets together."""
        return self.budget == "pooled"

    def nominal_liquidity(self, prior: Floats) -> float:
        """The depth that it is meant for, by which to size orders."""
        return self.liquidity

    @property
    def depth_varies(self) -> bool:
        """Whether trades can change its depth, so that the tape should record that."""
        return self.is_budgeted

    def enter(self, curve: Curve, commons: Commons) -> float | None:
        """`join` the other markets, and draw on their budget. Returns what `join` does."""
        if not isinstance(curve, Guarded):
            return self.join(curve, commons)
        # Thinning would void a bound that it shared with makers that have no budget to hold them.
        apart = commons.among_the_budgeted()
        share = self.join(uncapped(curve), apart)
        if self.draws_on(commons.budget):
            if BudgetPool not in commons.state:
                commons.state[BudgetPool] = BudgetPool(commons)
            return commons.state[BudgetPool].admit(curve, commons.round)
        if share is None:
            return None
        return self.within_budget(share if apart.is_alone(self) else None)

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
        if self.budget and not isinstance(curve, Guarded):
            curve = self._capped(curve)
        curve.set_tariff(as_fee(self.fee).tariff())
        return curve

    def _capped(self, curve: Curve) -> Curve:
        if not curve.logarithmic:
            raise InputError(
                f"maker.budget: only a maker on the logarithmic curve can take one, and this "
                f"{self.kind} maker is on another; remove it, and set the liquidity"
            )
        return Capped(curve, self.own_budget or math.inf)  # A pool funds it anew.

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
        if self.budget == "pooled":
            raise InputError('a maker on its own has no pool; give a budget in place of "pooled"')
        prices = opening_prices(outcomes, prior)
        return Desk(self.quoting(prices), self.loss_bound(prices))
