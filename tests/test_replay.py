"""Replays: the modes, many markets, several makers, and the real logs' published totals."""

import json
import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import both_speeds, crowd, scenario
from pytest import approx

from oddsmith.agents import Traders
from oddsmith.analysis import load_result
from oddsmith.market import ConstantProduct, Hedged, InputError, Lmsr, Optimistic, Tracking
from oddsmith.scenarios import Logged, Market, read_log, replay, run

PATH = pl.DataFrame({"price": [0.6, 0.7, 0.7, 0.4, 0.8]})


def test_an_lmsr_follows_logged_prices_and_earns_their_log_score():
    result = replay(read_log(PATH, outcome="yes"), prior="even")
    summary = result.summary()
    assert (summary["mode"], summary["trades"], summary["log"]["used"]) == ("prices", 4, 5)
    assert result.trades["prices"].to_numpy()[:, 0] == approx([0.6, 0.7, 0.4, 0.8])
    assert summary["profit"] == approx(-100 * math.log(0.8 / 0.5))
    assert summary["brier"] == approx(summary["logged_brier"]) == approx(2 * 0.2**2)


def test_no_push_costs_more_than_the_budget():
    trades = replay(PATH, budget=5, prior="even").trades
    assert trades["cost"].to_numpy() == approx(5, rel=1e-6)
    assert trades["prices"][0][0] == approx(1 - 0.5 * math.exp(-0.05))


def test_only_a_budget_keeps_the_optimistic_maker_from_diverging():
    path = pl.DataFrame({"price": 0.5 + 0.1 * np.sin(np.arange(200) / 5)})
    assert replay(path, Optimistic(), budget=math.inf).summary()["diverged"]
    assert not replay(path, Optimistic()).summary()["diverged"]


def test_markets_open_at_the_prior_or_at_their_first_price():
    log = read_log(PATH, outcome="yes")
    for prior in (None, "first"):
        assert replay(log, prior=prior).summary()["profit"] == approx(-100 * math.log(0.8 / 0.6))
    assert replay(log, prior=[0.2, 0.8]).summary()["profit"] == approx(-100 * math.log(4))


def test_a_mode_that_the_log_cannot_serve_is_refused():
    with pytest.raises(InputError, match="log-liquidity"):
        replay(PATH, mode="bundles")
    with pytest.raises(InputError, match="not their prices"):
        replay(pl.DataFrame({"a": [1], "b": [0]}), mode="prices")


def test_the_liquidity_of_an_lmsr_is_estimated_from_rounded_prices():
    shares = np.random.default_rng(1).normal(0, 10, 200)
    prices = 1 / (1 + np.exp(-shares.cumsum() / 250))
    log = read_log(pl.DataFrame({"price": prices.round(3), "shares": abs(shares)}))
    assert log.account["liquidity"] == approx(250, rel=0.02)
    assert log.bundles[:, 0] == approx(shares, abs=1.5)
    unrelated = read_log(pl.DataFrame({"price": prices, "shares": abs(shares[::-1])}))
    assert unrelated.account["liquidity"] is unrelated.bundles is None


def test_many_markets_give_rows_a_total_and_paired_intervals(cli):
    closes = {"a": (0.8, 1), "b": (0.3, 0), "c": (0.6, 0), "d": (0.9, 1)}
    Path("log.csv").write_text(
        "market,price\n" + "\n".join(f"{k},{p}" for k, (p, _) in closes.items())
    )
    Path("end.csv").write_text(
        "Market;Result\n" + "\n".join(f"{k};{o}" for k, (_, o) in closes.items())
    )
    losses = np.log([1.6, 1.4, 0.8, 1.8])
    even = ("--set", "market.prior=even")
    one = cli("replay", "log.csv", "--outcomes", "end.csv", *even, "--json").json
    assert [row["profit"] for row in one["markets"]] == approx(-100 * losses)
    assert one["profit"] == approx(-100 * losses.sum())
    assert sum(row["forecasts"] for row in one["calibration"]) == 4
    makers = (*even, "--maker", "lmsr", "--maker", '{kind="lmsr", liquidity=200}')
    both = cli("replay", "log.csv", "--outcomes", "end.csv", *makers, "--json", "--out", "r").json
    gap = both["differences"][0]
    assert gap["mean"] == approx(-100 * losses.mean())
    assert gap["high"] - gap["mean"] == approx(3.18245 * 100 * losses.std(ddof=1) / 2, rel=1e-4)
    assert load_result("r").summary() == both
    said = cli("replay", "log.csv", "--outcome", "a=yes", *makers).out
    assert "Mode: prices" in said and "would have reacted" in said


def test_a_runs_own_tape_replays_to_the_same_costs():
    result = run(scenario(market=Market(outcomes=3)))
    assert replay(result.trades).trades["cost"].to_numpy() == approx(
        result.trades["cost"].to_numpy()
    )


def test_a_logged_flow_trades_beside_a_crowd(tmp_path):
    file = tmp_path / "log.csv"
    file.write_text("date,outcome,size\n2024-01-01,No,5\n2024-01-02,Yes,3\n2024-01-05,Yes,1\n")
    logged = Traders(name="log", flow=Logged(file=file))
    result = both_speeds(scenario(logged, crowd(), market=Market(outcomes=["no", "yes"])))
    own = result.trades.filter(trader=0)
    assert own["time"].to_list() == [0, 5, 20]
    assert own["bundle"].to_list() == [[5, 0], [0, 3], [0, 1]]
    # 20 traders at rate 1 for 20 units of time: a Poisson count of 400, give or take 20.
    assert len(result.trades) - len(own) == approx(400, abs=4 * 20)


MAKERS = [
    (Lmsr(), -130.6466, -3.7352, 1e-3),
    (Optimistic(), -619.7535, -180.6169, 1e-3),
    (Tracking(), -655.6831, -279.8543, 1e-3),
    (Hedged(members=[Lmsr(), Tracking()], weights=[0.5, 0.5]), -334.5566, -128.4264, 1e-3),
    (Optimistic(optimism=-0.5), 142.8, 89.1, 0.06),
    (Optimistic(optimism=-1), 412.4, 179.2, 0.06),
]


@pytest.mark.parametrize(("project", "column"), [("RPP", 1), ("EERP", 2)])
def test_the_replication_markets(cli, data, project, column):
    trades, findings = (data / "replication" / f"{name}_data.csv" for name in ("market", "finding"))
    log = read_log(trades, where={"project": project}, outcomes=findings)
    assert log.account["liquidity"] == approx(100)
    for row in MAKERS:
        assert replay(log, row[0]).summary()["profit"] == approx(row[column], abs=row[3])
    ran = cli(
        *("replay", trades, "--market", "finding_id", "--price", "price", "--json"),
        *(
            "--where",
            f"project={project}",
            "--outcomes",
            findings,
            "--outcome-column",
            "replicated",
        ),
    )
    assert ran.json["profit"] == approx(MAKERS[0][column], abs=1e-3)


def test_the_constant_product_maker_follows_a_real_manifold_pool(data):
    file = data / "manifold" / "market_binary_resolved_no.json"
    bets = [bet for bet in json.loads(file.read_text())["bets"][::-1] if bet.get("fills")]
    result = replay(file, ConstantProduct(style="manifold"))
    assert len(bets) == 14
    assert result.trades["prices"].to_numpy()[:, 0] == approx(
        [b["probAfter"] for b in bets], abs=1e-12
    )
    assert result.trades["cost"].to_list() == approx([bet["amount"] for bet in bets])
    assert result.summary()["profit"] == approx(94.1696582148511 - 100)  # The NO pool at the end.


def test_every_real_log_replays_and_every_row_is_accounted_for(data):
    files = [f for site in ("manifold", "polymarket", "kalshi") for f in (data / site).iterdir()]
    for file in [*files, data / "replication" / "market_data.csv"]:
        summary = replay(file).summary()
        log = summary["log"]
        assert log["rows"] == log["used"] + sum(log["skipped"].values())
        assert summary["worst_case_loss"] <= summary["loss_bound"]
        if file.name == "data_api_trades.csv":
            assert (log["rows"], log["used"], log["mode"]) == (342, 205, "prices")
            assert summary["worst_case_loss"] == approx(0.6, abs=0.05)


@pytest.mark.parametrize("form", ["frame", "csv"])
def test_an_lmsrs_own_tape_tells_its_liquidity_and_its_prior(form, tmp_path):
    market = {"outcomes": ["a", "b", "c"], "prior": [0.6, 0.3, 0.1]}
    result = run(scenario(market=market, maker=Lmsr(liquidity=37), rounds=2))
    result.to_csv(tmp_path / "tape.csv")
    markets = replay(result.trades if form == "frame" else tmp_path / "tape.csv").markets
    assert markets["liquidity"].to_list() == [37, 37]
    assert markets["prior"].to_numpy() == approx(np.array([[0.6, 0.3, 0.1]] * 2))
    assert markets["worst_case_loss"].to_numpy() == approx(
        result.markets["worst_case_loss"].to_numpy()
    )


def test_another_makers_tape_tells_neither():
    log = read_log(run(scenario(maker={"kind": "hedged", "liquidity": 37})).trades)
    assert log.depths is None and log.openings is None
