"""The command that puts a real log through makers."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .options import (
    Details,
    Json,
    Makers,
    Out,
    Overwrite,
    Plugins,
    Seed,
    Settings,
    deliver,
    makers_from,
)
from .study import Vary, _axes


def _column(meaning: str, *names: str) -> Any:
    return Option(*names, metavar="COLUMN", help=meaning)


def replay(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="A log, or its pages.")],
    makers: Makers = None,
    vary: Vary = None,
    points: Annotated[int | None, Option(help="How many values a range in --vary gets.")] = None,
    mode: Annotated[
        str | None, Option(help="bundles, as logged; or prices, pushed toward.")
    ] = None,
    budget: Annotated[float | None, Option(help="The most that one push may cost.")] = None,
    total_budget: Annotated[
        float | None, Option(help="The most that the maker may lose over all markets.")
    ] = None,
    from_first_price: Annotated[
        bool, Option("--from-first-price", help="Open each market at its first logged price.")
    ] = False,
    outcome: Annotated[
        list[str] | None,
        Option(
            metavar="[MARKET=]NAME",
            help="What happened, in all markets or one: an outcome, void, or the share that yes pays.",
        ),
    ] = None,
    outcomes: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="A table of what happened, or the platform's reply on a market."
        ),
    ] = None,
    outcome_column: Annotated[
        str | None, _column("What happened, in that table or the log.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Use only these rows.")
    ] = None,
    market: Annotated[list[str] | None, _column("Which market a row is of.")] = None,
    time: Annotated[str | None, _column("When it happened.")] = None,
    trader: Annotated[str | None, _column("Who traded.")] = None,
    traded: Annotated[str | None, _column("Which outcome was traded.")] = None,
    side: Annotated[str | None, _column("Buy or sell.")] = None,
    size: Annotated[str | None, _column("How many shares.", "--size", "--shares")] = None,
    unit: Annotated[
        float | None, Option(help="The shares in 1 of that column, such as 1e-6.")
    ] = None,
    price: Annotated[list[str] | None, _column("The price; or give one for each outcome.")] = None,
    before: Annotated[str | None, _column("The price before the trade.")] = None,
    price_of: Annotated[
        str | None, Option(metavar="OUTCOME", help="Whose price it is; traded for the row's own.")
    ] = None,
    bundle: Annotated[
        list[str] | None, _column("Shares bought; give one for each outcome.")
    ] = None,
    ignore: Annotated[list[str] | None, _column("Leave this column out.")] = None,
    rows: Annotated[str | None, Option(metavar="KEY", help="In JSON, the list of rows.")] = None,
    scale: Annotated[str | None, Option(help="probability, cents or percent.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark: point or comma.")] = None,
    dates: Annotated[str | None, Option(help="Day and month in dates: dmy or mdy.")] = None,
    log_liquidity: Annotated[
        float | None, Option(help="Recover bundles from prices, for an LMSR this deep.")
    ] = None,
    settings: Settings = None,
    seed: Seed = None,
    plugins: Plugins = None,
    details: Details = False,
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Put a real log through one maker or several, at one setting or many.

    Reads Manifold, Polymarket, Kalshi and PredictIt exports, and tables of bundles, trades or
    prices. Where a column's meaning is not certain, it asks. A replay draws nothing at random, so
    --seed changes nothing.
    """

    def work() -> Any:
        from ...market import InputError
        from .. import Scenario, change, read_log, replaying
        from ..settings import parse_settings, split_setting

        changes, wanted = parse_settings(settings or ()), {}
        names, prior, happened = (
            changes.pop(f"market.{key}", None) for key in ("outcomes", "prior", "outcome")
        )
        if stray := [key for key in changes if key.partition(".")[0] != "maker"]:
            raise InputError(
                f"{stray[0]}: a replay takes maker.*, market.outcomes, .prior and .outcome"
            )
        for column, value in map(split_setting, where or ()):
            wanted[column] = (*wanted.get(column, ()), value)
        log = read_log(
            files,
            outcome=_happened(outcome) if outcome else happened,
            outcomes=outcomes,
            outcome_column=outcome_column,
            names=_names(names),
            **{"market": market or (), "time": time, "trader": trader, "traded": traded},
            **{"side": side, "size": size, "unit": unit, "bundle": bundle or ()},
            **{"price": price or (), "before": before, "price_of": price_of, "scale": scale},
            **{"ignore": ignore or (), "where": wanted, "rows": rows},
            **{"decimal": decimal, "dates": dates, "log_liquidity": log_liquidity},
        )
        how: Any = {"mode": mode, "budget": budget, "prior": "first" if from_first_price else prior}
        how |= {"points": points, "total_budget": total_budget} | (_axes({}, vary) if vary else {})
        chosen = makers_from(makers)
        # `--set` changes a lone maker. Of several, it sets the liquidity and fee that they share.
        usual = change(Scenario(), ({"maker": chosen[0]} if len(chosen) == 1 else {}))
        usual = change(usual, changes).maker
        if len(chosen) > 1:
            return replaying.replay(log, chosen, usual=usual, **how)
        return replaying.replay(log, usual, **how)

    deliver(
        work, plugins, as_json, out, overwrite, inputs=[*files, *(outcomes or ())], details=details
    )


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
