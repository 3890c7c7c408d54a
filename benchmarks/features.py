"""Many markets, a book, stepping and Gymnasium, at a usual size and at ten times that."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from measure import ODDSMITH, Row, command, medians, timed

from oddsmith.scenarios import Simulation, load, run, sweep
from oddsmith.scenarios.environments import MakerEnv, TraderEnv


def larger(name, times):
    """The settings that give a bundled scenario so many times its markets, or else its traders."""
    scenario = load(name)
    if scenario.markets:
        return {f"markets.{m.name}.count": (m.count or 1) * times for m in scenario.markets} | {
            f"traders.{group.name}.count": group.count * times for group in scenario.traders
        }
    return {f"traders.{group.name}.count": group.count * times for group in scenario.traders}


def interfaces(name, times, folder):
    settings = larger(name, times)
    scenario, options = load(name, settings), [f"--set={k}={v}" for k, v in settings.items()]
    return {
        "`run`": lambda: run(scenario).summary(),
        "the command, saved with its report": partial(
            command, *ODDSMITH, "run", name, *options, "--out", folder, "--overwrite"
        ),
        "a sweep of 20 runs": lambda: sweep(scenario, replicates=20, workers=1).summary(),
    }


def stepped(steps):
    simulation = Simulation(load("election"), cash=1000)
    for time in np.linspace(0, simulation.end, steps):
        simulation.run(until=time)
        simulation.me.buy(0, 0.01)
    simulation.finish()


def episodes(kind, steps):
    env = kind("company", steps=steps)
    action = np.full(env.action_space.shape, 0.01, np.float32)
    for seed in range(20):
        env.reset(seed=seed)
        while not env.step(action)[2]:
            pass


def pair(what, usual, tenfold):
    small, large = 1000 * medians(timed(usual), timed(tenfold))
    return Row(what, f"{small:,.0f} ms; {large:,.0f} ms at ten times the size")


def rows():
    with tempfile.TemporaryDirectory() as folder:
        for name in ("programme", "thin-book"):
            usual, tenfold = (interfaces(name, times, Path(folder) / "r") for times in (1, 10))
            for interface in usual:
                yield pair(f"`{name}`: {interface}", usual[interface], tenfold[interface])
    yield pair(
        "`election` in 1,000 steps, with a trade in each",
        *(partial(stepped, n) for n in (1000, 10_000)),
    )
    for kind in (TraderEnv, MakerEnv):
        sizes = (partial(episodes, kind, steps) for steps in (20, 200))
        yield pair(f"`{kind.__name__}`: 20 episodes of 20 steps", *sizes)
