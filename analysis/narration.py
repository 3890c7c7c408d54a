"""A run or a replay in plain words."""

from typing import TYPE_CHECKING, Any

import polars as pl

from .diagnosis import BROKEN_BOUND, diagnose
from .replays import by_market, calibration_table, depth_notes, ending, reading_notes
from .story import Line, Story, Table
from .summary import summarise
from .words import listing, made_or_lost, number, outcome_name, plural, price_list, rounded

if TYPE_CHECKING:
    from .result import Result


def tell(result: "Result") -> Story:
    kind, markets = result.info["kind"], result.markets
    s = summarise(markets).row(0, named=True) if kind == "replay" else result.summary()
    figures, reasons = lines(result, s), diagnose(markets)
    if kind == "stress":
        # An attack is in phases, so its habits over the whole flow would mislead.
        return Story("Stress test", _stress_answer(s), lines=figures, reasons=reasons[2:])
    answer, reasons = [_money(result, s), *_accuracy(result, s)], _price_move(result) + reasons
    if kind == "run":
        groups = result.groups()
        notes = [*result.info.get("warnings", ()), *warnings(s), *_idle(groups)]
        return Story("Run", answer, notes, figures, _groups(groups), _winners(groups) + reasons)
    tables = [by_market(markets, result.outcomes, s)] if len(markets) > 1 else []
    tables += calibration_table(markets)
    log = result.info["log"]
    spoiler, doubts = depth_notes(log, markets)
    if spoiler:
        answer, reasons = (
            [
                *spoiler,
                "At this liquidity, the figures below are no finding about the real market.",
            ],
            [],
        )
    method = reading_notes(log, markets)
    return Story("Replay", answer, warnings(s) + doubts, figures, tables, reasons, method)


def _money(result: "Result", s: dict[str, Any]) -> str:
    maker = result.info.get("scenario", result.info)["maker"]["kind"]
    count, resolved = len(result.markets), result.markets["profit"].count()
    void = result.markets["void"].sum() if "void" in result.markets else 0
    trades = plural(s["trades"], "trade") + f" in {count:,} markets" * (count > 1)
    at_worst = made_or_lost(-s["worst_case_loss"])
    worst = f"in the worst outcome{'s' * (count > 1)} it would have {at_worst}"
    bound = f", and no flow could cost it more than {rounded(s['loss_bound'])}" * (
        s["loss_bound"] is not None
    )
    if s["profit"] is None:
        return f"The {maker} maker filled {trades}; {worst}{bound}."
    if void == count:
        return (
            f"{'Every' if count > 1 else 'The'} market was void, so the {maker} maker refunded its "
            f"{trades} and made nothing; {worst}{bound}."
        )
    some = f" ({_settled(result.markets)})" if void or resolved < count else ""
    return f"The {maker} maker {made_or_lost(s['profit'])} on {trades}{some}; {worst}{bound}."


def _settled(markets: pl.DataFrame) -> str:
    void = int(markets["void"].sum()) if "void" in markets else 0
    resolved = f"{markets['profit'].count() - void:,} resolved"
    return f"{resolved}, {void:,} void" if void else resolved


def _accuracy(result: "Result", s: dict[str, Any]) -> list[str]:
    if s.get("truth_distance") is not None:
        price, poll = (f"{100 * s[key]:.1f}" for key in ("truth_distance", "poll_truth_distance"))
        return [
            f"The final prices were {price} points from the truth; a poll of the traders was {poll} off."
        ]
    if s["brier"] is None:
        return []
    even, logged = _brier_of_even_odds(result), s.get("logged_brier")
    own = f" and {rounded(logged)} for the log's own" * (logged is not None)
    return [
        f"The final prices have a Brier score of {rounded(s['brier'])} (0 is perfect), "
        f"against {rounded(even)} for even odds{own}."
    ]


def _brier_of_even_odds(result: "Result") -> float:
    """Σ (1/d − x_i)² = Σ x_i² − 1/d, and Σ x_i² is 1 unless a market resolved to shares."""
    scored, squares = result.markets.drop_nulls("brier"), pl.lit(1.0)
    if "payout" in scored:
        squares = (pl.col("payout") * pl.col("payout")).arr.sum().fill_null(1)
    return scored.select(squares.mean()).item() - 1 / len(result.outcomes)


def _price_move(result: "Result") -> list[str]:
    """A maker pays for every move of the price toward what happens."""
    markets = result.markets
    if len(markets) > 1 or (outcome := markets["outcome"][0]) is None or not markets["trades"][0]:
        return []
    opening, closing = (markets[key][0][outcome] for key in ("prior", "prices"))
    return [
        f"The price of {outcome_name(result.names()[outcome])}, which happened, went from {opening:.1%} to "
        f"{closing:.1%}; a maker pays for a rise in that price and gains from a fall."
    ]


def _winners(groups: pl.DataFrame) -> list[str]:
    ranked = groups.drop_nulls("profit").sort("profit")["group", "profit"].rows()
    if len(ranked) < 2 or not ranked[0][1] < 0 < ranked[-1][1]:
        return []
    (loser, loss), (winner, gain) = ranked[0], ranked[-1]
    return [
        f"Of the traders, “{winner}” made most ({rounded(gain)}) and "
        f"“{loser}” lost most ({rounded(-loss)})."
    ]


def _idle(groups: pl.DataFrame) -> list[str]:
    idle = [f"“{name}”" for name in groups.filter(trades=0)["group"]]
    if not 0 < len(idle) < len(groups):
        return []
    who = listing(idle) if len(idle) <= 4 else f"{len(idle):,} groups"
    return [f"Nobody in {who} traded. If they should have, check their schedule and cash."]


def _groups(groups: pl.DataFrame) -> list[Table]:
    if len(groups) < 2:
        return []
    rows = [
        [
            row["group"],
            *(number(row[key]) for key in ("traders", "trades")),
            number(row["profit"], True),
        ]
        for row in groups.head(20).iter_rows(named=True)
    ]
    note = f"The first 20 of {len(groups):,} groups are shown." * (len(groups) > 20)
    return [Table("By group", ["", "traders", "trades", "profit"], rows, note)]


def lines(result: "Result", s: dict[str, Any]) -> list[Line]:
    """The summary as a newcomer reads it."""
    markets = result.markets
    several, outcome = len(markets) > 1, markets["outcome"][-1]
    refused = f"; {s['refused']:,} more were refused" if s.get("refused") else ""
    rows = [Line("Trades", number(s["trades"]), f"orders filled{refused}")]
    if several:
        rows.append(Line("Markets", number(len(markets)), _settled(markets)))
    else:
        rows.append(Line("Final prices", price_list(result.outcomes, s["prices"]), "the forecast"))
    if named := s.get("security_prices"):
        shown = ", ".join(f"{name}: {number(price)}" for name, price in list(named.items())[:6])
        rows.append(Line("Securities", shown + ", ..." * (len(named) > 6), "their final prices"))
    if s["profit"] is None:
        rows.append(Line("Maker's profit", "–", "unknown, as no outcome is given"))
    else:
        where = (
            "over the resolved markets"
            if several
            else ending(markets.row(0, named=True), result.names())
        )
        if outcome is not None and not several:
            where = f"{outcome_name(where)} happened"
        rows.append(Line("Maker's profit", number(s["profit"], signed=True), where))
    worst = "had the worst outcome happened" + "; negative is a sure profit" * (
        s["worst_case_loss"] < 0
    )
    rows.append(Line("Worst-case loss", number(s["worst_case_loss"]), worst))
    if s["loss_bound"] is None:
        rows.append(Line("Loss bound", "none", "this maker can lose without limit"))
    else:
        rows.append(Line("Loss bound", number(s["loss_bound"]), "no flow can cost the maker more"))
    if s.get("truth_distance") is not None:
        points = f"{100 * s['truth_distance']:.1f} points"
        rows.append(Line("Off the truth", points, "the final prices' error"))
    if s["brier"] is not None:
        rows.append(Line("Brier score", number(s["brier"]), "of the final prices; 0 is perfect"))
    if s["fees"]:
        rows.append(Line("Fees", number(s["fees"]), "included in the profit"))
    return [
        *rows,
        Line("Volume", number(s["volume"]), "cash spent on shares"),
        Line("Regret", number(s["regret"]), "worst-case loss, had orders filled at the quote"),
        Line("Deviation", number(s["deviation_l2"]), "how much orders differ in turn (L2)"),
        Line("Leader changes", number(s["leader_changes"]), "of the most sold outcome"),
    ]


def warnings(s: dict[str, Any]) -> list[str]:
    """What a reader must not miss."""
    notes = []
    if s["diverged"]:
        notes.append(
            "Prices diverged: they swung from one extreme to the other while the maker's loss ran "
            "away. This is what the maker would really do against this flow."
        )
    elif s["loss_bound"] is None:
        notes.append("This maker's loss has no proven bound: another flow could cost it far more.")
    elif s["worst_case_loss"] > s["loss_bound"]:
        notes.append(BROKEN_BOUND)
    if not s["trades"]:
        notes.append("Nobody traded, so the prices are still the prior.")
    return notes


def _stress_answer(s: dict[str, Any]) -> list[str]:
    loss, bound = s["worst_case_loss"], s["loss_bound"]
    found = f"The worst flow found costs the maker {number(loss)} in {plural(s['trades'], 'trade')}"
    longer = " and ".join(map(number, s["longer_losses"])) + " with two and four times the trades"
    if bound is not None and loss > bound:
        outlook = f"That BREAKS its stated bound of {number(bound)}, so the bound is wrong."
    elif bound is not None:
        outlook = f"No flow of any length or size can cost it more than {number(bound)}."
    elif s["keeps_growing"]:
        outlook = f"It has no proven bound, and the loss keeps growing: {longer}."
    else:
        outlook = f"It has no proven bound. The loss levelled off, at {longer}."
    return [f"{found}: {s['attack']}.", outlook] + ["The numerical search ran out of time."] * s[
        "cut_short"
    ]
