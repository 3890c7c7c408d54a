"""The first page of a run, of one maker's replay, or of a stress test."""

from typing import Any

from ..figures.names import amount_of, cell_of
from ..figures.numeric import buckets_of
from ..figures.replay_facts import misfit_spoils
from ..figures.summary_keys import summarise
from ..formatting import number, outcome_name, plural, rounded
from ..results.result import Result
from . import assumptions
from .finder import forecast
from .numeric_text import forecast_of
from .run_text import ONE_DRAW, accuracy_of, brier_of_even_odds, money_of
from .story import Brief, Line, Story, TextTable
from .tiles import ERRORS, FORECASTERS, bound_tile, cost_tile, error_tile, worst_tile

Summary = dict[str, Any]
CLOSE = 0.005
"""In one run, forecasts whose errors are within this of each other are called about as good."""


def brief_of_result(result: Result, story: Story) -> Brief:
    if result.info["kind"] == "stress":
        return _stress(result, story)
    s, log = summarise(result.markets).row(0, named=True), result.info.get("log")
    metric = next((key for key in ERRORS if s.get(key) is not None), None)
    makers = result.makers if result.has_maker else []
    if log:
        if "liquidity" in makers[0]:  # A log can set each market's own.
            makers = [makers[0] | {"liquidity": b} for b in result.markets["liquidity"].unique()]
        source = assumptions.of_log(log, result.markets)
    else:
        source = [*assumptions.of_crowd(result.info["scenario"]), ONE_DRAW]
    assumed = [*source, *assumptions.of_makers(makers)]
    assumed += [assumptions.LIQUIDITY] if makers else []
    assumed += assumptions.of_accuracy(metric)
    if log and misfit_spoils(log, result.markets):
        return Brief(story.heading, story.answer, assumptions=assumed)
    answer = [*_forecast(result, s), *_outlay(result, s, story), *_verdict(result, s, metric)]
    table = _forecasters(result, s, metric) if metric else None
    covers = accuracy_of(result, s) if table else []
    if result.has_maker and result.last_loss_bound() is None:
        covers += money_of(result, s)[1:]  # The tiles and the list of figures have these.
    return Brief(story.heading, answer, _tiles(result, s, metric), table, assumed, covers)


def _forecast(result: Result, s: Summary) -> list[str]:
    if not result.is_programme and (buckets := buckets_of(result.info)):
        return forecast_of(result, s, buckets)
    if len(result.markets) > 1 or result.only_traded or not s["trades"]:
        return []
    price = forecast(result, result.markets.row(0, named=True), result.names())
    name, _, chance = price.rpartition(": ")
    name = outcome_name(name) if name.isdecimal() else f"“{name}”"
    who = "this maker" if "log" in result.info else "the market"
    return [f"At the close, {who} gave {name} a chance of {chance}."]


def _outlay(result: Result, s: Summary, story: Story) -> list[str]:
    """The story's first word on money, and on the book."""
    money = money_of(result, s) if result.has_maker else []
    money = money[:1] if result.last_loss_bound() is None else money
    return money + [text for text in story.answer if text.startswith(_OF_THE_VENUE)]


_OF_THE_VENUE = ("The luck", "On average the spread", "There was no maker", "The auction")


def _verdict(result: Result, s: Summary, metric: str | None) -> list[str]:
    if not metric or s.get(f"poll_{metric}") is None:
        return []
    lead = s[f"poll_{metric}"] - s[metric]
    how = "better than" if lead > 0 else "worse than"
    how = "about as well as" if abs(lead) < CLOSE else how
    return [f"In this run the market forecast {how} a poll of its traders. Another run may differ."]


def _tiles(result: Result, s: Summary, metric: str | None) -> list[Line]:
    errors = [error_tile(metric, s[metric])] if metric else []
    if not result.has_maker:
        if not result.has_book:
            return errors
        spread = Line("Spread", amount_of("spread", s["spread"]), "from best bid to best offer")
        filled = Line("Filled", amount_of("fill_rate", s["fill_rate"]), "of the shares ordered")
        return [spread, filled, *errors]
    is_expected = s.get("expected_profit") is not None
    profit = s["expected_profit" if is_expected else "profit"]
    costs = [] if profit is None else [cost_tile(profit, is_expected=is_expected)]
    return [*costs, worst_tile(s["worst_case_loss"]), bound_tile(s["loss_bound"]), *errors]


def _forecasters(result: Result, s: Summary, metric: str) -> TextTable | None:
    scores = {name: s.get(prefix + metric) for prefix, name in FORECASTERS.items()}
    if metric == "brier" and not result.only_traded:
        scores["even odds, with no market"] = brier_of_even_odds(result)
    own = "this maker's final prices" if "log" in result.info else "the market's final prices"
    rows = [
        [name, cell_of(metric, score)]
        for name, score in ({own: s[metric]} | scores).items()
        if score is not None
    ]
    note = "Lower is better."
    if metric == "brier" and (count := result.markets["brier"].count()) < 30:
        note += f" On {plural(count, 'outcome')}, a gap may well be luck."
    if s.get(f"poll_{metric}") is not None:
        note += " A poll is the traders' mean belief at the close."
    title = "Accuracy against the alternatives"
    return TextTable(title, ["", ERRORS[metric]], rows, note) if len(rows) > 1 else None


def _stress(result: Result, story: Story) -> Brief:
    s = result.summary()
    loss, bound = s["worst_case_loss"], s["loss_bound"]
    if bound is None or loss > bound:
        advice = "Do not rely on it to stay within a budget."
    else:
        advice = f"To run it, set aside {rounded(bound)} for each market like this one."
    tiles = [worst_tile(loss, "to the worst attack found, in the worst outcome"), bound_tile(bound)]
    if "sure_loss" in s:
        sure = "the most that a trader was found to gain at no risk"
        tiles.insert(0, Line("Sure loss", number(s["sure_loss"]), sure))
    found = story.answer[:3] if s.get("sure_loss") else story.answer[:1]
    breach = story.answer[-1:] if bound is None or loss > bound else []
    assumed = [
        f"One trader attacks a market of {plural(len(result.outcomes), 'outcome')}, and nobody else trades.",
        story.method[0],
        *(
            ["The search ran out of time, and a longer one may find more."]
            if s["cut_short"]
            else []
        ),
        *assumptions.of_makers(result.makers),
        assumptions.LIQUIDITY,
    ]
    return Brief(story.heading, [*found, *breach, advice], tiles, None, assumed, story.method)
