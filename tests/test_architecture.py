"""Data flows one way between the four folders."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "market": set(),
    "agents": {"market"},
    "analysis": {"market"},
    "scenarios": {"market", "agents", "analysis"},
}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_the_import_rule(folder):
    imported = set()
    for path in (ROOT / folder).rglob("*.py"):
        depth = len(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == depth:
                names = [node.module] if node.module else [alias.name for alias in node.names]
                imported |= {name.split(".")[0] for name in names}
            elif isinstance(node, ast.Import | ast.ImportFrom):
                assert "oddsmith" not in ast.unparse(node), f"{path} must import relatively"
    assert imported - {folder} == MAY_IMPORT[folder]


def test_help_loads_no_heavy_library(python):
    code = "import sys, oddsmith.scenarios.cli; print(*sys.modules)"
    assert not {"numba", "numpy", "polars", "pydantic"} & set(python("-c", code).split())


def test_importing_compiles_nothing(python, tmp_path):
    code = "from oddsmith.scenarios import *; import oddsmith.analysis.plots"
    python("-c", code, ODDSMITH_CACHE=str(tmp_path / "cache"))
    assert not (tmp_path / "cache").exists()
