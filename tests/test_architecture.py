"""Data flows one way between the folders."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MARKET = {"market", "market/native", "market/learning", "market/makers", "market/book"}
AGENTS = {"agents", "agents/world", "agents/traders", "agents/engine"}
ANALYSIS = {"analysis", "analysis/figures", "analysis/results", "analysis/plots"}
ANALYSIS |= {"analysis/reporting"}
BELOW_SCENARIOS = MARKET | AGENTS | ANALYSIS
WITHIN_SCENARIOS = {"scenarios/logs", "scenarios/studies", "scenarios/fitting"}
MAY_IMPORT = {
    "market/native": set(),
    "market/learning": {"market", "market/native"},
    "market/makers": MARKET,
    "market/book": MARKET,
    "market": MARKET,
    "agents/world": MARKET | {"agents"},
    "agents/traders": MARKET | {"agents", "agents/world"},
    "agents/engine": MARKET | AGENTS,
    "agents": MARKET | AGENTS,
    "analysis/figures": MARKET | {"analysis"},
    "analysis/results": MARKET | {"analysis", "analysis/figures"},
    "analysis/plots": MARKET | {"analysis", "analysis/figures", "analysis/results"},
    "analysis/reporting": MARKET | ANALYSIS,
    "analysis": MARKET | ANALYSIS,
    "scenarios/logs": BELOW_SCENARIOS,
    "scenarios/studies": BELOW_SCENARIOS | {"scenarios"},
    "scenarios/fitting": BELOW_SCENARIOS | {"scenarios", "scenarios/logs", "scenarios/studies"},
    "scenarios": BELOW_SCENARIOS | WITHIN_SCENARIOS,
    "scenarios/cli": BELOW_SCENARIOS | WITHIN_SCENARIOS | {"scenarios"},
}
FILES = [
    p for top in ("market", "agents", "analysis", "scenarios") for p in ROOT.glob(f"{top}/**/*.py")
]


def room_of(path):
    return "/".join(path.relative_to(ROOT).parent.parts[:2])


def imports_of(path):
    """The files that `path` imports, anywhere in it but for its annotations."""
    nodes = [ast.parse(path.read_text("utf-8"))]
    while nodes:
        node = nodes.pop()
        if isinstance(node, ast.ImportFrom) and node.level:
            home = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for name in node.names:
                choices = [home / f"{name.name}.py", home / name.name / "__init__.py"]
                choices += [home.with_suffix(".py"), home / "__init__.py"]
                yield next(choice for choice in choices if choice.exists())
        elif isinstance(node, ast.Import | ast.ImportFrom):
            assert "oddsmith" not in ast.unparse(node), f"{path} must import relatively"
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            nodes += ast.iter_child_nodes(node)


@cache
def the_imports():
    graph = {path: set(imports_of(path)) for path in FILES}
    # A method is compiled on first use, by code that needs to know what a struct is.
    graph[ROOT / "market/native/structs.py"] -= {
        ROOT / f"market/native/{name}.py" for name in ("lowering", "faces")
    }
    return graph


@pytest.mark.parametrize("room", sorted(set(map(room_of, FILES))))
def test_the_import_rule(room):
    used = {
        room_of(target)
        for path, targets in the_imports().items()
        if room_of(path) == room
        for target in targets
    }
    assert used - {room} <= MAY_IMPORT[room]


def test_no_imports_form_a_cycle():
    assert len(list(TopologicalSorter(the_imports()).static_order())) == len(FILES)


def test_help_loads_no_heavy_library(python):
    code = "import sys, oddsmith.scenarios.cli; print(*sys.modules)"
    assert not {"numba", "numpy", "polars", "pydantic"} & set(python("-c", code).split())


def test_importing_compiles_nothing(python, tmp_path):
    code = "from oddsmith.scenarios import *; import oddsmith.analysis.plots"
    python("-c", code, ODDSMITH_CACHE=str(tmp_path / "cache"))
    assert not (tmp_path / "cache").exists()
