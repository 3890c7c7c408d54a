"""How a belief, schedule or strategy becomes one row of state for each trader of a group."""

import inspect
import math
import re
from difflib import get_close_matches
from functools import cache, partial
from typing import Annotated, Any, ClassVar, NamedTuple, Self, get_args, get_origin
from weakref import WeakValueDictionary

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from ...market.makers.curve import Curve
from ...market.native import Array, Face, Floats, Ints, Method, Rows, Struct
from ...market.native.compiling import is_ours
from ...market.native.structs import ARRAYS, SCALARS, SHAPED
from ...market.parts import InputError, Model, Part, position
from ...market.securities import Securities
from ..randomness import Stream, seed_for
from .distributions import Distribution, Varying
from .draws import Draws

MAX_WORK = 1e11
MAX_STATE = 200_000_000
Dimensions = tuple[tuple[str, int], ...]


class TraderError(InputError):
    """A trader's own code failed, or gave the engine something malformed."""


class Scene:
    """The structs of one market, for hooks in Python to be shown.

    Each is held by an object that owns it, so that a hook may keep whatever it is given.
    """

    def __init__(self) -> None:
        self.owner: object = None
        self.optimisers: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self._faces: dict[int, Face] = {}

    def allow_for(self, curve: Curve) -> None:
        """Give the investors a solver, if the curve that they order from leaves them no formula."""
        for optimiser in self.optimisers.values():
            optimiser.get_ready(curve)

    def set(self, owner: object, *structs: Struct) -> None:
        """`owner` holds the traders' rows."""
        self.owner, self._faces = owner, {struct.address: Face(struct) for struct in structs}

    def lookup(self, cls: type[Struct], address: int) -> Face:
        return self._faces.get(address) or Face(cls.at(address, self.owner))


class Setup(NamedTuple):
    """What a part may know of the market, and of a group's traders in it, that it is set up for."""

    stream: tuple[Any, ...]
    """The name of its random streams: seed, replicate, group, purpose."""
    count: int  # pyright: ignore[reportIncompatibleMethodOverride]
    outcomes: tuple[str, ...]
    horizon: float
    """When the market closes."""
    securities: Securities | None
    features: int
    scene: Scene
    draws: Draws = Draws()  # A population brings its own.
    network: Any = None
    """The group's adjacency matrix in scipy's CSR form, if it has a network."""
    news_lag: Any = 0.0
    opens: float = 0.0
    has_book: bool = False
    in_batches: bool = False
    name: str = ""
    market: tuple[str, ...] = ()
    """What this market adds to the names of streams. The first one adds nothing."""
    in_group: int = 0
    members: Ints | None = None
    """Which of the group follow this market, if not all do."""

    def check_work(self, what: str, steps: Any) -> None:
        if steps > MAX_WORK:
            raise InputError(
                f"{what} would take about {steps:.1e} steps, past the limit of {MAX_WORK:.0e}"
            )

    def under(self, *purpose: str) -> "Setup":
        return Setup(self.stream + purpose, *self[1:])

    def generator(self) -> np.random.Generator:
        self.draws.can_redraw = False
        return np.random.default_rng(seed_for(*self.stream, *self.market, "numpy"))

    def outcome(self, outcome: int | str) -> int:
        return position(outcome, self.outcomes)

    def number(self, model: Model, key: str) -> Any:
        """The value of a key: one for all, or a draw for each trader, the same in all their markets."""
        value = getattr(model, key)
        if not isinstance(value, Distribution):
            return math.nan if value is None else value
        sampler = partial(_varying(type(model))[key].draw, value, count=self.in_group)
        return self.draws.sample((*self.stream, key, repr(value)), sampler, self.members)


class Hooks(Struct):
    """The calls that the engine makes on one trader's copy of a part."""

    known_as: ClassVar[str] = "another part"

    random: Stream


class Behaviour(Part, abstract=True):
    """A part of a trader. In a hook, `self` is one trader's own copy.

    Its keys hold that trader's draws. Annotated names that start with `_` are its state; a
    `Floats` one starts as a zero for each outcome, and an `Array` as a copy of its default. When
    every hook is `@compiled`, the copy is a struct and runs as machine code; otherwise it is a
    Python object.
    """

    hooks: ClassVar[type[Hooks]]
    main_hook: ClassVar[str | None] = None

    @property
    def random(self) -> Stream:
        """This trader's random stream for this part."""
        stream: Any = Face(vars(self)["row"].random)
        return stream

    def prepare(self, setup: Setup) -> dict[str, Any]:
        """Opening values of state. Give an int for a `Floats` to choose its length."""
        return {}

    def rows(self, setup: Setup) -> Rows[Any]:
        """A copy of this part for each trader of the group."""
        _check_hooks(type(self))
        values = self._values(setup)
        arrays = self._opening_arrays(values, setup.count)
        dimensions = tuple((key, array.ndim) for key, array in arrays.items())
        layout = _layout(type(self), dimensions) if _is_compiled(type(self)) else self.hooks
        shapes: dict[str, Any] = {
            key: (length,)
            for key, field in layout.fields.items()
            if field.annotation is Floats
            and isinstance(length := values.get(key, len(setup.outcomes)), int)
        }
        shapes |= {key: array.shape for key, array in arrays.items() if key in layout.fields}
        shared, own = {}, {}
        for key, value in values.items():
            if key in layout.fields and key not in shapes:
                one = ARRAYS.get(layout.fields[key].annotation, (float, 0))[1]
                varies = isinstance(value, Rows) or getattr(value, "ndim", 0) > one
                (own if varies else shared)[key] = value
        try:
            template = layout(**shared)
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise TraderError(
                f"{type(self).__name__} cannot be compiled: {_gist(error)}"
            ) from error
        except AttributeError as error:  # How numba fails on `+=` with an array that is read-only.
            raise TraderError(
                f"{type(self).__name__} cannot be compiled. Does it change an array of the market "
                "or the trader in place, as with += ? Only an order changes shares or prices"
            ) from error
        copies: dict[int, Self] = {}
        if layout is self.hooks:
            for hook in own_hooks(type(self)):
                template.call_back(hook, _dispatch(copies, hook), setup.scene.lookup)
        rows = Rows(template, setup.count, shapes)
        for key in arrays.keys() & shapes.keys():
            rows[key][:] = arrays[key]
        for key, value in own.items():
            if layout.fields[key].annotation in SCALARS:
                setup.draws.put(rows[key], value)
            else:
                rows[key] = value
        setup.draws.seed((*setup.stream, *setup.market), rows["random"])
        setup.draws.can_redraw &= self.is_built_in()  # Or `prepare` may draw in its own way.
        if layout is self.hooks:
            for k, address in enumerate(rows.addresses.tolist()):
                copies[address] = self._python_copy(values, k, rows.at(k), len(setup.outcomes))
                for key, array in arrays.items():
                    setattr(copies[address], key, array.copy())
        return rows

    def _opening_arrays(self, values: dict[str, Any], count: int) -> dict[str, np.ndarray]:
        """What each trader's `Array` state starts as."""
        arrays, name = {}, type(self).__name__
        for key in _array_keys(type(self)):
            if not np.ndim(values.get(key, 0)) or not key.startswith("_"):
                raise InputError(
                    f"{name}.{key} must start with _ and have an array to start from: give it a "
                    "default, such as np.zeros((3, 4)), or return one from prepare"
                )
            arrays[key] = np.asarray(values[key])
            if arrays[key].dtype != float:
                raise InputError(
                    f"{name}.{key} must be an array of floats, not {arrays[key].dtype}"
                )
        if count * sum(array.size for array in arrays.values()) > MAX_STATE:
            raise InputError(f"the arrays of {name} are past the limit of {MAX_STATE:,} numbers")
        return arrays

    def _values(self, setup: Setup) -> dict[str, Any]:
        values = (self.__pydantic_private__ or {}) | self.prepare(setup)
        for key in self.__pydantic_fields__.keys() - values.keys():
            value = getattr(self, key)
            if isinstance(value, Behaviour):
                values[key] = value.rows(setup.under(key))
            elif key in _varying(type(self)):
                values[key] = setup.number(self, key)
            elif value is not None:
                values[key] = value
        return values

    def _python_copy(self, values: dict[str, Any], k: int, row: Hooks, outcomes: int) -> Self:
        copy = self.model_copy(deep=True)
        vars(copy)["row"] = row
        for key, field in _layout(type(self), ()).fields.items():
            value = values.get(key, outcomes if field.annotation is Floats else 0)
            if field.annotation is Floats and isinstance(value, int):
                value = np.zeros(value)
            elif isinstance(value, Rows):
                value = value.at(k) if key.startswith("_") else Face(value.at(k))
            elif isinstance(value, Struct):
                pass  # The group shares it. numpy would try to read it as an array.
            elif np.ndim(value) > ARRAYS.get(field.annotation, (float, 0))[1]:
                value = value[k]
            if key in type(self).__private_attributes__:
                setattr(copy, key, value)
            elif key in vars(copy):
                vars(copy)[key] = np.array(value) if field.annotation is Floats else value
        return copy


@cache
def _check_hooks(cls: type[Behaviour]) -> None:
    """A hook that is missing or misspelt would silently do nothing."""
    if not cls.kind:
        return
    own = own_hooks(cls)
    missing = [hook for hook in cls.hooks.virtuals if hook not in own]
    for name in () if cls.is_built_in() else vars(cls):
        if not name.startswith("_") and (close := get_close_matches(name, missing, 1, 0.85)):
            raise InputError(f"{cls.__name__} defines {name}; did you mean {close[0]}?")
    if cls.main_hook in missing or not own:
        raise InputError(
            f"{cls.__name__} must define {cls.main_hook or 'start, observe or update'}"
        )


def _gist(error: Exception) -> str:
    """The first lines of numba's message, and the place that it points at."""
    lines = [line.strip() for line in re.sub(r"\x1b\[\d*m", "", str(error)).splitlines()]
    cause = [line for line in lines if line and not line.startswith("Failed in")][:2]
    place = next((line.rstrip(":") for line in lines if line.startswith("File ")), "")
    return f"{' '.join(cause)[:300]} {place}. Use numbers and numpy arrays, or remove @compiled"


def _dispatch(copies: dict[int, Any], hook: str) -> Any:
    return lambda address, *given: getattr(copies[address], hook)(*given)


@cache
def _varying(cls: type[Model]) -> dict[str, Varying]:
    fields = cls.__pydantic_fields__.items()
    return {key: mark for key, field in fields for mark in field.metadata if type(mark) is Varying}


@cache
def own_hooks(cls: type[Behaviour]) -> list[str]:
    """The hooks that `cls` defines. Its family's versions only document them."""
    family = next(base for base in cls.__mro__ if "hooks" in vars(base))
    return [hook for hook in cls.hooks.virtuals if getattr(cls, hook) is not getattr(family, hook)]


@cache
def _is_compiled(cls: type[Behaviour]) -> bool:
    return all(isinstance(getattr(cls, hook), Method) for hook in own_hooks(cls))


@cache
def _array_keys(cls: type[Behaviour]) -> list[str]:
    annotations = (inspect.get_annotations(base) for base in cls.__mro__ if not is_ours(base))
    return list({key: 0 for own in annotations for key, hint in own.items() if hint is Array})


@cache
def _layout(cls: type[Behaviour], dimensions: Dimensions) -> type[Hooks]:
    """The struct with a field for each numeric key and piece of state, and the compiled methods."""
    parent: Any = cls.__bases__[0]
    inherited = tuple(pair for pair in dimensions if pair[0] in _array_keys(parent))
    base = cls.hooks if "hooks" in vars(cls) else _layout(parent, inherited)
    fields = {}
    for key, annotation in inspect.get_annotations(cls).items():
        if key in cls.__pydantic_fields__:
            annotation = _field_type(cls, key)
        elif key in dict(dimensions):
            annotation = SHAPED[dict(dimensions)[key]]
        storable = isinstance(annotation, type) and issubclass(annotation, Struct)
        if key not in base.fields and (storable or annotation in (*SCALARS, *ARRAYS)):
            fields[key] = annotation
    methods = {k: Method(v.function) for k, v in vars(cls).items() if isinstance(v, Method)}
    names = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    make: Any = type(base)
    return make(cls.__name__, (base,), {"__annotations__": fields} | methods | names)


def _field_type(cls: type[Behaviour], key: str) -> Any:
    annotation: Any = cls.__pydantic_fields__[key].annotation
    if key in _varying(cls):
        return float
    if get_origin(annotation) is tuple and _is_number(get_args(annotation)[0]):
        return Floats
    return getattr(annotation, "hooks", annotation)


def _is_number(annotation: Any) -> bool:
    return (get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation) in (
        int,
        float,
    )
