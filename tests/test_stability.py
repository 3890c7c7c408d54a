"""Seeded results stay as they were, and stored ones keep opening."""

import json
import shutil
from pathlib import Path

import golden
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from oddsmith.analysis import load_result, rebuild
from oddsmith.scenarios import load

SAVED = json.loads(golden.FILE.read_text())
STORED = sorted((Path(__file__).parent / "fixtures").glob("format-*/*"))


@pytest.mark.parametrize("name", sorted(golden.RUNS.keys() | SAVED.keys()))
def test_a_golden_run(name):
    assert golden.figures(name) == pytest.approx(SAVED[name], rel=1e-6, abs=1e-8), (
        "if this is meant, run python tests/golden.py and mark it in the changelog"
    )


@pytest.mark.parametrize("folder", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_result_opens_whole(folder, tmp_path):
    result = load_result(shutil.copytree(folder, tmp_path / "copy"))
    for file in folder.glob("*.parquet"):
        stored = pl.read_parquet(file)
        assert_frame_equal(result.table(file.stem).select(stored.columns), stored, check_exact=True)
    then, now = json.loads((folder / "summary.json").read_text()), result.summary()
    for key, value in then.items():
        assert flat(now[key]) == pytest.approx(flat(value))
    assert "<img" in rebuild(tmp_path / "copy").read_text("utf-8")
    if (folder / "scenario.toml").exists():
        assert load(folder).seed == result.info.get("scenario", result.info)["seed"]


def flat(value):
    if isinstance(value, dict | list):
        return [x for v in (value.values() if isinstance(value, dict) else value) for x in flat(v)]
    return [value]
