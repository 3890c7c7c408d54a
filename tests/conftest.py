import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
import pytest
from hypothesis import settings

from oddsmith.scenarios.cli import main

mpl.use("Agg")
settings.register_profile("quick", deadline=None, derandomize=True, database=None, max_examples=40)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """Third-party logs and test vectors, which are not part of the project."""
    folder = os.environ.get("ODDSMITH_DATA")
    if not folder:
        pytest.skip("set ODDSMITH_DATA to the folder of third-party logs and vectors")
    return Path(folder)


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        arguments = [str(argument) for argument in arguments]
        monkeypatch.setattr(sys, "argv", ["oddsmith", *arguments])
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return Ran(stop.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def python(tmp_path):
    """Run Python in a fresh process, and return what it printed."""

    def call(*arguments, **environment):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return call
