"""What happened in a run, laid out as tables."""

import numpy as np
import polars as pl

from ..agents.traders.population import Group
from ..analysis.results.recorder import weights_table
from ..analysis.results.result import Result
from ..market.order import REASONS
from .files import question_of
from .rounds import Rounds


def result_of(rounds: Rounds) -> Result:
    scenario = rounds.scenario
    tables = rounds.recorder.tables(rounds.facts)
    tables |= _trader_tables(rounds) | _network_tables(rounds) | _round_tables(rounds)
    if securities := rounds.question.securities:
        tables["securities"] = pl.DataFrame(
            {"security": securities.names, "payoffs": securities.payoffs.T}
        )
    info = {"kind": "run", "outcomes": list(scenario.market.names), "scenario": scenario.to_dict()}
    if question := question_of(scenario):
        info["question"] = question
    result = Result(info, tables | weights_table(rounds.weighed_curves))
    groups = rounds.population.groups
    result.memory = {group.spec.name: group.memories for group in groups if group.spec.process}
    result.maker_memory = rounds.maker.memory
    return result


def _trader_tables(rounds: Rounds) -> dict[str, pl.DataFrame]:
    population, outcomes = rounds.population, len(rounds.question.prior)
    groups = pl.Series("group", [group.spec.name for group in population.groups], pl.String)
    resolves = rounds.scenario.resolves
    vector = pl.Array(pl.Float64, outcomes)
    shares = rounds.round.holdings().shares
    traders = {
        "trader": np.arange(population.count),
        "group": groups.gather(population.column("group").astype(int)),
        "trades": population.column("trades").astype(int),
        "opening_cash": population.join(lambda group: group.opening_cash),
        "cash": population.cash(),
        "profit": pl.Series(rounds.profits + (0 if resolves else np.nan), nan_to_null=True),
        "expected_profit": pl.Series(
            rounds.expected_profits + (0 if rounds.scenario.world else np.nan),
            nan_to_null=True,
        ),
        "shares": pl.Series(shares, dtype=vector),
        "belief": pl.Series(population.column("belief").reshape(-1, outcomes), dtype=vector),
        "centrality": pl.Series(population.join(_centrality), nan_to_null=True),
    }
    group, reason = np.nonzero(rounds.refusals)
    refusals = {
        "group": groups.gather(group),
        "reason": pl.Series(REASONS).gather(reason),
        "orders": rounds.refusals[group, reason].astype(int),
    }
    return {"traders": pl.DataFrame(traders), "refusals": pl.DataFrame(refusals)}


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
    scores, names = rounds.scores, [group.spec.name for group in rounds.population.groups]
    if not scores:
        return {}
    tables = {
        "wealth": pl.DataFrame(
            {
                "market": np.arange(len(scores), dtype=np.int32).repeat(len(names)),
                "group": pl.Series(names * len(scores), dtype=pl.String),
                "wealth": np.concatenate([score.wealth for score in scores]),
            }
        )
    }
    if rounds.scenario.world:
        tables["polls"] = _stacked([score.polls for score in scores])
        tables["news"] = _stacked([score.news for score in scores])
    return tables


def _stacked(rounds: list[dict[str, np.ndarray]]) -> pl.DataFrame:
    """The rounds' columns as one table, with null for what is not known."""
    counts = [len(columns["time"]) for columns in rounds]
    table = {"market": pl.Series(np.repeat(np.arange(len(rounds), dtype=np.int32), counts))}
    for key in rounds[0]:
        values = np.concatenate([columns[key] for columns in rounds])
        unknown = np.isnan(values if values.ndim == 1 else values[:, 0])
        table[key] = pl.Series(values)
        if unknown.any():
            table[key] = pl.select(pl.when(pl.Series(~unknown)).then(table[key])).to_series()
    return pl.DataFrame(table)
