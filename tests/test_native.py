"""The compiled layer: its arithmetic, and the layout, lifetime and copying of its structs."""

import copy
import ctypes
import gc
import pickle
import weakref

import numba
import numpy as np
import pytest

from oddsmith.market import native
from oddsmith.market.native import Floats, Matrix, Rows, Struct, compiled, virtual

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


class Leaf(Struct):
    weight: float


class Sample(Struct):
    flag: bool
    count: int
    vector: Floats
    matrix: Matrix
    leaf: Leaf

    @virtual
    def scale(self, by: float) -> float: ...

    @compiled
    def total(self) -> float:
        self.count += self.flag
        return self.scale(self.vector[1] + self.matrix[1, 2] + self.leaf.weight)


class Doubling(Sample):
    def scale(self, by):
        return 2 * by


def sample():
    matrix = np.arange(6.0).reshape(2, 3)
    return Doubling(flag=True, vector=matrix[0].copy(), matrix=matrix, leaf=Leaf(weight=0.5))


def test_python_and_machine_code_agree_on_the_layout():
    words = {name: field.word for name, field in Sample.fields.items()}
    assert words == {"flag": 0, "count": 1, "vector": 2, "matrix": 4, "leaf": 7, "scale_slot": 8}
    struct = sample()
    assert (struct.total(), struct.count, ctypes.sizeof(struct)) == (13, 1, 72)


def test_a_struct_keeps_alive_what_it_points_at_and_no_longer():
    struct = sample()
    vector, leaf = weakref.ref(struct.vector), weakref.ref(struct.leaf)
    gc.collect()
    assert struct.total() == 13
    del struct
    gc.collect()
    assert vector() is leaf() is None


def test_whatever_is_read_from_a_row_keeps_the_rows_alive():
    rows = Rows(sample(), 3, {"vector": (2,)})
    rows["vector"][1] = 4, 5
    vector, alive = rows.at(1).vector, weakref.ref(rows)
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(rows.at(1))
    del rows
    gc.collect()
    assert alive() is not None and vector.tolist() == [4, 5]


@pytest.mark.parametrize("duplicate", [copy.copy, lambda s: pickle.loads(pickle.dumps(s))])
def test_a_copy_has_its_own_memory_and_the_same_sharing(duplicate):
    struct = sample()
    struct.also = struct.vector
    twin = duplicate(struct)
    twin.also[1], twin.leaf.weight = 11, 1.5
    assert (struct.total(), twin.total()) == (13, 35)


@pytest.mark.parametrize(
    ("sabotage", "cause"),
    [
        (
            "import platform; platform.python_implementation = lambda: 'PyPy'",
            "needs 64-bit CPython",
        ),
        (
            "from numba.core.codegen import *; del CPUCodeLibrary._optimize_final_module",
            "has no _opt",
        ),
    ],
)
def test_importing_checks_what_is_assumed(python, sabotage, cause):
    code = (
        f"import numba\n{sabotage}\ntry: import oddsmith.market\nexcept ImportError as e: print(e)"
    )
    assert cause in python("-c", code)
