"""A maker that a user's process runs, and the Gymnasium environments."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import both_speeds, crowd, scenario
from pytest import approx

from oddsmith.agents import Traders
from oddsmith.analysis import load_result, plots
from oddsmith.market import Hedged, InputError, Lmsr, Maker
from oddsmith.scenarios import (
    Market,
    Scenario,
    Simulation,
    change,
    compare,
    load,
    run,
    stress,
    tune,
)
from oddsmith.scenarios.environments import MakerEnv, TraderEnv

KINDS = [
    kind
    for kind, maker in Maker.kinds.items()
    if maker.is_built_in() and kind not in ("learning", "none", "self-sizing")
]
RAINS = Market(outcomes=["rain", "dry"], outcome="rain")


def idle(env, maker):
    while True:
        yield env.timeout(0.7)


def opener(env, maker, liquidity, fee):
    maker.set_liquidity(liquidity)
    maker.set_fee(fee)
    yield maker.settlement


def test_a_process_that_only_watches_changes_no_trade():
    assert run(scenario(maker=Lmsr(process=idle))).trades.equals(run(scenario()).trades)


@pytest.mark.parametrize("kind", KINDS)
def test_settings_made_at_the_open_are_as_if_written_in_the_scenario(kind):
    settings, group = {"liquidity": 30.0, "fee": 0.02}, crowd(schedule="periodic")
    by_process = {"kind": kind, "process": opener, "parameters": settings}
    ours = both_speeds(scenario(group, maker=by_process))
    theirs = run(scenario(group, maker={"kind": kind} | settings))
    assert ours.trades["cost"].to_numpy() == approx(theirs.trades["cost"].to_numpy(), rel=1e-6)
    assert ours.summary()["loss_bound"] is None


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_depth_keeps_the_prices_and_the_books_balance(kind):
    def deepener(env, maker):
        while env.now < 15:
            yield env.timeout(5)
            before = maker.prices
            maker.set_liquidity(2 * maker.liquidity)
            assert maker.prices == approx(before)
        maker.memory["profit"] = (yield maker.settlement).profit

    result = both_speeds(scenario(maker={"kind": kind, "process": deepener}, market=RAINS))
    profit = -result.traders["profit"].sum()
    assert (result.summary()["profit"], result.maker_memory["profit"]) == approx((profit, profit))


@pytest.mark.parametrize("tape", [True, False])
def test_a_requote_is_free_and_the_summary_knows_of_it(tape, tmp_path):
    simulation = Simulation(Scenario(market=RAINS), cash=1000, tape=tape)
    simulation.me.move_to([0.6, 0.4])
    simulation.maker.requote([0.2, 0.8])
    simulation.maker.set_liquidity(50)
    simulation.me.move_to([0.5, 0.5])
    simulation.maker.requote([0.9, 0.1])
    # An LMSR moves from p to p' by selling b ln(odds' / odds) shares, for b ln((1 − p) / (1 − p')).
    shares = np.array([100 * math.log(1.5), 50 * math.log(4)])
    revenue = 100 * math.log(0.5 / 0.4) + 50 * math.log(0.8 / 0.5)
    result = simulation.finish()
    for summary in (result.summary(), load_result(result.save(tmp_path / "out")).summary()):
        assert summary["prices"] == approx([0.9, 0.1])
        assert summary["profit"] == approx(revenue - shares.sum())
        assert summary["regret"] == approx(shares @ [0.5, 0.8])
        assert (summary["trades"], summary["loss_bound"]) == (2, None)
    if tape:
        drawn = plots.prices(result).lines[0].get_ydata()
        assert drawn == approx([0.5, 0.6, 0.2, 0.2, 0.5, 0.9, 0.9])
        assert result.history()["regret"].to_list() == approx(np.cumsum(shares * [0.5, 0.8]))


def test_a_requote_counts_with_no_trades_and_wakes_those_who_watch_the_price():
    def mover(env, maker):
        yield env.timeout(3)
        maker.requote([0.9, 0.1])

    maker = Lmsr(process=mover)
    assert run(Scenario(maker=maker)).summary()["prices"] == approx([0.9, 0.1])
    watcher = crowd(count=1, schedule={"kind": "on-move", "threshold": 0.2, "delay": 1e-6})
    assert both_speeds(scenario(watcher, maker=maker)).trades["time"][0] == approx(3, abs=1e-4)


def test_a_closed_venue_refuses_orders():
    def lunch(env, maker):
        yield env.timeout(4.5)
        maker.close()
        yield env.timeout(3)
        maker.open()

    group = crowd(count=1, schedule={"kind": "periodic", "offset": 0.0}, strategy="noise")
    result = both_speeds(scenario(group, maker=Lmsr(process=lunch), horizon=10.0))
    assert result.trades["time"].to_list() == [0, 1, 2, 3, 4, 8, 9, 10]
    assert result.refusals.rows() == [("crowd", "market closed", 3)]


def test_a_comparison_gives_every_maker_the_scenarios_process():
    def never_opens(env, maker):
        maker.close()
        yield maker.settlement

    described = scenario(maker=Lmsr(process=never_opens))
    study = compare(described, ["lmsr", "quadratic"], replicates=2, workers=1)
    assert study.runs["trades"].to_list() == [0] * 4


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda maker: maker.set_fee(2), "fee: should be at least 0 and less than 1"),
        (lambda maker: maker.set_liquidity(math.nan), "liquidity: should be a finite"),
        (lambda maker: maker.requote([0.5, 0.6]), "add up to 1"),
        (lambda maker: maker.requote([0.2, 0.3, 0.5]), "there are 2 outcomes"),
        (lambda maker: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_slip_in_the_makers_process_is_named(slip, cause):
    def process(env, maker):
        yield env.timeout(2)
        slip(maker)

    with pytest.raises(InputError, match=f"the maker's process at time 2: .*{cause}"):
        run(scenario(maker=Lmsr(process=process)))


def test_a_process_is_refused_where_there_is_no_clock():
    maker = Lmsr(process=idle)
    for use in (maker.open, lambda: stress(maker), Hedged(members=[maker, Lmsr()]).open):
        with pytest.raises(InputError, match="needs the clock of a run"):
            use()


@pytest.mark.parametrize(
    "make",
    [
        lambda: TraderEnv("company", steps=3),
        lambda: TraderEnv("company", steps=3, belief="bayesian"),
        lambda: TraderEnv(scenario(market=Market(events=["a", "b"]), world={})),
        lambda: MakerEnv("company", steps=3),
        lambda: MakerEnv("regimes", steps=2),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_an_environment_passes_gymnasiums_checker(make):
    check_env(make(), skip_render_check=True)


def test_the_traders_reward_is_its_profit():
    env = TraderEnv(Scenario(market=RAINS), steps=2, size=50, cash=100)
    env.reset(seed=1)
    assert env.step([1, 0])[1:3] == (0, False)
    seen, reward, done, _, info = env.step([1, 0])
    profit, price = 100 - 100 * math.log((1 + math.e) / 2), math.e / (1 + math.e)
    assert (reward, done, info["outcome"]) == (approx(profit), True, "rain")
    assert seen == approx([1, price, 1 - price, *[profit / (200 + profit)] * 2])
    with pytest.raises(InputError, match="call reset"):
        env.step([0, 0])


def test_the_makers_reward_is_its_profit():
    def mover(env, me):
        yield env.timeout(1)
        me.move_to([0.8, 0.2])

    described = Scenario(market=RAINS, traders=[Traders(process=mover)])
    env = MakerEnv(described, steps=1, liquidity=(10, 250), fee=(0, 0.2))
    env.reset(seed=1)
    # The middle of each range is a liquidity of 50 and a fee of 10%.
    assert env.step([0, 0])[1] == approx(50 * math.log(0.5 / 0.2) / 0.9 - 50 * math.log(4))
    # The agent sets the rate of whichever kind of fee the scenario has.
    described = change(described, {"maker.fee": "pure-purchase"})
    env = MakerEnv(described, steps=1, liquidity=(10, 250), fee=(0, 0.2))
    env.reset(seed=1)
    assert env.step([0, 0])[1] == approx(1.1 * 50 * math.log(0.5 / 0.2) - 50 * math.log(4))


def test_an_environment_needs_a_profit_to_give():
    with pytest.raises(InputError, match="needs a world or an outcome"):
        TraderEnv(Scenario())
    with pytest.raises(InputError, match="set rounds to 1"):
        MakerEnv(change(load("company"), {"rounds": 2}))


def test_the_example_learns_what_theory_predicts(python):
    example = Path(__file__).parents[1] / "examples" / "learn_to_trade.py"
    assert len(example.read_text("utf-8").splitlines()) <= 30
    learned = float(re.search(r"[\d.]+", python(str(example)))[0])
    # 3,000 outcomes tell the chance to within 0.0084, which is 4 shares. Allow three such errors.
    assert learned == approx(100 * math.log(0.7 / 0.3), abs=12)


def test_the_figures_follow_the_liquidity_in_force():
    settings = {"liquidity": 5000.0, "fee": 0.0}
    ours = run(scenario(maker=Lmsr(process=opener, parameters=settings))).summary()
    theirs = run(scenario(maker=Lmsr(**settings))).summary()
    assert ours["clairvoyant_regret"] == approx(theirs["clairvoyant_regret"])

    simulation = Simulation(Scenario(maker=Lmsr(liquidity=10)), cash=1e6)
    simulation.maker.set_liquidity(100)
    for price in (0.001, 0.999, 0.001):
        simulation.me.move_to([price, 1 - price])
    summary = simulation.finish().summary()
    assert (summary["worst_case_loss"], summary["diverged"]) == (
        approx(100 * math.log(1.998)),
        False,
    )


@pytest.mark.parametrize("steer", [True, False])
def test_a_report_says_whether_its_scenario_repeats_it(steer, tmp_path):
    simulation = Simulation(scenario())
    assert simulation.maker.fee == 0
    if steer:
        simulation.maker.set_fee(0.5)
    page = (simulation.finish().save(tmp_path / "out") / "report.html").read_text("utf-8")
    assert ("steered by hand" in page, "this repeats it" in page) == (steer, not steer)


def test_a_limit_on_a_bound_that_cannot_be_known_is_refused_at_once():
    with pytest.raises(InputError, match="use worst_case_loss"):
        tune(
            scenario(maker=Lmsr(process=idle)),
            {"maker.fee": [0, 0.1]},
            maximise="revenue",
            limits="loss_bound<=5",
        )
