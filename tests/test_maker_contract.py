"""One suite over every maker."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith.market import Maker
from oddsmith.market.makers.contract import check_maker

NEEDED = {"learning": {"learner": "betting-experts"}}
DEFAULTS = [
    {"kind": kind} | NEEDED.get(kind, {})
    for kind, maker in Maker.kinds.items()
    if maker.is_built_in() and kind != "none"
]
VARIANTS = [
    {"kind": "optimistic", "optimism": -0.5, "predictor": "moving-average"},
    {"kind": "optimistic", "geometry": "euclidean", "update": "agile", "rate": "sqrt"},
    {"kind": "tracking", "share": 0.1, "rate": "adaptive", "predictor": "seasonal"},
    {"kind": "tracking", "geometry": "euclidean", "predictor": "mean"},
]


@pytest.mark.parametrize("fee", [0, 0.02, "variance"])
@pytest.mark.parametrize("table", DEFAULTS + VARIANTS, ids=str)
@settings(max_examples=8)
@given(
    seed=st.integers(0, 2**32), outcomes=st.integers(2, 6), depth=st.sampled_from([0.1, 100, 1e5])
)
def test_contract(table, fee, seed, outcomes, depth):
    outcomes = 2 if table["kind"] == "pm-amm" else outcomes
    prior = np.random.default_rng(seed).dirichlet([8] * outcomes)
    check_maker(Maker.from_dict(table | {"fee": fee, "liquidity": depth}), prior, seed)
