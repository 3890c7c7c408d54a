"""A run, a replay or a stress test in plain words."""

from typing import Any

import polars as pl

from ..figures.evidence import evidence_of
from ..figures.names import cell_of
from ..figures.summary_keys import summarise
from ..figures.vectors import as_lists, lengths_of
from ..formatting import made_or_lost, number, outcome_name, plural, rounded
from ..results.result import Result
from . import book_text, programme_text
from .learner_text import BROKEN_BOUND, diagnose, has_learner
from .lines import main_lines, papers_lines, settled_count
from .numeric_text import lead_with_forecast
from .replay_text import (
    by_market,
    calibration_table,
    depth_notes,
    predictability,
    question_of,
    reading_notes,
)
from .story import Story, TextTable

Summary = dict[str, Any]
ONE_DRAW = "This is one draw of the crowd and the world; a sweep gives means over many."


def tell(result: Result) -> Story:
    kind = result.info["kind"]
    s = summarise(result.markets).row(0, named=True) if kind == "replay" else result.summary()
    story = {"run": _run, "replay": _replay, "stress": _stress}[kind](result, s)
    lines, reasons = main_lines(result, s), diagnose(result.markets)
    if kind == "stress":
        # An attack is in phases, so its habits over the whole flow would mislead.
        return story._replace(lines=lines, details=papers_lines(s), detailed_reasons=reasons[2:])
    story = lead_with_forecast(story._replace(lines=lines), result, s)
    if not result.has_maker:
        return story
    if all(map(has_learner, result.makers)):
        lines = [*story.lines, *papers_lines(s)]
        return story._replace(lines=lines, reasons=[*story.reasons, *reasons])
    return story._replace(details=papers_lines(s), detailed_reasons=reasons)


def _kind(result: Result) -> str:
    """Such as "lmsr maker". An operator of several kinds is plainly the maker."""
    kinds = {maker["kind"] for maker in result.makers} - {"none"}
    return f"{kinds.pop()} maker" if len(kinds) == 1 else "maker"


def _run(result: Result, s: Summary) -> Story:
    groups = result.groups()
    usual = f"What does the {_kind(result)} earn, and how good are its prices?"
    if result.info["scenario"].get("auction"):
        usual = "How good is the price of one auction?"
        money = [
            f"The auction filled {plural(s['trades'], 'order')}, with no maker to gain or lose."
        ]
    elif result.has_maker:
        money = money_of(result, s)
    else:
        usual, money = "How well does the book work with no maker?", []
    notes = [*result.info.get("warnings", ()), *warnings(s, "requotes" in result.tables)]
    notes += [*_interventions(result), *filter(None, [s.get("idle_groups")])]
    notes += programme_text.programme_warnings(result, s)
    reasons, tables, method = [*_price_move(result), *_winners(groups)], _groups(groups), []
    if result.has_book:
        money += book_text.activity(result, s)
        reasons += book_text.refusals(result)
        tables += book_text.split_table(result, s)
    if result.is_programme:
        money[1:1] = programme_text.spread_of_profit(s)
        tables.insert(0, programme_text.by_market(result, s))
    if (len(result.markets) == 1 or result.is_programme) and s.get("truth_distance") is not None:
        method.append(ONE_DRAW)
    heading, answer = result.info.get("question") or usual, [*money, *accuracy_of(result, s)]
    return Story("Run", heading, answer, notes, tables=tables, reasons=reasons, method=method)


def _interventions(result: Result) -> list[str]:
    """What was done to the market that the maker's kind and settings do not tell."""
    notes = []
    for process in dict.fromkeys(m["process"] for m in result.makers if "process" in m):
        notes.append(f"The process “{process}” ran the maker, and may have changed its terms.")
    if result.info.get("by_hand"):
        notes.append("This run was steered by hand, so its scenario alone does not repeat it.")
    if shut_out := result.refusals.filter(reason="market closed")["orders"].sum():
        notes.append(f"While it was closed, the market refused {plural(int(shut_out), 'order')}.")
    return notes


def _replay(result: Result, s: Summary) -> Story:
    markets, log = result.markets, result.info["log"]
    evidence = predictability(evidence_of(result.info, markets))
    answer, reasons = (
        [*money_of(result, s), *evidence, *accuracy_of(result, s)],
        _price_move(result),
    )
    spoiler, doubts = depth_notes(log, markets)
    if spoiler:
        answer = [
            *spoiler,
            "At this liquidity, the figures below are no finding about the real market.",
        ]
        reasons = []
    tables = [by_market(markets, result.outcomes, s)] if len(markets) > 1 else []
    heading = question_of(markets) or f"What would a maker have earned on {log['files'][0]}?"
    return Story(
        "Replay",
        heading,
        answer,
        warnings(s) + doubts,
        tables=tables + calibration_table(markets),
        reasons=reasons,
        method=reading_notes(log, markets),
    )


def money_of(result: Result, s: Summary) -> list[str]:
    markets, maker = result.markets, f"The {_kind(result)}"
    count, noun = len(markets), "market" if "log" in result.info or result.is_programme else "round"
    trades = plural(s["trades"], "trade") + (f" in {plural(count, noun)}" if count > 1 else "")
    if "round" in markets:
        rounds = markets["round"].n_unique()
        trades = (
            f"{plural(s['trades'], 'trade')} in {rounds:,} rounds of {count // rounds:,} markets"
        )
    if result.has_book:  # Not all of the trades are the maker's.
        trades = f"its part of {trades}"
    outcomes = "outcomes" if count > 1 else "outcome"
    worst = f"in the worst {outcomes} it would have {made_or_lost(-s['worst_case_loss'])}"
    if s["loss_bound"] is not None:
        worst += f", and no trades could cost it more than {rounded(s['loss_bound'])}"
    elif (bound := result.last_loss_bound()) is not None:
        worst += f", and after its last change no trades could cost it more than {rounded(bound)}"
    if s["profit"] is None:
        return [f"{maker} filled {trades}; {worst}."]
    if "void" in markets and markets["void"].all():
        void = f"{'Every' if count > 1 else 'The'} market was void, so all trades were refunded."
        return [void, f"{maker} filled {trades} and made nothing; {worst}."]
    if (expected := s.get("expected_profit")) is None:
        partly = "void" in markets or markets["profit"].has_nulls()
        some = f" ({settled_count(markets)})" if partly else ""
        return [f"{maker} {made_or_lost(s['profit'], 'past')} on {trades}{some}; {worst}."]
    hope = made_or_lost(expected, "present")
    if "payout" in markets and not markets["payout"].has_nulls():
        luck = "At the payout that was set"
    else:
        luck = "As the outcomes fell" if count > 1 else f"As {_winner(result)} happened"
    real = made_or_lost(s["profit"], "past")
    return [
        f"{maker} could expect to {hope} on {trades}, given the true chances.",
        f"{luck}, it {real}; {worst}.",
    ]


def _winner(result: Result) -> str:
    name = result.names()[result.markets["outcome"][0]]
    return outcome_name(name) if name.isdecimal() else f"“{name}”"


def accuracy_of(result: Result, s: Summary) -> list[str]:
    if s.get("truth_distance") is not None:
        return _errors(result, s)
    if s["brier"] is None:
        return []
    score = f"The final prices have a Brier score of {rounded(s['brier'])} (0 is perfect)"
    if result.only_traded:
        return [f"{score}."]
    logged = s.get("logged_brier")
    own = "" if logged is None else f" and {rounded(logged)} for the log's own"
    return [f"{score}, against {rounded(brier_of_even_odds(result))} for even odds{own}."]


def _errors(result: Result, s: Summary) -> list[str]:
    def points(key: str) -> str:
        return f"{100 * s[key]:.1f}"

    mean = " on average" if len(result.markets) > 1 else ""
    price = f"The final prices were {points('truth_distance')} points from the true chances{mean}."
    if securities := result.only_traded:
        which = (
            f"of {securities.names[0]} was"
            if len(securities.names) == 1
            else "of the worst priced security was"
        )
        price = (
            f"The final price {which} {points('truth_distance')} points from its true value{mean}, "
            "where 100 points is the range of its payoffs."
        )
    if s.get("poll_truth_distance") is None:
        return [price]
    poll = f"A poll of the traders was {points('poll_truth_distance')} points off"
    if s.get("cash_poll_truth_distance") is None:
        return [price, f"{poll}."]
    if points("cash_poll_truth_distance") == points("poll_truth_distance"):
        return [price, f"{poll}, and so was one weighted by their cash."]
    return [price, f"{poll}, and one weighted by their cash {points('cash_poll_truth_distance')}."]


def brier_of_even_odds(result: Result) -> float:
    """Σ (1/d − x_i)² = Σ x_i² − 1/d, and Σ x_i² is 1 unless a market resolved to shares."""
    scored, squares = as_lists(result.markets.drop_nulls("brier")), pl.lit(1.0)
    if "payout" in scored:
        squares = (pl.col("payout") * pl.col("payout")).list.sum().fill_null(1)
    return scored.select(squares.mean()).item() - (1 / lengths_of(scored["prior"])).mean()


def _price_move(result: Result) -> list[str]:
    """A maker pays for every move of the price toward what happens."""
    markets = result.markets
    if len(markets) > 1 or (outcome := markets["outcome"][0]) is None or not markets["trades"][0]:
        return []
    if result.only_traded or not result.has_maker or "requotes" in result.tables:
        return []
    opening, closing = (markets[key][0][outcome] for key in ("prior", "prices"))
    return [
        f"The price of {_winner(result)}, which happened, went from {opening:.1%} to "
        f"{closing:.1%}; a maker pays for a rise in that price and gains from a fall."
    ]


def _winners(groups: pl.DataFrame) -> list[str]:
    key = "expected_profit" if groups["expected_profit"].count() else "profit"
    ranked = groups.drop_nulls(key).sort(key)["group", key].rows()
    if len(ranked) < 2 or not ranked[0][1] < 0 < ranked[-1][1]:
        return []
    (loser, loss), (winner, gain) = ranked[0], ranked[-1]
    made, lost = ("made", "lost") if key == "profit" else ("could expect to make", "to lose")
    return [
        f"Of the traders, “{winner}” {made} most ({rounded(gain)}) and "
        f"“{loser}” {lost} most ({rounded(-loss)})."
    ]


def _groups(groups: pl.DataFrame) -> list[TextTable]:
    if len(groups) < 2:
        return []
    money = {"profit": "profit"}
    if groups["expected_profit"].count():
        money = {"expected_profit": "expected profit", "profit": "as it fell"}
    counts = [key for key in ("traders", "orders", "trades") if key in groups]
    rates = {"fill_rate": "fill rate, %"} if "fill_rate" in groups else {}
    rows = [
        [
            row["group"],
            *(number(row[key]) for key in counts),
            *(cell_of(key, row[key]) for key in rates),
            *(number(row[key], signed=True) for key in money),
        ]
        for row in groups.head(20).iter_rows(named=True)
    ]
    note = f"The first 20 of {len(groups):,} groups are shown." if len(groups) > 20 else ""
    return [TextTable("By group", ["", *counts, *rates.values(), *money.values()], rows, note)]


def warnings(s: Summary, changes: bool = False) -> list[str]:
    """What a reader must not miss. `changes` is whether the maker changed in mid-market."""
    notes = []
    if s["diverged"]:
        notes.append(
            "Prices diverged: they swung from one extreme to the other while the maker's loss ran "
            "away. This is what the maker would really do against these traders."
        )
    elif s["loss_bound"] is None and changes:
        notes.append(
            "This maker changes its depth or its quote in mid-market. What that adds to its risk "
            "depends on the prices just then, so no loss bound is claimed in advance."
        )
    elif s["loss_bound"] is None:
        notes.append("This maker's loss has no proven bound: other trades could cost it far more.")
    elif s["worst_case_loss"] > s["loss_bound"] + 1e-9 * s["volume"]:
        notes.append(BROKEN_BOUND)
    if not s["trades"]:
        whose = "the maker's own" if changes else "still the opening ones"
        notes.append(f"Nobody traded, so the prices are {whose}.")
    return notes


def _stress(result: Result, s: Summary) -> Story:
    loss, bound, limits = s["worst_case_loss"], s["loss_bound"], result.info["limits"]
    answer = _gamed(result, s) if "sure_loss" in s else []
    found = f"The worst flow found costs the maker {number(loss)} in {plural(s['trades'], 'trade')}"
    how = f"the trader {s['attack']}" if "sure_loss" in s else s["attack"]
    answer.append(f"{found}, if the outcome goes the trader's way: {how}.")
    longer = " and ".join(map(number, s["longer_losses"])) + " with two and four times the trades"
    if bound is not None and loss > bound:
        answer.append(f"That BREAKS its stated bound of {number(bound)}, so the bound is wrong.")
    elif bound is not None:
        answer.append(f"No trades of any number or size can cost it more than {number(bound)}.")
    elif s["keeps_growing"]:
        answer.append(f"It has no proven bound, and the loss keeps growing: {longer}.")
    else:
        answer.append(f"It has no proven bound. The loss levelled off, at {longer}.")
    method = [
        f"The search tried up to {plural(limits['trades'], 'order')} of up to "
        f"{rounded(limits['max_size'])} shares each. What it finds is real, but it can miss an attack."
    ]
    if s["cut_short"]:
        method.append("It ran out of time; --seconds gives it more.")
    heading = f"Can the {_kind(result)} be gamed?"
    return Story("Stress test", heading, answer, method=method)


def _gamed(result: Result, s: Summary) -> list[str]:
    kind = result.makers[0]["kind"]
    if not s["sure_loss"]:
        return [
            f"No: the search found no way to game the {kind} maker. Every flow that it tried risks "
            "the trader's money, or gains nothing, in some outcome."
        ]
    trades = plural(len(result.table("exploit")), "trade")
    more = " More trades gain more." if s["sure_keeps_growing"] else ""
    return [
        f"Yes: the {kind} maker can be gamed.",
        f"A trader gains {number(s['sure_loss'])} in {trades}, whatever happens.",
        f"That trader {s['sure_attack']}.{more}",
    ]
