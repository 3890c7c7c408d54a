"""Reading logs: the platforms' formats, and tables as people save them."""

import json
from datetime import date

import pandas as pd
import polars as pl
import pytest
from pytest import approx

from oddsmith.market import InputError
from oddsmith.scenarios import read_log, replay


@pytest.fixture
def file(tmp_path):
    def write(content, name="log.csv"):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return path

    return write


def bet(id, outcome, shares, before, after, **more):
    fields = {"id": id, "contractId": "m", "createdTime": 1_700_000_000_000 + id}
    return (
        fields
        | {"outcome": outcome, "shares": shares, "probBefore": before, "probAfter": after}
        | more
    )


def fill(shares, match=None):
    return {"shares": shares, "matchedBetId": match, "fees": {"creatorFee": 0}}


BETS = [
    bet(6, "NO", -4, 0.3, 0.35, fills=[fill(-4)]),
    bet(5, "YES", -2, 0.3, 0.3, isRedemption=True),
    bet(4, "NO", 9, 0.4, 0.3, fills=[fill(2, "3"), fill(7)]),
    bet(3, "YES", 2, 0.4, 0.4, fills=[fill(2, "4")]),
    bet(2, "YES", 0, 0.4, 0.4, fills=[]),
    bet(1, "YES", 10, 0.2, 0.4),
]


def kalshi(id, side, count, cents, second):
    time = f"2026-03-01T10:00:{second}Z"
    row = {"trade_id": f"t{id}", "ticker": "K", "created_time": time, "taker_side": side}
    return row | {"count_fp": f"{count}.00", "yes_price_dollars": f"0.{cents}00"}


TRADES = [kalshi(4, "no", 4, 55, "02.5"), kalshi(3, "yes", 3, 62, "01.25")]
TRADES += [kalshi(2, "yes", 2, 61, "01.25"), kalshi(1, "no", 1, 60, "00")]


def poly(deal, side, outcome, size, price, **more):
    row = {"transactionHash": deal, "conditionId": "c", "timestamp": 1_750_000_000 + deal}
    return row | {"side": side, "outcome": outcome, "size": size, "price": price} | more


@pytest.mark.parametrize("form", ["json", "jsonl", "csv", "oldest first", "pandas", "pages"])
def test_manifold_bets_count_what_met_the_pool(file, form):
    source = {
        "json": lambda: file(BETS, "log.json"),
        "jsonl": lambda: file("\n".join(map(json.dumps, BETS)), "log.jsonl"),
        "csv": lambda: file(pd.DataFrame(BETS).to_csv()),
        "oldest first": lambda: file(BETS[::-1], "log.json"),
        "pandas": lambda: pd.DataFrame(BETS),
        "pages": lambda: [file(BETS[:3], "1.json"), file(BETS[2:], "2.json"), file([], "3.json")],
    }[form]()
    log = read_log(source)
    assert log.bundles.tolist() == [[10, 0], [0, 7], [0, -4]]
    assert log.prices[:, 0] == approx([0.4, 0.3, 0.35])
    skipped = {"a redemption": 1, "unfilled": 1, "matched between traders": 1}
    assert log.account["skipped"] == skipped | ({"duplicate": 1} if form == "pages" else {})
    assert replay(log).terms().prior == approx([0.2, 0.8])


@pytest.mark.parametrize("odd", [0.10, "text", float("nan"), 10**30, {"a": [1]}, [{"b": '"'}]])
def test_json_lines_give_what_a_list_gives(file, odd):
    usual = {"outcome": "yes", "side": "buy", "size": 0.1, "note": 1, "user": {"id": 7}}
    rows = [usual | {"market": 10**25 + k % 2} for k in range(600)]
    rows[300] |= {"side": "sell", "note": odd, "zebra": "stripes"}
    lines = read_log(file("\n".join(map(json.dumps, rows)), "log[1]*.jsonl"))
    whole = read_log(file(rows, "log.json"))
    assert lines.bundles.tolist() == whole.bundles.tolist()
    assert lines.bundles[:, 0].sum() == approx(59.8) and "zebra" in lines.account["unused"]
    assert lines.markets["name"].to_list() == [str(10**25), str(10**25 + 1)]


def test_independent_answers_on_manifold_resolve_one_by_one(file):
    bets = [bet(k, "YES", 1, 0.5, 0.6, answerId=answer) for k, answer in enumerate("ab")]
    answers = [{"id": "a", "text": "Ann", "resolution": "NO"}]
    answers.append({"id": "b", "text": "Bo", "resolution": "YES"})
    market = {"id": "m", "question": "Who?", "resolution": "MKT", "answers": answers, "bets": bets}
    markets = read_log(file(market, "m.json")).markets
    assert markets.select("title", "outcome").rows() == [("Who?: Ann", 1), ("Who?: Bo", 0)]


def test_kalshi_pages_overlap_in_a_tie_and_change_fields(file):
    old = [
        {key: row[key] for key in ("trade_id", "ticker", "created_time", "taker_side")}
        | {"count": int(float(row["count_fp"])), "yes_price": int(row["yes_price_dollars"][2:4])}
        for row in TRADES
    ]
    pages = [file({"cursor": "x", "trades": TRADES[:2]}, "a.json"), file(old[1:], "b.json")]
    for source in (pages, pages[::-1], file(TRADES[:2] + old[2:], "c.json"), pl.DataFrame(TRADES)):
        log = read_log(source)
        assert log.bundles.tolist() == [[0, 1], [2, 0], [3, 0], [0, 4]]
        assert log.prices[:, 0] == approx([0.6, 0.61, 0.62, 0.55])


def test_polymarket_prices_are_of_the_rows_own_outcome(file):
    rows = [
        poly(3, "", "", 5, 0, type="REDEEM"),
        poly(2, "SELL", "Celtics", 4, 0.3, outcomeIndex=1, type="TRADE"),
        poly(1, "BUY", "Lakers", 10, 0.6, outcomeIndex=0, type="TRADE"),
    ]
    log = read_log(file(rows, "log.json"), outcome="celtics")
    assert (log.outcomes, log.markets["outcome"][0]) == (["Lakers", "Celtics"], 1)
    assert log.bundles.tolist() == [[10, 0], [0, -4]]
    assert log.prices[:, 0] == approx([0.6, 0.7])


def test_a_log_with_both_sides_has_only_prices(file):
    rows = [
        poly(1, "BUY", "Yes", 10, 0.6),
        poly(1, "BUY", "No", 10, 0.4),
        poly(2, "BUY", "Yes", 1, 0.7),
    ]
    log = read_log(file(rows, "log.json"))
    assert log.prices[:, 0] == approx([0.6, 0.7])
    with pytest.raises(InputError, match="both sides"):
        replay(log, mode="bundles")


TABLES = [
    "time,outcome,side,size\n1,yes,buy,1500.5\n2,no,sell,2\n",
    "Trades, May\n\nTIME;Outcome;Side;Size\n\n2;NO;Sell;2\n1;Yes ;BUY;1.500,5\n;;;\n",
    '\ufeffdate\toutcome\taction\tqty\r\n13/05/2024\tyes\tB\t"1,500.5"\r\n01/06/2024\tno\tS\t-2\r\n',
    'date,time,side,action,count\n"May 1, 2024",9:00 AM,yes,buy,1500.5\n"May 1, 2024",1:00 PM,no,sell,2\n',
    "outcome,shares\nyes,1500.5\nno,-2\nno,0\n",
    "yes,no\n1500.5,0\n0,-2\n",
    "yes,no,remarks\r1500.5,0,checked\r0,-2,\r",
    ",yes,no\n0,1500.5,0\n1,0,-2\n",
    "1500.5,0\n0,-2\n",
]


@pytest.mark.parametrize("text", TABLES)
def test_the_same_trades_however_they_are_saved(file, text):
    assert read_log(file(text)).bundles.tolist() == [[1500.5, 0], [0, -2]]


@pytest.mark.parametrize(
    "text",
    [
        "date,close,volume\n2024-01-03,0.4,9\n2024-01-02,,0\n2024-01-01,0.25,5\n",
        "day,Probability\n1,25%\n3,40%\n",
        "day,price\n1,25\n3,40\n",
        "day,Price (cents)\n1,25\n3,40\n",
        "date,Ann,Bo\n2024-01-01,0.25,0.75\n2024-01-03,0.4,0.6\n",
        "date,Ann\n2024-01-01,0.25\n2024-01-03,0.4\n",
        "day,outcome,price\n1,No,0.75\n3,Yes,0.4\n",
        '{"history": [{"t": 1700000000, "p": 0.25}, {"t": 1700172800, "p": 0.4}]}',
    ],
)
def test_the_same_prices_however_they_are_saved(file, text):
    log = read_log(file(text))
    assert log.prices.tolist() == [approx([0.25, 0.75]), approx([0.4, 0.6])]
    assert log.times[1] - log.times[0] == 2


def test_frames_parquet_and_excel(tmp_path):
    frame = pl.DataFrame({"Date": [date(2024, 1, 2), date(2024, 1, 1)], "Price": [0.4, 0.25]})
    frame.write_parquet(tmp_path / "log.parquet")
    frame.write_excel(tmp_path / "log.xlsx", position="A3")
    indexed = pd.DataFrame({"price": [0.25, 0.4]}, pd.date_range("2024-01-01", periods=2))
    for source in (frame, frame.lazy(), indexed, tmp_path / "log.parquet", tmp_path / "log.xlsx"):
        log = read_log(source)
        assert (log.prices[:, 0].tolist(), log.times.tolist()) == ([0.25, 0.4], [0, 1])


def test_like_rows_are_one_trade_only_across_pages(file):
    pages = [
        file("time,size\n1,5\n2,3\n2,3\n", "a.csv"),
        file("time,size\n2,3\n2,3\n3,1\n", "b.csv"),
    ]
    assert read_log(pages).bundles[:, 0].tolist() == [5, 3, 3, 1]


def test_a_name_typed_two_ways_is_one_market(file):
    assert (
        len(read_log(file("market,price\nin Zürich,0.5\nin\u00a0Zu\u0308rich,0.6\n")).markets) == 1
    )


def test_an_outcome_column_beside_prices_may_be_the_result(file):
    log = read_log(file("market,price,outcome\na,0.6,1\na,0.7,1\nb,0.2,0\nc,0.5,\n"))
    assert log.markets["outcome"].to_list() == [0, 1, None]
    assert log.prices[:, 0].tolist() == [0.6, 0.7, 0.2, 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n3,x\n", "row 4, column 'b': 'x' is not a number"),
        ("a,b\n1,2\n3,\n", "row 3, column 'b': it is empty"),
        ("a,b\n1,2\n3,inf\n", "row 3, column 'b'"),
        ("a,b\n1,2\n3,4,5\n", "row 3"),
        ("a;b\n1.234;2\n", "row 2, column 'a'.*--decimal"),
        ("price\n0.5\n0.6\n1.7\n", "row 4, column 'price'.*from 0 to 1"),
        ("price\n50\n60\n170\n", "row 4, column 'price'.*from 0 to 100"),
        ("date,price\n01/02/2024,0.5\n03/02/2024,0.6\n", "row 2, column 'date'.*--dates"),
        ("date,price\n2024-01-01,0.5\nsoon,0.6\n", "row 3, column 'date'"),
        ("outcome,side,size\nyes,hold,1\n", "row 2, column 'side'"),
        ("outcome,side,size\nyes,buy,-1\n", "row 2, column 'size'"),
        ("outcome,size\nyes,1\nno,1\nyse,1\n", "'yse'"),
        ("price,outcome\n0.5,yes\n0.6,yes\n", "--traded outcome"),
        ("price,result\n0.5,yes\n0.6,no\n", "two different outcomes"),
        ("a,b\n", "no trades"),
        ('Trades\nyes,no\n1,2\n"3,4\n5,6\n', "row 4: a quote"),
        pytest.param("yes,no\n" + "1,2\n" * 99 + "1,2,3\n", "row 101: it has more", id="late cell"),
        ("", "empty"),
    ],
)
def test_errors_name_the_cause(file, text, message):
    with pytest.raises(InputError, match=message):
        read_log(file(text))


@pytest.mark.parametrize(
    "text",
    [
        "Trader,Yes,No\nAnn,10,0\nBob,0,25\nTotal,10,25",
        "Trader,Yes,No\nAnn,10,0\nBob,0,25\nPrinted on Monday,,",
        "Date,Outcome,Shares\n2026-03-01,Yes,10\n2026-03-02,No,25\n,Total:,35",
        "Date,Yes,No,Total,Cost\n2026-03-01,10,0,10,5.1\n2026-03-02,0,25,25,12.9\nSum,10,25,35,18",
        "Trade Date,Yes,No\n2026-03-02,0,25\n2026-03-01,10,0",
    ],
)
def test_a_spreadsheets_extras_are_not_traded(file, text):
    assert read_log(file(text)).bundles.tolist() == [[10, 0], [0, 25]]


def test_dates_without_separators_and_an_outcome_with_an_equals_sign(file, cli):
    assert read_log(file("Date,Price\n20260228,0.6\n20260301,0.7")).times.tolist() == [0, 1]
    ran = cli("replay", file("Outcome,Shares\n>=50,10\n<50,10"), "--outcome", ">=50", "--json")
    assert ran.json["profit"] == approx(0, abs=1e-9)  # A complete set costs what it pays.


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (
            "Date,Rain,Launch\n2026-03-01,0.3,0.8\n2026-03-02,0.35,0.9",
            "--price Rain --price Launch",
        ),
        ("Yes,No,Balance\n10,0,95\n0,20,85", "--bundle Yes --bundle No"),
    ],
)
def test_a_table_that_could_mean_two_things_gets_a_question(file, text, question):
    with pytest.raises(InputError, match=question):
        read_log(file(text))


def test_letter_case_does_not_split_a_market(file):
    log = read_log(file("market,yes,no\nLaunch,1,0\nlaunch,0,2"), outcome={"LAUNCH": "no"})
    assert log.markets["name", "outcome"].rows() == [("Launch", 1)]


def test_an_event_column_names_the_market(file):
    log = read_log(file("Event,Date,Price\nrain,2026-03-01,0.3\nlaunch,2026-03-01,0.8"))
    assert log.markets["name"].to_list() == ["rain", "launch"]


@pytest.mark.parametrize(
    "text",
    ["Day,Outcome,Shares\n1,Low,1\n2,Average,5", "Outcome,Side,Shares\nLow,buy,1\nAverage,buy,5"],
)
def test_a_last_row_with_a_time_or_a_side_is_a_trade_whatever_its_name(file, text):
    assert read_log(file(text)).outcomes == ["Average", "Low"]


def test_an_outcome_called_average_is_traded_and_a_total_above_a_remark_is_not(file):
    assert len(read_log(file("Outcome,Shares\nLow,10\nAverage,5\nHigh,3")).times) == 3
    signed = "Trader,Yes,No\nAnn,10,0\nBob,0,25\nTotal,10,25\nPrinted on Monday,,"
    assert read_log(file(signed)).bundles.tolist() == [[10, 0], [0, 25]]


@pytest.mark.parametrize("cell", ["nan", "n/a"])
def test_only_an_empty_cell_of_a_bundle_is_no_shares(file, cell):
    assert read_log(file("a,b\n1,\n,2"), bundle=["a", "b"]).bundles.tolist() == [[1, 0], [0, 2]]
    with pytest.raises(InputError, match="row 3, column 'a'"):
        read_log(file(f"a,b\n1,\n{cell},2"), bundle=["a", "b"])
