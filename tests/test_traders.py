"""What particular beliefs and strategies do, and users' own parts."""

import math
from pathlib import Path

import numpy as np
import pytest
from helpers import both_speeds, crowd, scenario
from polars.testing import assert_frame_equal
from pytest import approx

from oddsmith.agents import (
    Anchored,
    Arbitrageur,
    Belief,
    Biased,
    Features,
    Fixed,
    Floats,
    Learned,
    Manipulator,
    Number,
    Once,
    Periodic,
    Schedule,
    Strategy,
    TraderError,
    Traders,
    Uniform,
    World,
    compiled,
)
from oddsmith.market import Hedged, InputError, Lmsr, Optimistic
from oddsmith.scenarios import Market, load, run
from oddsmith.scenarios.files import bundled

EIGHTY = Fixed(probabilities=[0.8, 0.2])


def prelec(p):
    return math.exp(-((-math.log(p)) ** 0.5))


@pytest.mark.parametrize(
    ("belief", "expected"),
    [
        (Biased(base=EIGHTY, confidence=2), 16 / 17),
        (Biased(base=EIGHTY, lean=math.log(4), side=1), 0.5),
        (Biased(base=EIGHTY, longshot=0.5), prelec(0.8) / (prelec(0.8) + prelec(0.2))),
        (Anchored(base=EIGHTY, weight=0.5), 0.65),
    ],
)
def test_bent_beliefs(belief, expected):
    assert run(scenario(crowd(count=1, belief=belief, schedule=Once()))).traders["belief"][0][
        0
    ] == approx(expected)


def test_the_learned_belief_improves_with_history():
    def error(history):
        group = crowd(count=3, belief=Learned(history=history), schedule=Once())
        world = World(truth=Features(effect=3), polls=1)
        return run(scenario(group, world=world, rounds=30)).summary()["poll_truth_distance"]

    assert error(3000) < 0.05 < 0.1 < error(0)


def test_beliefs_from_a_survey_and_edges_from_a_file(tmp_path):
    (tmp_path / "survey.csv").write_text("Our survey\n\nTopic;Answer\na;0,25\na;0,75\na;\nb;0,1\n")
    (tmp_path / "edges.csv").write_text("0,1\n1,2\n")
    (tmp_path / "s.toml").write_text("""
        [[traders]]
        count = 50
        network = { kind = "edge-file", file = "edges.csv" }
        belief = { kind = "table", file = "survey.csv", columns = ["answer"], where = { topic = "a" } }
    """)
    result = run(load(tmp_path / "s.toml"))
    assert set(result.traders["belief"].to_numpy()[:, 0]) == {0.25, 0.75}
    assert len(result.table("edges")) == 4


def test_the_replication_survey(data):
    belief = {
        "kind": "table",
        "file": data / "replication/survey_data.csv",
        "columns": ["response"],
    }
    result = run(scenario(crowd(belief=belief | {"where": {"finding_id": 1}})))
    assert result.traders["belief"].to_numpy()[:, 0].std() > 0.05


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"kind": "wats_strogatz"}, "did you mean 'watts_strogatz'"),
        ({"kind": "watts_strogatz", "k": 4}, "missing a required argument: 'p'"),
        ({"kind": "complete"}, "past the limit"),
        ({"kind": "edges", "edges": [[0, 100_000]]}, "0 to 99999"),
    ],
)
def test_a_bad_network_is_refused(network, message):
    with pytest.raises(InputError, match=message):
        run(scenario(Traders.from_dict({"count": 100_000, "network": network})))


@pytest.mark.parametrize(("kind", "sign"), [("momentum", 1), ("contrarian", -1)])
def test_chartists_follow_or_fade_a_move(kind, sign):
    def jump(env, me):
        me.move_to([0.6, 0.4])
        yield env.timeout(1)

    chartist = crowd(count=1, strategy={"kind": kind, "strength": 1}, schedule=Once())
    odds = 1.5 ** (1 + sign)
    assert run(scenario(chartist, Traders(process=jump))).summary()["prices"][0] == approx(
        odds / (1 + odds), abs=1e-5
    )


@pytest.mark.parametrize("kind", ["kt-bettor", "cocob-bettor"])
def test_a_coin_bettor_learns_to_bet_against_a_belief_that_keeps_losing(kind):
    bettor = crowd(count=1, cash=10, belief=EIGHTY, strategy=kind, schedule=Once())
    result = run(scenario(bettor, market=Market(outcome=1), rounds=20))
    sides = result.trades["bundle"].to_numpy().argmax(axis=1)
    assert (sides[0], sides[-1]) == (0, 1)
    assert result.traders["profit"][0] > 0


@pytest.mark.parametrize(("budget", "price"), [(None, 0.9), (20, 1 - 0.5 * math.exp(-0.2))])
def test_a_manipulator_stops_at_the_target_or_the_budget(budget, price):
    strategy = Manipulator(**{"budget": budget} if budget else {})
    assert run(scenario(crowd(count=1, strategy=strategy))).summary()["prices"][0] == approx(price)


def test_an_arbitrageur_pumps_only_what_can_be_pumped():
    def against(maker):
        pumper = crowd(count=1, strategy=Arbitrageur(size=1), schedule=Periodic())
        return run(scenario(pumper, maker=maker, horizon=1000)).summary()

    assert against(Optimistic(liquidity=1))["worst_case_loss"] == approx(216.650186228)
    assert against(Hedged(liquidity=1))["worst_case_loss"] < math.log(2)
    assert against(Lmsr(liquidity=1))["trades"] == 6


def test_what_carries_over_between_rounds():
    def played(**carry):
        return run(scenario(crowd(cash=20), rounds=2, carry=carry))

    usual, continued = played(), played(learner=True)
    assert usual.markets["prior"][1].to_list() == [0.5, 0.5]
    assert continued.markets["prior"][1].to_list() == continued.markets["prices"][0].to_list()
    assert continued.summary()["loss_bound"] is None
    first = run(scenario(crowd(cash=20))).traders["belief"]
    assert usual.traders["belief"].equals(first)
    assert not played(beliefs=False).traders["belief"].equals(first)
    reset = played(wealth=False)
    assert reset.traders["cash"].sum() - 400 == approx(-reset.markets["profit"][1])


def own_parts(decorate):
    class Wandering(Belief):
        def update(self, market, world, time):
            chance = self.random.uniform()
            self.opinion[0], self.opinion[1] = chance, 1 - chance

        update = decorate(update)

    class Slowing(Schedule):
        _visits: int = 0

        def next_time(self, now, world):
            self._visits += 1
            return now + self._visits * self.random.exponential()

        next_time = decorate(next_time)

    class Averaging(Strategy):
        step: Number = 0.1
        _total: Floats

        def act(self, trader, market, time):
            self._total[:] += trader.belief
            market.order_to(
                (1 - self.step) * market.prices + self.step * self._total / self._total.sum()
            )

        act = decorate(act)

    return {
        "belief": Wandering(),
        "schedule": Slowing(),
        "strategy": Averaging(step=Uniform(low=0, high=1)),
    }


def test_a_users_parts_give_the_same_trades_in_python_and_compiled():
    plain, fast = (
        both_speeds(scenario(crowd(**own_parts(wrap)))) for wrap in (lambda f: f, compiled)
    )
    assert len(plain.trades) > 50
    assert_frame_equal(plain.trades, fast.trades, rel_tol=1e-9)


class Overflowing(Belief):
    def update(self, market, world, time):
        self.opinion[:] = 0.9


class Backwards(Schedule):
    def next_time(self, now, world):
        return now - 1 if now else 1.0


class Stuck(Schedule):
    @compiled
    def next_time(self, now, world):
        return now


class Careless(Strategy):
    @compiled
    def act(self, trader, market, time):
        market.order(np.full(2, trader.belief[7]))


class Vandal(Strategy):
    def act(self, trader, market, time):
        market.prices[0] += 0.05


class Returning(Strategy):
    def act(self, trader, market, time):
        return [1, 0]


class Listing(Strategy):
    @compiled
    def act(self, trader, market, time):
        market.order([1.0, 0.0])


class CompiledVandal(Strategy):
    @compiled
    def act(self, trader, market, time):
        target = market.prices
        target[0] += 0.1
        market.order_to(target)


class CompiledFollower(Strategy):
    @compiled
    def act(self, trader, market, time):
        market.order_to(trader.belief if time > 1 else market.prices)


def test_a_compiled_hook_can_read_the_market_but_not_write_to_it():
    with pytest.raises(InputError, match=r"CompiledVandal cannot be compiled.*readonly"):
        run(scenario(crowd(strategy=CompiledVandal())))
    result = run(scenario(crowd(count=1, strategy=CompiledFollower())))
    assert result.summary()["prices"] == approx(result.traders["belief"][0].to_list())


class Misspelt(Belief):
    def updat(self, market, world, time):
        self.opinion = [0.9, 0.1]


class Assigning(Belief):
    update = Misspelt.updat


class Unfinished(Strategy):
    pass


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"belief": Overflowing()}, "add up to 1"),
        ({"belief": Biased(base=Overflowing())}, "add up to 1"),
        ({"schedule": Backwards()}, "in the past"),
        ({"schedule": Stuck()}, "same time"),
        ({"strategy": Careless()}, "out of bounds"),
        ({"strategy": Vandal()}, "read-only"),
        ({"strategy": Returning()}, r"must not return a value\. It calls market\.order"),
    ],
)
def test_a_faulty_part_is_named(part, message):
    with pytest.raises(TraderError, match=rf"faulty\[\d+\].*{message}"):
        run(scenario(crowd(), crowd(name="faulty", **part)))


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"strategy": Unfinished()}, "Unfinished must define act"),
        ({"belief": Misspelt()}, "did you mean update"),
        ({"strategy": Listing()}, r"Listing cannot be compiled.*test_traders.py.*numpy arrays"),
    ],
)
def test_a_part_that_cannot_work_is_refused(part, message):
    with pytest.raises(InputError, match=message):
        run(scenario(crowd(**part)))


def test_a_belief_may_assign_its_opinion():
    assert run(scenario(crowd(belief=Assigning()))).traders["belief"][0].to_list() == [0.9, 0.1]


@pytest.mark.parametrize(
    ("outcome", "target", "price"),
    [("A", 0.45, 0.45), ("A", 0.1, 0.1), ("A", 0.9, 0.5), ("AB", 0.9, 0.45)],
)
def test_a_manipulator_gets_as_near_as_the_securities_allow(outcome, target, price):
    market = Market(outcomes=["A", "B", "C"], securities={"AB": ["A", "B"]})
    strategy = Manipulator(outcome=outcome, target=target)
    result = run(scenario(Traders(cash=1e5, strategy=strategy), market=market))
    assert result.summary()["prices"][0] == approx(price, abs=1e-3)  # A and B move as one.


@pytest.mark.parametrize("name", bundled())
def test_bundled_scenarios_show_something(name):
    result = run(load(name))
    assert result.groups()["trades"].min() > 0
    assert result.traders["cash"].median() > 0.02 * result.traders["opening_cash"].median()
    summary = result.summary()
    assert not summary["diverged"]
    if name != "crowd":  # It has no world, so it never settles.
        assert result.traders["profit"].sum() == approx(-summary["profit"], abs=1e-3)


def first_run(rows):
    times, distances, _ = np.array(rows[-6:], float).T
    assert times.tolist() == [0, 6, 12, 18, 24, 30]
    # By the close, the traders and the news have seen 600 draws from the truth.
    assert distances[-1] < 4 * 0.5 / math.sqrt(600)


def influence(rows):
    _, traders, centrality, _ = np.array(rows, float).T
    assert traders.sum() == 300
    assert centrality[0] == approx(2 / 299, abs=1e-4)  # Each joins the graph with two edges.
    assert traders @ centrality == approx(2 * 2 * 298 / 299, abs=1e-3)  # Both ends of every edge.


def own_trader(rows):
    groups = [(name, int(count)) for name, count, *_ in rows]
    assert groups == [("analysts", 30), ("public", 300), ("dip buyer", 1)]
    trades, cash, _, profit = map(float, rows[-1][2:6])
    assert cash == 200 and 0 < abs(profit) < 20 * trades  # A share wins or loses less than 1.


EXAMPLES = {check.__name__: check for check in (first_run, influence, own_trader)}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_prints_the_right_table(python, name):
    path = Path(__file__).parents[1] / "examples" / f"{name}.py"
    bare = {"POLARS_FMT_TABLE_FORMATTING": "ASCII_MARKDOWN", "POLARS_TABLE_WIDTH": "200"}
    lines = python(path, MPLBACKEND="Agg", **bare).splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    EXAMPLES[name]([row for row in rows if row and row[1][:1].isdigit()])
