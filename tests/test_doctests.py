"""The examples in docstrings give what they show."""

import doctest
import pkgutil
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

PACKAGES = [f"oddsmith.{name}" for name in ("market", "agents", "analysis", "scenarios")]


def modules_with_examples():
    for package in PACKAGES:
        below = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
        for name in [package, *(module.name for module in below)]:
            if name.endswith(".__main__"):
                continue
            if ">>>" in Path(find_spec(name).origin).read_text("utf-8"):
                yield name


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_the_examples_of_a_module(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = import_module(name)
    failed, attempted = doctest.testmod(module, verbose=False)
    assert not failed, "the captured output says which"
    # doctest passes in silence over a docstring that it cannot find, as on a compiled method.
    lines = Path(module.__file__).read_text("utf-8").splitlines()
    assert attempted == sum(line.lstrip().startswith(">>> ") for line in lines)
