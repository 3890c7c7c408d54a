"""The options that say how to read a log and which maker it meets, for `replay` and `fit`."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .options import Makers, Settings, makers_from
from .study import Vary, _axes


def _column(meaning: str, *names: str) -> Any:
    return Option(*names, metavar="COLUMN", help=meaning)


@dataclass
class LogOptions:
    files: Annotated[list[Path], Argument(metavar="FILE...", help="A log, or its pages.")]
    makers: Makers = None
    vary: Vary = None
    points: Annotated[int | None, Option(help="How many values a range in --vary gets.")] = None
    mode: Annotated[str | None, Option(help="bundles, as logged; or prices, pushed toward.")] = None
    budget: Annotated[float | None, Option(help="The most that one push may cost.")] = None
    total_budget: Annotated[
        float | None, Option(help="The most that the maker may lose over all markets.")
    ] = None
    from_first_price: Annotated[
        bool, Option("--from-first-price", help="Open each market at its first logged price.")
    ] = False
    outcome: Annotated[
        list[str] | None,
        Option(
            metavar="[MARKET=]NAME",
            help="What happened, in all markets or one: an outcome, void, or the share that yes pays.",
        ),
    ] = None
    outcomes: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="A table of what happened, or the platform's reply on a market."
        ),
    ] = None
    outcome_column: Annotated[str | None, _column("What happened, in that table or the log.")] = (
        None
    )
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Use only these rows.")
    ] = None
    market: Annotated[list[str] | None, _column("Which market a row is of.")] = None
    time: Annotated[str | None, _column("When it happened.")] = None
    trader: Annotated[str | None, _column("Who traded.")] = None
    traded: Annotated[str | None, _column("Which outcome was traded.")] = None
    side: Annotated[str | None, _column("Buy or sell.")] = None
    size: Annotated[str | None, _column("How many shares.", "--size", "--shares")] = None
    unit: Annotated[float | None, Option(help="The shares in 1 of that column, such as 1e-6.")] = (
        None
    )
    price: Annotated[list[str] | None, _column("The price; or give one for each outcome.")] = None
    before: Annotated[str | None, _column("The price before the trade.")] = None
    price_of: Annotated[
        str | None, Option(metavar="OUTCOME", help="Whose price it is; traded for the row's own.")
    ] = None
    bundle: Annotated[list[str] | None, _column("Shares bought; give one for each outcome.")] = None
    ignore: Annotated[list[str] | None, _column("Leave this column out.")] = None
    rows: Annotated[str | None, Option(metavar="KEY", help="In JSON, the list of rows.")] = None
    scale: Annotated[str | None, Option(help="probability, cents or percent.")] = None
    decimal: Annotated[str | None, Option(help="The decimal mark: point or comma.")] = None
    dates: Annotated[str | None, Option(help="Day and month in dates: dmy or mdy.")] = None
    log_liquidity: Annotated[
        float | None, Option(help="Recover bundles from prices, for an LMSR this deep.")
    ] = None
    settings: Settings = None

    @property
    def inputs(self) -> list[Path]:
        return [*self.files, *(self.outcomes or ())]

    def arguments(self) -> dict[str, Any]:
        """Read the log, and give it with the other keywords of `replay`."""
        from ...market import InputError
        from .. import Scenario, change
        from ..settings import parse_settings

        changes = parse_settings(self.settings or ())
        names, prior, happened = (
            changes.pop(f"market.{key}", None) for key in ("outcomes", "prior", "outcome")
        )
        if stray := [key for key in changes if key.partition(".")[0] != "maker"]:
            raise InputError(
                f"{stray[0]}: a replay or a fit takes maker.*, market.outcomes, .prior and .outcome"
            )
        how = {"log": self._read(names, happened), "mode": self.mode, "budget": self.budget}
        how |= {"prior": "first" if self.from_first_price else prior, "points": self.points}
        how |= {"total_budget": self.total_budget} | (_axes({}, self.vary) if self.vary else {})
        chosen = makers_from(self.makers)
        # `--set` changes a lone maker. Of several, it sets the liquidity and fee that they share.
        usual = change(Scenario(), ({"maker": chosen[0]} if len(chosen) == 1 else {}))
        usual = change(usual, changes).maker
        return how | ({"maker": chosen, "usual": usual} if len(chosen) > 1 else {"maker": usual})

    def _read(self, names: Any, happened: Any) -> Any:
        from ..logs import Layout, read_log
        from ..settings import split_setting

        wanted = {}
        for column, value in map(split_setting, self.where or ()):
            wanted[column] = (*wanted.get(column, ()), value)
        layout = {key: getattr(self, key) for key in Layout.model_fields} | {"where": wanted}
        return read_log(
            self.files,
            outcome=_happened(self.outcome) if self.outcome else happened,
            outcomes=self.outcomes,
            outcome_column=self.outcome_column,
            names=_names(names),
            **{key: value for key, value in layout.items() if value is not None},
        )


def takes_a_log(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of `LogOptions` as an option, and pass them as the first argument."""
    shared = inspect.signature(LogOptions).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        command(LogOptions(**{name: given.pop(name) for name in shared}), **given)

    signature = inspect.Signature([*shared.values(), *own])
    vars(gathered)["__signature__"] = signature
    gathered.__annotations__ = {p.name: p.annotation for p in signature.parameters.values()}
    return gathered


def _names(outcomes: Any) -> tuple[str, ...]:
    from .. import Market

    return () if outcomes is None else Market.from_dict({"outcomes": outcomes}).names


def _happened(outcomes: list[str]) -> Any:
    from ...market import InputError

    # The = of a name such as >=50 separates nothing.
    pairs = [re.fullmatch(r"(.*[^<>=!])=(.+)", text) for text in outcomes]
    if all(pairs):
        return {pair[1]: pair[2] for pair in pairs if pair}
    if len(outcomes) > 1:
        raise InputError("give one --outcome for all markets, or MARKET=NAME for each")
    return outcomes[0]
