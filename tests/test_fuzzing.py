"""Whatever a scenario or a log holds, the answer is a clear error or a valid result."""

import contextlib
import json
import math
import signal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from test_part_contract import ROLES, described, tables

from oddsmith.market import InputError, Maker
from oddsmith.scenarios import Scenario, load, read_log, replay, run

fuzz = settings(max_examples=300, suppress_health_check=list(HealthCheck))
ODD_VALUES = st.sampled_from(
    [
        *(0, 1, -1, 2, 0.5, 1e-9, 1e-300, 1 - 1e-16, 1e15, 1e300, 10**30, math.nan, math.inf),
        *(True, "", "x", "auto", "\x1b[2J", [], [0], [1, 0, 0], [[1]], ["a", "a"], {}, {"kind": 3}),
        {"kind": "normal", "mean": 0, "sd": 1e15},
        {"kind": "pareto", "shape": 1e-9},
    ]
)
ODD_CELLS = st.sampled_from(
    [
        *("", " ", "0", "1", "-1", "0.5", "1,5", "1e308", "1e-320", "nan", "inf", "50%", "x", '"'),
        *("yes", "NO", "sell", "2026-01-02", "01/02/2026", "9999-99-99", "1700000000", "\0", "é"),
    ]
)
TABLES = [
    "yes,no\n1,0\n0,2.5\n-1,0",
    "market,time,outcome,side,size\na,2026-01-01,yes,buy,3\nb,2026-01-02,no,sell,1",
    "date,price,shares,result\n2026-01-01,0.4,3,yes\n2026-01-02,0.7,9,yes\n2026-01-03,0.6,2,yes",
    "time;a;b;c\n1;20;30;50\n2;25;25;50",
]
EXPORTS = [
    {"id": "a", "contractId": "m", "createdTime": 1_700_000_000_000, "outcome": "YES", "shares": 2}
    | {
        "amount": 1,
        "probBefore": 0.5,
        "probAfter": 0.6,
        "fills": [{"shares": 2, "matchedBetId": None}],
    },
    {"trade_id": "a", "ticker": "m", "created_time": "2026-01-01T00:00:00Z", "taker_side": "no"}
    | {"count": 3, "yes_price": 40},
    {
        "conditionId": "m",
        "timestamp": 1_700_000_000,
        "outcome": "Yes",
        "outcomeIndex": 0,
        "asset": "1",
    }
    | {"side": "BUY", "size": 3, "price": 0.4, "transactionHash": "a"},
]


@contextlib.contextmanager
def refused_or_done():
    def hang(*_):
        pytest.fail("it hangs")

    signal.signal(signal.SIGALRM, hang)
    signal.alarm(90)  # Parts may have to be compiled.
    try:
        with contextlib.suppress(InputError):
            yield
    finally:
        signal.alarm(0)


def check(result):
    json.dumps(result.summary(), allow_nan=False)
    assert sum(result.summary()["prices"]) == pytest.approx(1)
    assert "nan" not in " ".join(result.story().answer).split()


def places(node):
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


def spoil(data, node):
    for _ in range(data.draw(st.integers(1, 2))):
        holder, key = data.draw(st.sampled_from(list(places(node))))
        holder[key] = json.loads(json.dumps(data.draw(ODD_VALUES)))
    return node


@fuzz
@given(st.data())
def test_a_scenario_with_odd_values(data):
    group = {role: data.draw(st.sampled_from(parts)) for role, parts in ROLES.items()}
    table = described(group, maker=data.draw(st.sampled_from(tables(Maker)))).to_dict()
    with refused_or_done():
        check(run(Scenario.from_dict(spoil(data, table))))


@fuzz
@given(st.binary(max_size=40) | st.text("[]{}=\"'.,\n a1e-", max_size=40).map(str.encode))
def test_any_bytes_as_a_scenario_or_a_log(tmp_path, content):
    for suffix in ("toml", "csv", "json", "parquet", "xlsx"):
        (file := tmp_path / f"file.{suffix}").write_bytes(content)
        with refused_or_done():
            check(run(load(file)) if suffix == "toml" else replay(file))


@fuzz
@given(st.data())
def test_a_table_with_odd_cells(tmp_path, data):
    text = data.draw(st.sampled_from(TABLES))
    separator = ";" if ";" in text else ","
    rows = [line.split(separator) for line in text.splitlines()]
    for _ in range(data.draw(st.integers(1, 3))):
        row = data.draw(st.sampled_from(rows))
        at = data.draw(st.integers(0, len(row)))
        row[at : at + data.draw(st.integers(0, 2))] = [data.draw(ODD_CELLS)]
    (file := tmp_path / "log.csv").write_text("\n".join(map(separator.join, rows)), "utf-8")
    with refused_or_done():
        check(replay(read_log(file), data.draw(st.sampled_from(["lmsr", "optimistic"]))))


@fuzz
@given(st.data())
def test_an_export_with_odd_fields(tmp_path, data):
    records = json.loads(json.dumps([data.draw(st.sampled_from(EXPORTS))] * 2))
    (file := tmp_path / "log.json").write_text(json.dumps(spoil(data, records)))
    with refused_or_done():
        check(replay(file))


def test_the_logs_that_are_spoilt_are_sound_to_begin_with(tmp_path):
    texts = [*TABLES, *(json.dumps([record]) for record in EXPORTS)]
    # What each log's last row says, as the bundle bought or else as the prices.
    lasts = [[-1, 0], [0, -1], [0.6, 0.4], [0.25, 0.25, 0.5], [2, 0], [0, 3], [3, 0]]
    for text, last in zip(texts, lasts, strict=True):
        (file := tmp_path / "log.txt").write_text(text)
        log = read_log(file)
        rows = log.prices if log.bundles is None else log.bundles
        assert rows[-1] == pytest.approx(last), text
        check(replay(log))
