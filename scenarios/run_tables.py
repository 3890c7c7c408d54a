"""What happened in a run, laid out as tables."""

from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from ..agents.engine.live_market import LiveMarket
from ..agents.traders.population import Group
from ..analysis.figures.vectors import stacked
from ..analysis.results.recorder import weights_table
from ..analysis.results.result import Result
from ..market.order import REASONS
from .files import question_of
from .rounds import Rounds
from .scoring import DEALINGS, Score, expected_payout, standing_in


def result_of(rounds: Rounds) -> Result:
    scenario, first = rounds.scenario, rounds.scenario.listings[0]
    tables = rounds.recorder.tables(_names(rounds) | rounds.facts())
    tables |= _trader_tables(rounds) | _network_tables(rounds) | _round_tables(rounds)
    tables |= _securities_table(rounds) | weights_table(rounds.weighed_curves)
    looks = {"quotes": rounds.quotes, "levels": rounds.levels}
    tables |= {name: _by_market(markets) for name, markets in looks.items() if markets}
    info = {"kind": "run", "outcomes": list(first.market.names), "scenario": scenario.to_dict()}
    if scenario.markets:
        entries = {listing.entry: listing for listing in scenario.listings}
        info["entries"] = {
            name: {"market": listing.market.to_dict(), "maker": listing.maker.to_dict()}
            for name, listing in entries.items()
        }
    if question := question_of(scenario):
        info["question"] = question
    result = Result(info, tables)
    groups = rounds.population.groups
    result.memory = {group.spec.name: group.memories for group in groups if group.spec.process}
    result.maker_memory = rounds.stage.maker_memory
    return result


def _names(rounds: Rounds) -> dict[str, list[Any]]:
    """The columns that tell the markets of `[[markets]]` apart."""
    scenario = rounds.scenario
    listings = scenario.listings * scenario.rounds
    if not scenario.markets:
        is_timed = scenario.market.opens or scenario.market.closes
        return {key: [getattr(x, key) for x in listings] for key in ("opens", "closes") if is_timed}
    columns = {
        key: [getattr(x, key) for x in listings] for key in ("name", "entry", "opens", "closes")
    }
    columns["followers"] = rounds.followers
    if scenario.rounds > 1:
        columns["round"] = [k // len(scenario.listings) for k in range(len(listings))]
    if len({listing.market.names for listing in scenario.listings}) > 1:
        columns["names"] = [list(listing.market.names) for listing in listings]
    return columns


def _securities_table(rounds: Rounds) -> dict[str, pl.DataFrame]:
    """With several markets, it says which each row belongs to."""
    tables, several = [], len(rounds.series) > 1
    for market, line in enumerate(rounds.series * (rounds.scenario.rounds if several else 1)):
        if securities := line.question.securities:
            table = pl.DataFrame({"security": securities.names, "payoffs": securities.payoffs.T})
            tables.append(table.with_columns(market=pl.lit(market, pl.Int32)) if several else table)
    return {"securities": stacked(tables)} if tables else {}


def _trader_tables(rounds: Rounds) -> dict[str, pl.DataFrame]:
    population, scenario = rounds.population, rounds.scenario
    groups = pl.Series("group", [group.spec.name for group in population.groups], pl.String)
    sizes = [group.spec.count for group in population.groups]
    traders = {
        "trader": np.arange(population.count),
        "group": groups.gather(np.repeat(np.arange(len(sizes)), sizes)),
        "trades": rounds.trades,
        **rounds.dealings,
        "opening_cash": population.join(lambda group: group.opening_cash).astype(float),
        "cash": population.cash(),
        "profit": pl.Series(
            rounds.profits + (0 if scenario.resolves else np.nan), nan_to_null=True
        ),
        "expected_profit": pl.Series(
            rounds.expected_profits + (0 if scenario.world else np.nan), nan_to_null=True
        ),
    }
    tables, markets = {}, rounds.round.markets
    if len(markets) == 1:
        traders |= _holdings(markets[0])
    else:
        first = len(markets) * (scenario.rounds - 1)
        scores = rounds.scores[first:] if scenario.world else [None] * len(markets)
        pairs = zip(markets, scores, strict=True)
        tables["positions"] = stacked([_positions(*pair, first) for pair in pairs])
    traders["centrality"] = pl.Series(population.join(_centrality).astype(float), nan_to_null=True)
    group, reason = np.nonzero(rounds.refusals)
    refusals = {
        "group": groups.gather(group),
        "reason": pl.Series(REASONS).gather(reason),
        "orders": rounds.refusals[group, reason].astype(int),
    }
    return {"traders": pl.DataFrame(traders), "refusals": pl.DataFrame(refusals)} | tables


def _holdings(market: LiveMarket) -> dict[str, pl.Series]:
    outcomes = len(market.world.prior)
    vectors = {"shares": market.holdings().shares, "belief": market.column("belief")}
    kind = pl.Array(pl.Float64, outcomes)
    return {key: pl.Series(rows.reshape(-1, outcomes), dtype=kind) for key, rows in vectors.items()}


def _positions(market: LiveMarket, score: Score | None, first: int) -> pl.DataFrame:
    standing, resolution = standing_in(market), market.resolution
    unknown = np.full(len(market.world.prior), np.nan)
    paid = resolution.paid(len(unknown)) if resolution.settled else unknown
    columns = {
        "market": np.full(len(market.holders), first + market.number, np.int32),
        "trader": market.holders,
        "trades": market.trades(),
        **{key: market.accounts(key).astype(t) for key, t in DEALINGS.items() if market.book},
        "paid": market.holdings().paid.astype(float),
    }
    chances = {
        "expected_profit": expected_payout(market, score.polls) if score else unknown,
        "profit": paid,
    }
    profits = {key: pl.Series(standing.profits(p), nan_to_null=True) for key, p in chances.items()}
    return pl.DataFrame(columns | profits | _holdings(market))


def _centrality(group: Group) -> np.ndarray:
    """The share of the rest of the group who listen to each trader."""
    network, count = group.setup.network, group.spec.count
    if network is None:
        return np.full(count, np.nan)
    listeners = np.bincount(network.indices, minlength=count) - (network.diagonal() > 0)
    return listeners / max(count - 1, 1)


def _network_tables(rounds: Rounds) -> dict[str, pl.DataFrame]:
    edges = []
    for group in rounds.population.groups:
        if group.setup.network is not None:
            pairs = group.setup.network.tocoo()
            listener, speaker = (group.first + ends.astype(int) for ends in pairs.coords)
            edges.append(
                pl.DataFrame({"listener": listener, "speaker": speaker, "weight": pairs.data})
            )
    return {"edges": pl.concat(edges)} if edges else {}


def _round_tables(rounds: Rounds) -> dict[str, pl.DataFrame]:
    if not rounds.scenario.resolves:
        return {}
    names, count = [group.spec.name for group in rounds.population.groups], len(rounds.wealth)
    last_markets = len(rounds.series) * np.arange(1, count + 1, dtype=np.int32) - 1
    tables = {
        "wealth": pl.DataFrame(
            {
                "market": last_markets.repeat(len(names)),
                "group": pl.Series(names * count, dtype=pl.String),
                "wealth": np.concatenate(rounds.wealth),
            }
        )
    }
    if rounds.scenario.world:
        tables["polls"] = _by_market([score.polls for score in rounds.scores])
        tables["news"] = _by_market([score.news.columns() for score in rounds.scores])
    return tables


def _by_market(markets: list[dict[str, np.ndarray]]) -> pl.DataFrame:
    """The markets' columns as one table. Neighbours with as many outcomes are laid out together."""
    stretches = groupby(enumerate(markets), lambda pair: [c.shape[1:] for c in pair[1].values()])
    return stacked([_table(dict(stretch)) for _, stretch in stretches])


def _table(markets: dict[int, dict[str, np.ndarray]]) -> pl.DataFrame:
    """What is not known is null."""
    counts = [len(columns["time"]) for columns in markets.values()]
    table = {"market": pl.Series(np.repeat(np.array(list(markets), np.int32), counts))}
    for key in next(iter(markets.values())):
        values = np.concatenate([columns[key] for columns in markets.values()])
        unknown = np.isnan(values if values.ndim == 1 else values[:, 0])
        table[key] = pl.Series(values)
        if unknown.any():
            table[key] = pl.select(pl.when(pl.Series(~unknown)).then(table[key])).to_series()
    return pl.DataFrame(table)
