"""What a run is made of."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from html import escape
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from ..agents import Traders, World
from ..agents.engine.round import Engine
from ..agents.traders.groups import MAX_TRADERS
from ..agents.traders.investors import Investor
from ..agents.traders.population import Following
from ..agents.world.truths import FixedTruth
from ..analysis.formatting import label
from ..market import Lmsr, Maker, NoMaker, OrderBook
from ..market.book.rules import MAX_BATCHES, MAX_LEVELS, MAX_OUTCOMES
from ..market.parts import PER_OUTCOME, InputError, Model, Part, Positive, plain, suggest
from . import from_files  # noqa: F401 - defines the kinds that read files.
from .crowds import Crowds, check_crowds, left_open, settings_of
from .markets import MAX_MARKETS, Listing, Market, list_market
from .numeric import smooth_group, smooth_world, without_defaults
from .settings import change

MAX_HOLDINGS = 200_000_000
MAX_POLLED = 20_000_000
MAX_COHORTS = 100_000


class Carry(Model):
    """What passes from one round to the next."""

    wealth: bool = True
    """Traders keep their cash. Otherwise each round starts them afresh."""
    beliefs: bool = True
    """Traders keep all that they have drawn and learned. Otherwise new ones take their places."""
    truth: bool | None = None
    """A moving or hidden truth goes on from where it was. Left out, it does if beliefs are kept."""
    learner: bool = False
    """The maker keeps its state, and opens at its last quote. It then claims no loss bound."""


class Scenario(Model):
    """A market or several, their makers and their traders."""

    description: str = ""
    """The question that this scenario asks."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    """Every random draw follows from this."""
    replicate: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Which independent repeat of the seed this is. A study counts it up from 0."""
    horizon: Positive = 100.0
    """When the market closes, or the last of several may. Events due exactly then still happen."""
    engine: Engine = "compiled"
    """Whether built-in traders run together in compiled code, or each as a SimPy process."""
    rounds: Annotated[int, Field(ge=1, le=100_000)] = 1
    """How many times to run the market or markets, from time 0 to the horizon, with the same traders."""
    carry: Carry = Field(default_factory=Carry)
    """What passes from one round to the next."""
    auction: bool = False
    """Clear all investors' demand at one price at the close, with no maker: the frictionless yardstick."""
    market: Market = Field(default_factory=Market)
    """The outcomes."""
    markets: Annotated[tuple[Market, ...], Field(max_length=MAX_MARKETS)] = ()
    """In place of `market`: several at once, which the traders pay for from one wallet."""
    budget: Positive | None = None
    """The most that all markets together may lose: the sum of their loss bounds. `tune` keeps to it,
    and makers that are `self-sizing` with no budget of their own, or "pooled", draw on it."""
    maker: Maker = Field(default_factory=Lmsr)
    """The market maker. Each of several markets has its own, with these settings."""
    book: OrderBook | None = None
    """An order book in each market. The maker then stands inside it, or is "none"."""
    world: World | None = Field(default=None, validate_default=True)
    """The hidden truth. Without it, and without `market.outcome`, nothing is resolved."""
    traders: Annotated[tuple[Traders, ...], Field(max_length=10_000)] = ()
    """The groups of traders."""
    crowds: Annotated[Crowds, AfterValidator(check_crowds)] | None = None
    """Dotted keys of `traders` and `world`, in quotes, each with a value for every crowd. Seeds and
    replicates take the crowds in turn. A key that you set or vary no longer differs by crowd."""

    @field_validator("world", "traders")
    @classmethod
    def _suit_the_markets(cls, value: Any, info: ValidationInfo) -> Any:
        """Filled in here, so that these defaults are saved, and can be changed by dotted key."""
        if value is None and any(m.world is not None for m in info.data.get("markets", ())):
            return World()
        market = info.data.get("market")
        if not (value and market and market.range):
            return value
        return smooth_world(value) if isinstance(value, World) else tuple(map(smooth_group, value))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "markets" in self.model_fields_set and not self.markets:
            raise ValueError("markets: give at least one")
        if self.markets and "market" in self.model_fields_set:
            raise ValueError("give [market] or [[markets]], not both")
        for key in self.market.model_fields_set & {"name", "count", "maker", "world"}:
            raise ValueError(f"market.{key}: only an entry of [[markets]] takes it")
        if sum(market.count or 1 for market in self.markets) > MAX_MARKETS:
            raise ValueError(f"markets: a scenario can have {MAX_MARKETS:,} at most")
        _check_names("traders", "groups", [group.name for group in self.traders])
        _check_names("markets", "entries", [m.name for m in self.markets if m.name])
        _check_names("markets", "markets", [listing.name for listing in self.listings])
        self._check_size()
        self._check_makers()
        self._check_book()
        self._check_vectors()
        worlds = [listing.world for listing in self.listings if listing.world]
        if any(w.correlation for w in worlds) and all(type(w.truth) is FixedTruth for w in worlds):
            raise ValueError(
                'world.correlation: fixed truths cannot move together; try "drawn" ones'
            )
        return self

    def _check_size(self) -> None:
        widths = [len(listing.market.names) for listing in self.listings]
        if len(widths) * len(self.traders) > MAX_COHORTS:
            raise ValueError(f"markets × groups of traders is limited to {MAX_COHORTS:,}")
        positions = holdings = 0
        for spec, markets, each in self.followings:
            positions += spec.count * each
            holdings += spec.count * each * sum(widths[k] for k in markets) / len(markets)
        if positions > MAX_TRADERS or holdings > MAX_HOLDINGS:
            noun = (
                "traders" if len(widths) == 1 else "positions (traders × the markets they follow)"
            )
            raise ValueError(
                f"traders: {positions:,} {noun} with {round(holdings / positions):,} outcomes is past "
                f"the limit of {MAX_TRADERS:,}, or of {MAX_HOLDINGS:,} when multiplied by the outcomes"
            )
        polls = [listing.world.polls if listing.world else 1 for listing in self.listings]
        if self.rounds * sum(map(int.__mul__, polls, widths)) > MAX_POLLED:
            raise ValueError(
                f"rounds × world.polls × outcomes, over all markets, is limited to {MAX_POLLED:,}"
            )

    def _check_makers(self) -> None:
        first = self.listings[0]
        invests = (
            isinstance(g.strategy, Investor)
            and g.strategy.is_built_in()
            and not (g.process or g.flow)
            for g in self.traders
        )
        if self.auction and (not all(invests) or first.market.traded or len(self.listings) > 1):
            raise ValueError(
                "auction: it clears only kelly, cara, crra, risk-neutral and the bettors, in one "
                "market with no securities"
            )
        if self.auction and first.maker.needs_a_clock:
            raise ValueError("auction: it has no maker, so remove its process and depth_changes")
        for listing in self.listings:
            if listing.maker.is_budgeted and self.carry.learner and self.rounds > 1:
                raise ValueError("carry.learner: a maker on a budget must open each round afresh")
            for due in listing.maker.depth_changes or ():
                if due.time > self.horizon:
                    raise ValueError(
                        f"maker.depth_changes: time {due.time:g} is past the horizon, "
                        f"{self.horizon:g}"
                    )

    def _check_book(self) -> None:
        absent = [x.maker for x in self.listings if isinstance(x.maker, NoMaker)]
        if absent and not (self.book or self.auction):
            raise ValueError('maker: with "none" nobody could trade; add a [book]')
        if any(maker.needs_a_clock for maker in absent):
            raise ValueError('maker: "none" has no process or depth_changes')
        if not self.book:
            return
        if self.auction or any(listing.market.traded for listing in self.listings):
            raise ValueError(
                "book: it trades outcomes, so it takes no securities, events or auction"
            )
        widths = [len(listing.market.names) for listing in self.listings]
        if max(widths) > MAX_OUTCOMES or sum(widths) * self.book.ticks > MAX_LEVELS:
            raise ValueError(
                f"book: it is limited to {MAX_OUTCOMES} outcomes in a market, and {MAX_LEVELS:,} "
                "outcomes × ticks over all markets"
            )
        lives = self.rounds * sum(listing.closes - listing.opens for listing in self.listings)
        if self.book.batch and lives / self.book.batch > MAX_BATCHES:
            raise ValueError(
                f"book.batch: it makes {lives / self.book.batch:.3g} batches over all markets and "
                f"rounds, past the limit of {MAX_BATCHES:,}"
            )

    def _check_vectors(self) -> None:
        """Each vector has an entry for each outcome of every market that it is used in."""
        by_group = [list(_per_outcome(g, f"traders.{g.name}.")) for g in self.traders]
        for number, listing in {x.entry: (k, x) for k, x in enumerate(self.listings)}.values():
            own = {"market": listing.market, "maker": listing.maker, "world": listing.world}
            vectors = [
                pair for k, part in own.items() if part for pair in _per_outcome(part, f"{k}.")
            ]
            for following, pairs in zip(self.followings, by_group, strict=True):
                vectors += pairs if number in following.beliefs else []
            where = f" in the market “{listing.entry}”" if self.markets else ""
            for key, vector in vectors:
                if len(vector) != (outcomes := len(listing.market.names)):
                    raise ValueError(
                        f"{key}: has {len(vector)} entries for {outcomes} outcomes{where}"
                    )

    @cached_property
    def listings(self) -> list[Listing]:
        """Every market, with its own maker, world and times."""
        listings: list[Listing] = []
        for place, market in enumerate(self.markets or [self.market]):
            entry = market.name or (f"market-{place + 1}" if len(self.markets) > 1 else "market")
            try:
                listings += list_market(market, entry, self.maker, self.world, self.horizon)
            except InputError as error:
                key = f"markets.{market.name or place}" if self.markets else "market"
                raise InputError(f"{key}.{error}") from None
        return listings

    @cached_property
    def by_crowd(self) -> list[Self]:
        """A scenario for each of `crowds`."""
        try:
            return [change(self, own | {"crowds": None}) for own in settings_of(self.crowds or {})]
        except InputError as error:
            raise InputError(f"crowds: {error}") from None

    def drawn(self, repeat: int = 0) -> Self:
        """The scenario with the crowd whose turn it is, `repeat` replicates on."""
        if not self.crowds:
            return self
        return self.by_crowd[(self.seed + self.replicate + repeat) % len(self.by_crowd)]

    def giving_way_to(self, keys: Collection[str]) -> dict[str, Any]:
        """What `change` must set as well, so that no crowd undoes these keys."""
        if not self.crowds or "crowds" in keys:
            return {}
        return {"crowds": left_open(self.crowds, keys, [g.name for g in self.traders]) or None}

    def only_market(self, user: str) -> Listing:
        """The one market, for something that cannot take several."""
        if len(self.listings) > 1:
            raise InputError(
                f"{user} takes one market, and this scenario has {len(self.listings):,}"
            )
        return self.listings[0]

    @cached_property
    def followings(self) -> list[Following]:
        """For each group, the markets that it follows and its belief in each."""
        return [self._following(group) for group in self.traders]

    def _following(self, group: Traders) -> Following:
        listings, follows = dict(enumerate(self.listings)), group.follows
        if isinstance(follows, tuple):
            known = dict.fromkeys(name for x in self.listings for name in (x.entry, x.name))
            for name in (name for name in follows if name not in known):
                raise InputError(
                    f"traders.{group.name}.follows: unknown market {name!r}; {suggest(name, known)}"
                )
            listings = {
                k: x for k, x in listings.items() if x.name in follows or x.entry in follows
            }
        each = follows if isinstance(follows, int) else len(listings)
        if each > len(listings):
            raise InputError(
                f"traders.{group.name}.follows: {each:,} is more than the number of markets, "
                f"{len(listings):,}"
            )
        in_a_range = smooth_group(group).belief if self._has_ranges else group.belief
        beliefs = {k: in_a_range if x.market.range else group.belief for k, x in listings.items()}
        return Following(group, beliefs, each)

    @cached_property
    def depth_varies(self) -> bool:
        """Whether trades can change any market's depth. All tapes then record it, to be alike."""
        return any(listing.maker.depth_varies for listing in self.listings)

    @property
    def _has_ranges(self) -> bool:
        return any(market.range for market in self.markets)

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        del data["market" if self.markets else "markets"]
        if self._has_ranges:  # What was left out means one thing in a range and another elsewhere.
            data["traders"] = [without_defaults(group, "belief") for group in self.traders]
            data |= {"world": without_defaults(self.world, "truth")} if self.world else {}
        return data

    def _repr_html_(self) -> str:
        """In a notebook: a line for the market, the maker, the world and each group."""
        parts = {"seed": self.seed, "horizon": self.horizon, "rounds": self.rounds}
        rows: dict[str, Any] = {"scenario": parts}
        rows |= {f"market {k + 1}": _set_on(m) for k, m in enumerate(self.markets[:50])}
        rows |= {} if self.markets else {"market": _set_on(self.market)}
        rows |= {"maker": _set_on(self.maker)}
        rows |= {"world": _set_on(self.world)} if self.world else {}
        groups = [(g.name, _set_on(g, "name")) for g in self.traders[:50]]
        cells = "".join(
            f"<tr><th>{escape(name)}</th><td style='text-align: left'>{escape(label(keys)[:400])}</td></tr>"
            for name, keys in [*rows.items(), *groups]
        )
        return f"<p><b>{escape(self.description)}</b></p><table>{cells}</table>"

    @property
    def resolves(self) -> bool:
        """Whether any market is settled at its close."""
        return any(map(self.settles, self.listings))

    def settles(self, listing: Listing) -> bool:
        return bool(listing.world or listing.market.is_decided or self.rounds > 1)


def _check_names(key: str, noun: str, names: list[str]) -> None:
    for name in (name for name, count in Counter(names).items() if count > 1):
        raise ValueError(f"{key}: two {noun} are named {name!r}; give each its own name")


def _set_on(model: Model, *but: str) -> dict[str, Any]:
    """The keys that were given, with each inner part in brackets."""
    given = {"kind": model.kind} if isinstance(model, Part) else {}
    for key in (key for key in type(model).model_fields if key in model.model_fields_set - {*but}):
        value = getattr(model, key)
        given[key] = f"({label(_set_on(value))})" if isinstance(value, Model) else plain(value)
    return given


def _per_outcome(model: Model, path: str) -> Iterator[tuple[str, Any]]:
    """The vectors, at any depth, that should have an entry for each outcome."""
    for key in model.model_fields_set:
        value = getattr(model, key)
        items = value if isinstance(value, tuple) else [value]
        if value and PER_OUTCOME in type(model).__pydantic_fields__[key].metadata:
            rows = value if isinstance(value[0], tuple) else [value]
            yield from ((path + key, row) for row in rows)
        elif items and isinstance(items[0], Model):
            for k, item in enumerate(items):
                step = f"{key}.{getattr(item, 'name', k)}" if items is value else key
                yield from _per_outcome(item, f"{path}{step}.")
