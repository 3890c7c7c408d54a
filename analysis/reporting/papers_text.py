"""The papers' experiments in plain words."""

from ..formatting import number
from ..results.reproduction import PRINTED_TABLE_1_MEAN, PRINTED_TABLE_1_RANGE, Reproduction
from .story import Brief, Story, TextTable


def tell_of_papers(papers: Reproduction) -> Story:
    first, coins = papers.table("table1"), papers.final_flips()
    answer = [
        f"Table 1's claim holds on {(first['entropy'] > 0).sum()} of {len(first)} sequences, "
        "but its figures cannot be reproduced.",
        f"Table 2 is matched to within {_table2_gap(papers):.2f}, though its last row overstates the profit.",
        f"Figure 2's claims hold for {coins['claim_holds'].sum()} of {len(coins)} coins.",
    ]
    tables = [_table1(papers), _table2(papers), _figure2(papers)]
    return Story("The papers' experiments", "Do the papers' claims hold?", answer, tables=tables)


def brief_of_papers(papers: Reproduction, story: Story) -> Brief:
    first, coins = papers.table("table1"), papers.final_flips()
    profits, holds = (first["entropy"] > 0).sum(), coins["claim_holds"].sum()
    answer = [
        "Two papers claim that a market maker which learns from its orders can earn money, and "
        "say which of two rules for sizing bets does better.",
        f"On orders that were made to suit it, the learner profits in {profits} of {len(first)} "
        "trials. That does not show that it would profit from real traders: replay a log of your "
        "own before you rely on it.",
    ]
    rows = [
        ["a learner profits from long swings", f"holds in {profits} of {len(first)} trials"],
        ["how much it profits from them", "cannot be checked, as the paper omits its data"],
        [
            "its profit when the favourite alternates",
            f"matched to within {_table2_gap(papers):.2f}, but one figure is overstated",
        ],
        ["which betting rule wins", f"holds in {holds} of {len(coins)} cases"],
    ]
    assumed = [
        "All orders and bets are artificial, and built from the papers' descriptions.",
        "The orders are fixed in advance, so nobody reacts to the prices or tries to game them.",
    ]
    table = TextTable("Claim by claim", ["claim", "finding"], rows)
    return Brief(story.heading, answer, (), table, assumed, story.answer)


def _table2_gap(papers: Reproduction) -> float:
    return max(abs(row["papers_measure"] - row["printed"]) for row in papers.summary()["table2"])


def _table1(papers: Reproduction) -> TextTable:
    first = papers.table("table1")
    names = {
        "entropy": "ours, entropy",
        "euclidean": "ours, Euclidean",
        "no_optimism": "ours, entropy without optimism",
    }
    rows = [["printed", *map(number, (PRINTED_TABLE_1_MEAN, *PRINTED_TABLE_1_RANGE))]]
    for key, name in names.items():
        rows.append([name, *map(number, (first[key].mean(), first[key].min(), first[key].max()))])
    return TextTable(
        "Negative regrets, Table 1: profit on 100 sequences with low deviation and strong leaders",
        ["", "mean", "least", "most"],
        rows,
        "The paper gives neither its sequences nor their length or dimension, so only its claim "
        "of a profit can be tested; the sizes are not comparable. Ours have 1,000 rounds, two "
        "outcomes and a new leader every 8 to 20 rounds. Its range is of the ten that it lists.",
    )


def _table2(papers: Reproduction) -> TextTable:
    keys = ("periods", "printed", "papers_measure", "minus_regret", "sure_cash")
    return TextTable(
        "Negative regrets, Table 2: profit on 100 trades with alternating dominant experts",
        ["periods", "printed", "ours, by its measure", "true −regret", "sure cash profit"],
        [[number(row[key]) for key in keys] for row in papers.summary()["table2"]],
        "The paper takes the best expert to earn 50. With five periods it earns 60, so the last "
        "row is 10 too high. The small gaps that remain are unexplained. "
        "Cash is higher than −regret because traders pay for slippage.",
    )


def _figure2(papers: Reproduction) -> TextTable:
    coins = papers.final_flips()
    rows = [
        [
            row["coin"],
            f"{row['kt']:.1f}",
            f"{row['cocob']:.1f}",
            f"{row['cocob_over_kt']:+.1f} ± {1.96 * row['standard_error']:.1f}",
            "KT" if row["binary"] else "COCOB",
            "holds" if row["claim_holds"] else "fails",
        ]
        for row in coins.iter_rows(named=True)
    ]
    best = papers.table("figure2").filter("binary")["kt_best_run"].exp().max()
    return TextTable(
        "One coin, Figure 2: mean ln(wealth / the best fixed fraction's) after 10,000 flips",
        ["coin", "KT", "COCOB", "COCOB − KT", "claimed winner", "claim"],
        rows,
        "Both bettors stake less than Kelly, so the bolder one wins: in the long run COCOB, "
        "exactly when E|g| < |μ|/atanh|μ| for a coin g of mean μ. On a nearly fair ±1 coin KT's "
        "edge needs far more flips to show. The paper also has KT beating the best fixed "
        f"fraction on ±1 coins; it can never pass half of it, and here reached {best:.2f}.",
    )
