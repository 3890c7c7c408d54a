"""The summary's keys: what each means, and how it adds up over the markets of one result."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from ...market.parts import InputError, suggest
from .per_market import bound_of


def _total(key: pl.Expr) -> pl.Expr:
    # Added in order, the last digit does not depend on how polars splits the work.
    return key.fill_null(0).cum_sum().last()


def _sum(key: pl.Expr) -> pl.Expr:
    return pl.when(key.count() > 0).then(_total(key))


def _sum_if_all(key: pl.Expr) -> pl.Expr:
    return pl.when(key.null_count() == 0).then(_total(key))


def _root(key: pl.Expr) -> pl.Expr:
    return _sum(key**2).sqrt()


def _per(weight: str) -> Callable[[pl.Expr], pl.Expr]:
    total = _total(pl.col(weight))
    return lambda key: pl.when(key.count() > 0).then(_total(key * pl.col(weight)) / total)


def _mean(key: pl.Expr) -> pl.Expr:
    return _sum(key) / key.count()


_last = pl.Expr.last


class Key(NamedTuple):
    meaning: str
    combine: Callable[[pl.Expr], pl.Expr]


KEYS = {
    "trades": Key("Orders filled; with a book, each fill between two parties.", _sum),
    "orders": Key("With a book: orders placed, whether or not they filled.", _sum),
    "ordered": Key("With a book: the shares in those orders.", _sum),
    "fill_rate": Key("With a book: the share of those shares that filled.", _per("ordered")),
    "spread": Key(
        "With a book: the ask less the bid for one share, fees included, averaged over time. A "
        "missing bid is 0, and a missing ask 1.",
        _mean,
    ),
    "book_depth": Key(
        "With a book: the shares that a taker could buy, plus those they could sell, at a mean price "
        "within 5 points of the mid, fees included, averaged over time.",
        _mean,
    ),
    "one_sided_time": Key("With a book: the share of the time with only bids or only asks.", _mean),
    "empty_time": Key("With a book: the share of the time with neither.", _mean),
    "maker_share": Key("With a book: the maker's share of `volume`.", _per("volume")),
    "spread_income": Key("With a book: what the maker sold for above the mid, before fees.", _sum),
    "adverse_selection": Key(
        "With a book: its `profit` less `spread_income` and `fees`. Negative is a loss.", _sum
    ),
    "prices": Key("The final quote (of the last market, if there are several).", _last),
    "profit": Key("The maker's cash profit in the outcome that happened; null without one.", _sum),
    "expected_profit": Key(
        "Its mean over the true chances at the close; null without a world.", _sum
    ),
    "profit_sd": Key(
        "The standard deviation of `profit` about that: the luck of the outcome.", _root
    ),
    "profits": Key("The maker's cash profit in each outcome (of the last market).", _last),
    "worst_case_loss": Key("Its loss in the worst outcome. Negative is a sure profit.", _sum),
    "loss_bound": Key("The most that any flow could cost it; null if unproven.", _sum_if_all),
    "regret": Key("The worst-case loss had each bundle filled whole at the quote.", _sum),
    "clairvoyant_regret": Key(
        "The regret of a leader that sees each bundle coming, at the opening depth; null on a budget.",
        _sum_if_all,
    ),
    "estimation_gap": Key("The rest of the regret: the cost of not seeing it coming.", _sum_if_all),
    "revenue": Key("All that traders paid, fees included.", _sum),
    "fees": Key("The fees within that.", _sum),
    "book_fees": Key("With a book: the exchange's fees, which are not the maker's.", _sum),
    "volume": Key(
        "Cash paid for pure purchases, before fees: a sale counts as buying the rest.", _sum
    ),
    "shares": Key("The largest entry of each pure purchase, summed.", _sum),
    "slippage": Key("What traders paid above the quote per share, before fees.", _per("shares")),
    "deviation_l2": Key("Σ ‖p_t − p_(t−1)‖₂² over pure purchases p, from the second on.", _sum),
    "deviation_linf": Key("The same in the maximum norm.", _sum),
    "variation": Key("Σ ‖p_t − mean p‖₂².", _sum),
    "path": Key("Σ ‖p_t‖₂ ‖p_t − p_(t−1)‖₂, the term under the root in Theorem 3.", _sum),
    "autocorrelation": Key("Of each bundle with the last: + follows, − reverses.", _per("trades")),
    "leader_changes": Key("Times that the most sold outcome was strictly overtaken.", _sum),
    "leader_margin": Key("The leader's smallest lead after any trade (δ).", pl.Expr.min),
    "dominant_periods": Key("Runs of trades that buy most of the same outcome.", _sum),
    "single_outcome_share": Key("The share of trades that buy one outcome only.", _per("trades")),
    "diverged": Key("Whether prices swung from end to end while losses ran away.", pl.Expr.any),
    "brier": Key("Σ (price − what happened)² at the close: 0 is perfect, 2 is worst.", _mean),
    "log_score": Key("−ln of the closing price of what happened. Lower is better.", _mean),
    "logged_brier": Key("In a replay, the Brier score of the log's own final prices.", _mean),
    "poll_brier": Key("The Brier score of the traders' mean belief at the close.", _mean),
    "poll_log_score": Key("Its log score.", _mean),
    "cash_poll_brier": Key(
        "The Brier score of their mean belief, weighted by opening cash.", _mean
    ),
    "truth_distance": Key(
        "The final prices' error against the true chances; 0.05 is 5 points.", _mean
    ),
    "mean_truth_distance": Key("The same, averaged over the polls from open to close.", _mean),
    "poll_truth_distance": Key("How far the traders' final mean belief was from the truth.", _mean),
    "cash_poll_truth_distance": Key("The same for the mean weighted by opening cash.", _mean),
    "pooled_distance": Key(
        "How far the final prices were from the pooled posterior, if any.", _mean
    ),
    "median": Key(
        "With a range: the final prices' median (of the last market). A date is in days after the "
        "range's start.",
        _last,
    ),
    "interval_low": Key("The low end of their 80% interval: 10% of the price is below it.", _last),
    "interval_high": Key("Its high end: 10% of the price is above it.", _last),
    "true_median": Key("The median of the true chances at the close; null without a world.", _last),
    "median_error": Key(
        "How far `median` was from `true_median`, in the range's units or in days.", _mean
    ),
    "outcome_error": Key("How far it was from the middle of the bucket that happened.", _mean),
    "ranked_probability_score": Key(
        "The mean, over the edges between buckets, of (price of all below − whether that "
        "happened)²: 0 is perfect, 1 is worst.",
        _mean,
    ),
    "absorption_time": Key("The median time for the price to make half of a move on news.", _mean),
    "wealth_gini": Key(
        "Inequality of the traders' final cash: 0 is equal, 1 is one has all.", _last
    ),
    "group_profit": Key("As `group_profit.NAME`: what that group of traders made.", _sum),
    "group_expected_profit": Key("As `group_expected_profit.NAME`: what it could expect to.", _sum),
    "refused": Key("Orders that the ledger, a price limit or a position limit refused.", _sum),
    "idle_groups": Key("In words, which groups never traded and why; null if all did.", _last),
}
NEED_A_WORLD = (
    *(key for key in KEYS if key.endswith(("_distance", "expected_profit"))),
    *("absorption_time", "profit_sd", "true_median", "median_error"),
)
OF_AN_EXCHANGE = (
    "spread",
    "book_depth",
    "one_sided_time",
    "empty_time",
    "fill_rate",
    "maker_share",
)
NEED_A_BOOK = (
    *OF_AN_EXCHANGE,
    *("orders", "ordered", "book_fees", "spread_income", "adverse_selection"),
)
NEED_A_RANGE = (
    *("median", "interval_low", "interval_high", "true_median"),
    *("median_error", "outcome_error", "ranked_probability_score"),
)
OF_ONE_QUESTION = (
    *("prices", "profits", "median", "interval_low", "interval_high", "true_median"),
    *("median_error", "outcome_error"),
)
"""Over several markets at once these have no total or mean."""
BY_GROUP = ("group_profit", "group_expected_profit")
NEED_AN_OUTCOME = (
    "profit",
    "group_profit",
    "adverse_selection",
    "wealth_gini",
    "outcome_error",
    "ranked_probability_score",
    *(k for k in KEYS if k.endswith(("brier", "log_score"))),
)


def check_metric(name: str) -> None:
    """Refuse a name that is not a summary key with a single number."""
    scalars = [key for key in KEYS if key not in ("prices", "profits", "idle_groups", *BY_GROUP)]
    family, _, member = name.partition(".")
    if name not in scalars and not (member and family in ("price", *BY_GROUP)):
        choices = [*scalars, *(f"{key}.NAME" for key in BY_GROUP), "price.OUTCOME"]
        raise InputError(f"unknown figure {name!r}; {suggest(name, choices)}")


def summarise(markets: pl.DataFrame, run: pl.Series | None = None) -> pl.DataFrame:
    """The summary of these markets; or one for each value of `run`, which has one per market."""
    keys = {c: KEYS[name] for name in KEYS for c in markets.columns if c.partition(".")[0] == name}
    if "void" in markets and not markets["void"].all():  # A gain that was refunded is in no total.
        void, loss = pl.col("void").fill_null(False), pl.col("worst_case_loss")
        markets = markets.with_columns(
            pl.col("fees") * ~void, pl.when(void).then(loss.clip(0)).otherwise(loss)
        )
    if "bound_share" in markets:
        markets = markets.with_columns(loss_bound=bound_of(markets))
    table = markets.select(pl.lit(0) if run is None else run, *keys)
    by = table.columns[0]
    if table[by].n_unique() < len(table):
        combined = (key.combine(pl.col(name)).alias(name) for name, key in keys.items())
        table = table.group_by(by, maintain_order=True).agg(combined)
    return table.drop(by) if run is None else table
