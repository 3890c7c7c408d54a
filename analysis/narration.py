"""A run or a replay in plain words."""

from typing import TYPE_CHECKING

from .diagnosis import diagnose
from .story import Line, Story
from .words import number, plural, price_list

if TYPE_CHECKING:
    from .result import Result


def tell(result: "Result") -> Story:
    if result.info["kind"] == "stress":
        return Story("Stress test", _stress_answer(result), [], lines(result), [], diagnose(result))
    return Story("Run", [], warnings(result), lines(result), [], diagnose(result))


def lines(result: "Result") -> list[Line]:
    """The summary as a newcomer reads it."""
    s, markets = result.summary(), result.markets
    several, outcome = len(markets) > 1, markets["outcome"][-1]
    resolved = markets["outcome"].count()
    refused = f"; {s['refused']:,} more were refused" if s.get("refused") else ""
    rows = [Line("Trades", number(s["trades"]), f"orders filled{refused}")]
    if several:
        rows.append(Line("Markets", number(len(markets)), f"{resolved:,} of them resolved"))
    else:
        rows.append(Line("Final prices", price_list(result.outcomes, s["prices"]), "the forecast"))
    if named := s.get("security_prices"):
        shown = ", ".join(f"{name}: {number(price)}" for name, price in list(named.items())[:6])
        rows.append(Line("Securities", shown + ", ..." * (len(named) > 6), "their final prices"))
    if s["profit"] is None:
        rows.append(Line("Maker's profit", "–", "unknown, as no outcome is given"))
    else:
        where = "over the resolved markets" if several else f"{result.outcomes[outcome]} happened"
        rows.append(Line("Maker's profit", number(s["profit"], signed=True), where))
    worst = "had the worst outcome happened" + "; negative is a sure profit" * (
        s["worst_case_loss"] < 0
    )
    rows.append(Line("Worst-case loss", number(s["worst_case_loss"]), worst))
    if s["loss_bound"] is None:
        rows.append(Line("Loss bound", "none", "this maker can lose without limit"))
    else:
        rows.append(Line("Loss bound", number(s["loss_bound"]), "no flow can cost the maker more"))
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


def warnings(result: "Result") -> list[str]:
    """What a reader must not miss."""
    s, notes = result.summary(), []
    if s["diverged"]:
        notes.append(
            "Prices diverged: they swung from one extreme to the other while the maker's loss ran "
            "away. This is what the maker would really do against this flow."
        )
    elif s["loss_bound"] is None:
        notes.append("This maker's loss has no proven bound: another flow could cost it far more.")
    if not s["trades"]:
        notes.append("Nobody traded, so the prices are still the prior.")
    return notes


def _stress_answer(result: "Result") -> list[str]:
    s = result.summary()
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
