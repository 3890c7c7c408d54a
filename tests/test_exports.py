"""Platforms' exports are read right, and any other layout is read right or asked about."""

import json
import math
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from oddsmith.analysis import load_result
from oddsmith.market import InputError, Lmsr
from oddsmith.scenarios import read_log, replay

LOGS = Path(__file__).parent / "fixtures" / "logs"
DEEP = ("--set", "maker.liquidity=100")


def lmsr(net_shares, opening=0.5):
    """The price of the first of two outcomes at liquidity 100."""
    return 1 / (1 + (1 / opening - 1) * math.exp(-net_shares / 100))


def closes(summary):
    return [market["prices"][0] for market in summary["markets"]]


def first_answers(refusal):
    """The first option under each question."""
    lines = refusal.splitlines()
    firsts = [b for a, b in zip(lines, lines[1:]) if a.endswith("?")]  # noqa: B905, RUF007
    return [word for line in firsts for word in shlex.split(line.split("   (")[0])]


@pytest.mark.parametrize(
    ("name", "prices"),
    [
        ("site_prices_full.csv", [0.6]),
        ("site_prices_late_outcome.csv", [0.6]),
        ("daily_contracts.csv", [0.7, 0.28, 0.02]),
        ("candlesticks.json", [0.63]),
        ("prices_with_prob_before.csv", [0.04]),
        ("starts_midway.csv", [0.95]),
        ("bets_one_row_per_fill.csv", [lmsr(47 - 12)]),
        ("resolved_to_a_share.json", [lmsr(84 - 12)]),
    ],
)
def test_a_known_layout_needs_no_options(cli, name, prices):
    summary = cli("replay", LOGS / name, "--json").json
    assert closes(summary) == approx(prices)
    log = summary["log"]
    assert log["rows"] == log["used"] + sum(log["skipped"].values())


@pytest.mark.parametrize(
    ("name", "prices"),
    [
        ("two_party_closes.csv", [0.62, 0.25]),
        ("two_party_closes_unquoted_day.csv", [0.62, 0.25]),
        ("chain_trades_labelled.csv", [0.75]),
        ("account_history.csv", [lmsr(10 - 30), lmsr(40 - 5)]),
        ("scraped_emoji_direction.csv", [lmsr(20 - 75, opening=0.45)]),  # Rust comes before Teal.
        ("subgraph_pool_trades.json", [lmsr(70 - 28)]),
        ("pool_trades.parquet", [lmsr(70 - 28)]),
    ],
)
def test_the_first_answer_to_each_question_reads_it_right(cli, name, prices):
    refused = cli("replay", LOGS / name)
    assert refused.code == 2
    assert closes(cli("replay", LOGS / name, *first_answers(refused.err), "--json").json) == approx(
        prices
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("chain_order_filled.csv", "fills on the chain"),
        ("two_tables.csv", "second table starts at row 14"),
    ],
)
def test_what_cannot_be_read_is_named(name, cause):
    with pytest.raises(InputError, match=cause):
        read_log(LOGS / name, size="makerAmountFilled" if "chain" in name else None)


def test_the_output_says_what_each_column_was_used_for(cli):
    said = " ".join(cli("replay", LOGS / "daily_contracts.csv").out.split())
    assert "'ContractName' for the market" in said and "'CloseSharePrice' for the price" in said
    assert "Columns not used: 'HighSharePrice', 'LowSharePrice'." in said


@pytest.mark.parametrize(
    ("name", "outcome", "profit"),
    [
        ("prices_with_prob_before.csv", "no", -100 * math.log(0.96 / 0.9)),
        ("starts_midway.csv", "yes", 0),
        ("candlesticks.json", "yes", -100 * math.log(0.63 / 0.38)),
        ("bets_one_row_per_fill.csv", None, -100 * math.log(lmsr(35) / 0.5)),
    ],
)
def test_a_market_opens_where_it_stood(name, outcome, profit):
    result = replay(read_log(LOGS / name, outcome=outcome))
    assert result.summary()["profit"] == approx(profit, abs=1e-9)


@pytest.mark.parametrize("opening", [0.5, 0.8])
@pytest.mark.parametrize("signed", [True, False])
def test_an_lmsrs_sizes_tell_its_depth_and_its_opening(opening, signed):
    shares = np.array([30.0, -80, 55, 20, -45, 60])
    prices = [lmsr(net / 4, opening) for net in shares.cumsum()]
    sizes = {"outcome": "yes", "size": shares} if signed else {"net_shares": abs(shares)}
    market = replay(pl.DataFrame({"price": prices} | sizes)).markets.row(0, named=True)
    assert market["liquidity"] == approx(400)
    assert market["prior"][0] == approx(opening if signed or opening == 0.5 else prices[0])
    assert market["prices"][0] == approx(prices[-1])


def test_no_price_is_filled_backwards_or_dropped_for_a_blank():
    late = read_log(LOGS / "site_prices_late_outcome.csv").prices
    assert late[0] == approx([0.5, 0, 0.5], abs=1e-3) and late[1, 1] == approx(0.04 / 0.99)
    trades = pl.DataFrame({"outcome": "yes", "size": [1, 2, 3, 4], "price": [None, 0.6, None, 0.7]})
    assert read_log(trades).prices[:, 0] == approx([np.nan, 0.6, 0.6, 0.7], nan_ok=True)
    assert replay(trades, mode="prices").summary()["worst_case_loss"] == approx(
        100 * math.log(7 / 6)
    )


def test_a_zero_is_a_price_only_where_trading_ended_on_it():
    def path(price, **more):
        return read_log(pl.DataFrame({"day": range(len(price)), "close": price} | more)).prices[
            :, 0
        ]

    assert path([0.0, 0.4, 0, 0.5, 0], volume=[0, 5, 0, 5, 0]) == approx([0.4, 0.5])
    assert path([0.0, 0.4, 0, 0.5, 0]) == approx([0.4, 0.5, 0.001], rel=2e-3)


def test_a_table_that_lists_each_outcome_at_each_time_moves_once_a_time():
    table = {"day": [1, 1, 1, 2, 2, 2], "candidate": list("ABCABC")}
    log = read_log(pl.DataFrame(table | {"price": [0.5, 0.3, 0.2, 0.1, 0.3, 0.6]}))
    assert log.prices.tolist() == [approx([0.5, 0.3, 0.2]), approx([0.1, 0.3, 0.6])]
    with pytest.raises(InputError, match="--market candidate"):
        read_log(pl.DataFrame(table | {"price": [0.9, 0.8, 0.7, 0.9, 0.8, 0.6]}))


@pytest.mark.parametrize(
    ("cells", "prices"),
    [(("1.00,99.00", "40.50,59.50"), [0.405]), (("20.00,30.00", "25.00,"), [0.25, 0.3])],
    ids=["one market", "a ladder"],
)
def test_kalshis_download(cli, cells, prices):
    rows = [f"2031-01-0{day + 1}T05:00:00Z,{row}" for day, row in enumerate([cells[0], *cells])]
    Path("k.csv").write_text("\n".join(["timestamp,Before May,Before June", *rows]))
    assert closes(cli("replay", "k.csv", "--json").json) == approx(prices)


@pytest.mark.parametrize("legs", [True, False])
@pytest.mark.parametrize("bare", [True, False])
def test_answers_that_sum_to_one_are_one_market(tmp_path, legs, bare):
    market = json.loads((LOGS / "answers_sum_to_one.json").read_text())
    market["bets"] = [bet for bet in market["bets"] if legs or not bet["isRedemption"]]
    (file := tmp_path / "m.json").write_text(json.dumps(market["bets"] if bare else market))
    log = read_log(file)
    assert (len(log.markets), log.markets["outcome"][0]) == (1, None if bare else 0)
    assert log.bundles == approx(
        np.array([[125.8444, 0, 0], [0, 95.8146, 0], [349.0509, 0, 0]]), abs=1e-4
    )
    assert log.openings[0] == approx([1 / 3] * 3)
    assert log.prices[-1] == approx([answer["prob"] for answer in market["answers"]])


def test_a_resolution_to_a_share_settles_at_it(cli):
    summary = cli("replay", LOGS / "resolved_to_a_share.json", *DEEP, "--json", "--out", "r").json
    revenue = 100 * math.log((math.exp(0.84) + math.exp(0.12)) / 2)
    assert summary["profit"] == approx(revenue - 0.8 * 84 - 0.2 * 12)
    assert summary["brier"] == approx(2 * (0.8 - lmsr(72)) ** 2)
    assert load_result("r").history()["profit"][-1] == approx(summary["profit"])


KALSHI = {"ticker": "K", "created_time": "2031-01-01T00:00:00Z", "taker_side": "yes", "count": 10}
POLY = {"conditionId": "c", "timestamp": 1_900_000_000, "side": "BUY", "size": 10, "price": 0.5}
POLY |= {"outcome": "Lions", "outcomeIndex": 1}
BET = {"contractId": "m", "createdTime": 1_900_000_000_000, "outcome": "YES", "shares": 10}
BET |= {"probBefore": 0.5, "probAfter": 0.52}
GAMMA = {"conditionId": "c", "outcomes": '["Bears", "Lions"]', "closed": True}
ANSWERS = {
    "id": "m",
    "shouldAnswersSumToOne": True,
    "answers": [{"id": k, "text": k} for k in "abc"],
}


@pytest.mark.parametrize(
    ("trade", "reply", "paid"),
    [
        (KALSHI, {"market": {"ticker": "K", "result": "no"}}, 0),
        (
            KALSHI,
            {"markets": [{"ticker": "K", "result": "scalar", "settlement_value_dollars": "0.30"}]},
            0.3,
        ),
        (KALSHI, {"market": {"ticker": "K", "result": ""}}, None),
        (POLY, [GAMMA | {"outcomePrices": '["1", "0"]'}], 0),
        (POLY, GAMMA | {"outcomePrices": '["0.5", "0.5"]', "umaResolutionStatus": "resolved"}, 0.5),
        (POLY, GAMMA | {"outcomePrices": '["0.02", "0.98"]', "closed": False}, None),
        (POLY, {"data": [{"condition_id": "c", "payouts": [0, 1000000]}]}, 1),
        (
            POLY,
            {
                "condition_id": "c",
                "tokens": [{"outcome": "Bears", "winner": True}, {"outcome": "Lions"}],
            },
            0,
        ),
        (POLY, [{"conditionId": "c", "winner": "Bears"}], 0),
        (BET, {"id": "m", "resolution": "YES", "resolutionProbability": 0.7}, 1),
        (BET, {"id": "m", "resolution": "MKT", "probability": 0.7}, 0.7),
        (BET | {"answerId": "a"}, ANSWERS | {"resolution": "c"}, 0),
        (
            BET | {"answerId": "a"},
            ANSWERS | {"resolution": "CHOOSE_MULTIPLE", "resolutions": {"a": 25, "b": 75}},
            0.25,
        ),
    ],
)
def test_a_platforms_reply_says_what_ten_shares_paid(cli, trade, reply, paid):
    Path("log.json").write_text(json.dumps([trade]))
    Path("reply.json").write_text(json.dumps(reply))
    summary = cli("replay", "log.json", "--outcomes", "reply.json", "--json").json
    assert summary["profit"] == (None if paid is None else approx(summary["revenue"] - 10 * paid))


def test_an_events_markets_settle_a_download_of_its_prices(cli):
    markets = [
        GAMMA
        | {
            "conditionId": name,
            "groupItemTitle": name,
            "outcomes": '["Yes", "No"]',
            "outcomePrices": paid,
        }
        for name, paid in (
            ("Marlow", '["0", "1"]'),
            ("Quince", '["1", "0"]'),
            ("Tansy", '["0", "1"]'),
        )
    ]
    Path("event.json").write_text(json.dumps({"markets": markets}))
    summary = cli(
        "replay", LOGS / "site_prices_full.csv", "--outcomes", "event.json", "--json"
    ).json
    assert summary["profit"] == approx(-100 * math.log(0.39 / (0.04 / 0.99)))


def test_a_cancelled_market_is_void(cli):
    Path("m.json").write_text(json.dumps({"id": "m", "resolution": "CANCEL", "bets": [BET]}))
    summary = cli("replay", "m.json", "--json").json
    assert (summary["profit"], summary["brier"], summary["markets"][0]["void"]) == (0, None, True)
    assert "was void" in cli("replay", "m.json", "--out", "r").out


def test_the_winner_may_be_untraded_but_not_misspelt():
    trades = pl.DataFrame({"outcome": ["Annabel", "Bob"], "size": [5, 3]})
    log = read_log(trades, outcome="Cy")
    assert (log.outcomes, log.markets["outcome"][0]) == (["Annabel", "Bob", "Cy"], 2)
    with pytest.raises(InputError, match="did you mean"):
        read_log(trades, outcome="Anabel")


def test_what_is_no_trade_is_skipped_and_counted():
    rows = [
        KALSHI | {"is_block_trade": flag, "taker_side": side}
        for flag, side in [(False, "no"), (True, "no"), (False, "")]
    ]
    assert read_log(pl.DataFrame(rows)).account["skipped"] == {"a block trade": 1, "no outcome": 1}
    history = read_log(LOGS / "account_history.csv", size="tokenAmount", traded="tokenName")
    assert history.account["skipped"] == {"a redemption": 1}


def test_a_log_is_replayed_at_its_own_depth_unless_one_is_chosen(cli):
    yes = no = 5000.0
    bets = []
    for k, amount in enumerate([300, 500, 200]):  # A pool keeps yes × no constant.
        shares = yes + amount - yes * no / (no + amount)
        before, (yes, no) = no / (yes + no), (yes + amount - shares, no + amount)
        bets.append(
            BET
            | {
                "createdTime": BET["createdTime"] + k,
                "shares": shares,
                "probBefore": before,
                "probAfter": no / (yes + no),
            }
        )
    Path("bets.json").write_text(json.dumps(bets))
    Path("market.json").write_text(
        json.dumps({"id": "m", "mechanism": "cpmm-1", "totalLiquidity": 5000, "bets": bets})
    )
    assert closes(cli("replay", "bets.json", "--json").json) == approx([no / (yes + no)], abs=2e-3)
    for arguments, depth in [((), 5000), (("--maker", "lmsr,hedged"), 5000), (DEEP, 100)]:
        markets = cli("replay", "market.json", *arguments, "--json").json["markets"]
        assert {market["liquidity"] for market in markets} == {depth}
    assert replay("market.json", Lmsr(liquidity=100)).markets["liquidity"][0] == 100


@pytest.mark.parametrize(("size", "word"), [(50_000, "thin"), (1, "deep")])
def test_a_depth_that_does_not_suit_is_no_finding(size, word):
    result = replay(pl.DataFrame({"outcome": "yes", "size": size, "price": [0.5, 0.731]}))
    answer = " ".join(result.story().answer)
    assert f"far too {word}" in answer and "lost" not in answer
    assert result.summary()["misfit"]["suggested_liquidity"] == 2 * size  # The log-odds moved by 1.


def test_the_log_keeps_who_traded():
    assert replay(LOGS / "bets_one_row_per_fill.csv").trades["trader"].to_list() == [
        "u1",
        "u2",
        "u3",
        "u4",
    ]


@pytest.mark.parametrize(
    ("text", "answer", "prices"),
    [
        ("time,event,outcome,size\n1,trade,yes,5\n2,fill,no,3", "--ignore event", [lmsr(5 - 3)]),
        ("outcome,quantity,filled_qty\nyes,10,4\nno,5,5", "--size filled_qty", [lmsr(4 - 5)]),
        ("outcome,qty,exec_qty\nyes,10,4\nno,5,5", "--size exec_qty", [lmsr(4 - 5)]),
        ("date,bid,ask\n2031-01-01,0.49,0.51\n2031-01-02,0.48,0.5", "--price bid", [0.48]),
        ("block_number,price\n9,0.7\n8,0.5\n5,0.3", "--time block_number", [0.7]),
        (
            "outcome,shares,prob_after\nYES,10,0.6\nNO,5,0.55",
            "--price-of yes",
            [lmsr(10 - 5, opening=0.6)],
        ),
        (
            "market,team,outcome,size\ncup,Ann,yes,5\ncup,Bo,yes,3",
            "--market market --market team",
            [lmsr(5), lmsr(3)],
        ),
        ("outcome,side,amount\nyes,buy,5\nno,buy,3", "--size amount", [lmsr(5 - 3)]),
        ("outcome,size\nyes,5000000\nno,30000000", "--unit 1e-6", [lmsr(5 - 30)]),
        ("stamp,outcome,size\n2031-01-02,yes,5\n2031-01-01,no,3", "--time stamp", [lmsr(5 - 3)]),
        ("time,Ann,Bob,price\n1,5,0,0.6\n2,0,3,0.5", "--bundle Ann --bundle Bob", [lmsr(5 - 3)]),
        ("time,Ann,Bob,score\n1,5,0,7\n2,0,3,9", "--bundle Ann --bundle Bob", [lmsr(5 - 3)]),
        (
            "id,date,price\n7,2031-01-01,0.2\n8,2031-01-01,0.9\n7,2031-01-02,0.3",
            "--market id",
            [0.3, 0.9],
        ),
    ],
)
def test_a_doubt_is_a_question_and_its_answer_settles_it(cli, text, answer, prices):
    Path("log.csv").write_text(text)
    assert first_answers(cli("replay", "log.csv").err) == answer.split()
    assert closes(cli("replay", "log.csv", *answer.split(), *DEEP, "--json").json) == approx(prices)


@pytest.mark.parametrize(("name", "sign"), [("is_buy", 1), ("isPurchase", 1), ("sold", -1)])
def test_true_and_false_can_be_a_side(name, sign):
    log = read_log(pl.DataFrame({"outcome": "yes", name: [True, False], "size": [5, 3]}))
    assert log.bundles[:, 0].tolist() == [5 * sign, -3 * sign]


def test_an_outcome_that_drops_out_leaves_the_others_prices_as_they_are():
    table = {"day": [1, 2], "Ann": [0.5, 0.95], "Bo": [0.3, 0.05], "Cy": [0.2, None]}
    assert read_log(pl.DataFrame(table)).prices[-1] == approx([0.95, 0.05, 0], abs=1e-3)


def test_ids_times_and_volumes_are_no_outcomes(tmp_path):
    (file := tmp_path / "log.csv").write_text("time,user_id,Ann,Bob,Volume\n1,41,5,0,5\n2,42,0,3,3")
    log = read_log(file)
    assert (log.outcomes, log.bundles.tolist(), log.traders.to_list()) == (
        ["Ann", "Bob"],
        [[5, 0], [0, 3]],
        ["41", "42"],
    )


def test_json_with_several_lists_is_asked_about(tmp_path):
    (file := tmp_path / "log.json").write_text(
        json.dumps({"reply": {"a": [KALSHI], "b": [KALSHI] * 2}})
    )
    with pytest.raises(InputError, match="--rows a, --rows b"):
        read_log(file)
    assert len(read_log(file, rows="b").times) == 2


def test_init_copies_only_a_scenario(cli):
    shutil.copy(LOGS / "starts_midway.csv", "log.csv")
    assert cli("init", "--from", "log.csv").code == 2 and not Path("scenario.toml").exists()


NAMES = {
    "time": ["time", "Timestamp", "Trade Date", "created_at", "stamp", "when"],
    "market": ["market", "Ticker", "event", "race", "state", "contract_no"],
    "outcome": ["outcome", "Candidate", "tokenName", "pick", "nonusdc_side", "who_wins"],
    "side": ["side", "Action", "type", "taker_direction", "kind"],
    "size": ["size", "Qty", "amount", "token_amount", "volume", "wager"],
}
EXTRAS = {
    "ids": ["user_id", "id", "OrderID", "block_number", "ref", "row", "account"],
    "times": ["ts", "Timestamp (UTC)", "logged", "epoch"],
    "volumes": ["Volume", "vol_24h", "open_interest", "turnover", "cost", "total"],
    "labels": ["device", "note", "category", "status", "source"],
}


@settings(max_examples=400)
@given(st.data())
def test_a_flow_in_any_layout_is_read_as_it_is_or_refused(data):
    random = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    count, width = data.draw(st.integers(6, 14)), data.draw(st.integers(2, 3))
    outcomes = np.array(data.draw(st.sampled_from([["Ann", "Bob", "Cy"], ["0", "1", "2"]]))[:width])
    markets = np.arange(count) * data.draw(st.integers(1, 2)) // count
    chosen, seconds = np.arange(count) % width, 1_900_000_000 + 90_000 * np.arange(count)
    shares = random.integers(1, 90, count) * random.choice(
        [1, 1, data.draw(st.sampled_from([1, -1]))], count
    )
    flow = np.eye(width)[chosen] * shares[:, None]
    dates = seconds.astype("datetime64[s]").astype(str)
    own = {"time": data.draw(st.sampled_from([seconds, dates]))}
    if markets.any():
        own["market"] = np.array(data.draw(st.sampled_from([["north", "south"], [17, 23]])))[
            markets
        ]
    columns = {}
    if data.draw(st.booleans()):
        own |= {
            "outcome": outcomes[chosen],
            "side": np.where(shares > 0, "Buy", "Sell"),
            "size": abs(shares),
        }
    else:
        columns = dict(zip(outcomes, flow.T, strict=True))
    columns |= {data.draw(st.sampled_from(NAMES[role])): cells for role, cells in own.items()}
    noise = {
        "ids": random.permutation(count) + 1000,
        "times": data.draw(st.sampled_from([seconds * 1000, dates])),
        "volumes": abs(shares).cumsum() + 0.5,
        "labels": random.choice(["web", "app"], count),
    }
    for kind in data.draw(st.sets(st.sampled_from(list(EXTRAS)))):
        columns.setdefault(data.draw(st.sampled_from(EXTRAS[kind])), noise[kind])
    table = pl.DataFrame(columns).select(data.draw(st.permutations(list(columns))))
    try:
        log = read_log(table.reverse() if data.draw(st.booleans()) else table)
    except InputError as refusal:
        assert "--" in str(refusal) or "could both be" in str(refusal)
        return
    assert sorted(log.outcomes) == list(outcomes) and len(log.markets) == markets.max() + 1
    order = [log.outcomes.index(name) for name in outcomes]
    by_market = sorted(part.tolist() for part in np.split(log.bundles[:, order], log.bounds[1:-1]))
    assert by_market == sorted(flow[markets == k].tolist() for k in np.unique(markets))
