"""The compiled layer's arithmetic."""

import numba
import numpy as np
import pytest

from oddsmith.market import native

SPREAD = 10 ** np.random.default_rng(1).uniform(-300, 300, 20_000)
NEAR = np.random.default_rng(2).uniform(-1, 1, 20_000)


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("log", [*SPREAD, *(1 + NEAR), *(1 + 1e-9 * NEAR), 1.0]),
        ("log1p", [*SPREAD, *abs(NEAR), 0.0]),
        ("exp", [*(700 * NEAR), *NEAR, 0.0, -1e9, -np.inf]),
        ("expm1", [*(700 * NEAR), *NEAR, *SPREAD[SPREAD < 1], 0.0]),
    ],
)
def test_elementary_functions_agree_with_numpy(name, points):
    function = getattr(native, name)
    ours = numba.njit(lambda xs: np.array([function(x) for x in xs]))(np.array(points))
    np.testing.assert_array_max_ulp(ours, getattr(np, name)(points), maxulp=4)
