"""The Python side of a struct: its layout, its fields and its methods."""

import copy
import ctypes
import inspect
import math
import sys
from collections.abc import Callable
from functools import cached_property
from struct import Struct as Packer
from types import MethodType
from typing import Annotated, Any, ClassVar, NamedTuple, Self, cast, get_type_hints

import numpy as np
from numpy.typing import NDArray

from .assumptions import address_of
from .compiling import Function, build, draft, is_ours

Floats = Annotated[NDArray[np.float64], "vector"]
Matrix = Annotated[NDArray[np.float64], "matrix"]
Ints = Annotated[NDArray[np.int64], "vector"]

ARRAYS: dict[Any, tuple[type, int]] = {
    Floats: (np.float64, 1),
    Matrix: (np.float64, 2),
    Ints: (np.int64, 1),
}
Array = Annotated[NDArray[np.float64], "any shape"]
"""A user's state of any shape. In a struct it is one of `SHAPED`, by its number of dimensions."""
SHAPED: dict[int, Any] = {n: Annotated[NDArray[np.float64], n] for n in range(1, 33)}
ARRAYS |= {hint: (np.float64, dimensions) for dimensions, hint in SHAPED.items()}
SCALARS: dict[Any, Any] = {float: ctypes.c_double, int: ctypes.c_int64, bool: ctypes.c_int64}
Lookup = Callable[[Any, int], Any]


class Field(NamedTuple):
    """A field's annotation and its first 8-byte word. An array is an address, then its shape."""

    annotation: Any
    word: int


class Method:
    """A method that numba compiles on first use, with the types in its annotations."""

    def __init__(self, function: Callable[..., Any], *, is_virtual: bool = False) -> None:
        self.function, self.is_virtual = function, is_virtual
        self.__doc__ = function.__doc__

    def __set_name__(self, owner: Any, name: str) -> None:
        self.owner, self.name = owner, name

    def __getstate__(self) -> dict[str, Any]:
        """Machine code does not travel to other processes."""
        return {k: v for k, v in vars(self).items() if not hasattr(Method, k)}

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return MethodType(self.entry if isinstance(instance, Struct) else self.in_python, instance)

    @cached_property
    def in_python(self) -> Callable[..., Any]:
        """The method of a part that runs in Python. Our own need the structs, not their faces."""
        from .faces import behind

        if not is_ours(self.function):
            return self.function
        return lambda part, *given: self.function(part, *map(behind, given))

    @cached_property
    def hints(self) -> tuple[list[Any], Any]:
        """The types of the arguments and of the result. An override inherits them."""
        declared = self.owner.virtuals.get(self.name, self)
        hints = get_type_hints(declared.function, include_extras=True)
        result = hints.pop("return")
        return list(hints.values()), result

    @cached_property
    def machine_code(self) -> Any:
        from .lowering import signature_of

        return build(self.function, signature_of(self))

    @cached_property
    def inlined_code(self) -> Any:
        from .lowering import signature_of

        ours = is_ours(self.function)
        return draft(self.function, signature_of(self)) if ours else self.machine_code

    @cached_property
    def address(self) -> int:
        code = self.machine_code
        return code.library.get_pointer_to_function(code.fndesc.llvm_func_name)

    @cached_property
    def entry(self) -> Callable[..., Any]:
        """The way in from Python. It skips numba's dispatch, so arguments are made to fit here."""
        enter, hints = self.machine_code.entry_point, self.hints[0]
        arrays = [(k, *ARRAYS[hint]) for k, hint in enumerate(hints) if hint in ARRAYS]
        structs = [(k, hint) for k, hint in enumerate(hints) if isinstance(hint, _Layout)]
        if not (arrays or structs):
            return enter

        def call(struct: Struct, *given: Any) -> Any:
            if len(given) != len(hints):
                raise TypeError(f"{self.usage} takes {len(hints)} arguments, not {len(given)}")
            arguments = list(given)
            for position, dtype, dimensions in arrays:
                array = arguments[position] = np.ascontiguousarray(given[position], dtype)
                if array.ndim != dimensions:
                    raise ValueError(f"{self.name} cannot take an array of shape {array.shape}")
            for position, kind in structs:
                if not isinstance(given[position], kind):
                    raise TypeError(f"{self.usage} cannot take {given[position]!r} in that place")
            return enter(struct, *arguments)

        return call

    @property
    def usage(self) -> str:
        return f"{self.name}({', '.join(list(inspect.signature(self.function).parameters)[1:])})"

    def callback(self, function: Callable[..., Any], lookup: Lookup) -> Callable[..., Any]:
        """Wrap a Python override for compiled callers, who pass addresses and lengths."""
        hints, result = self.hints

        def argument(hint: Any, words: Any) -> Any:
            if hint in ARRAYS:
                return _array(hint, words, None).copy()
            return next(words) if hint in SCALARS else lookup(hint, next(words))

        def call(address: int, *raw: Any) -> Any:
            words = iter(raw)
            value = function(address, *[argument(hint, words) for hint in hints])
            if result in SCALARS:
                return result(value)
            if value is not None:
                raise ValueError(
                    f"{self.name} must not return a value. {self.__doc__ or ''}".strip()
                )
            return None

        return call


def compiled(function: Function) -> Function:
    """Run this method as machine code. Its body must be Python that numba can compile."""
    return cast(Function, Method(function))


def virtual(function: Function) -> Function:
    """Declare a method that subclasses override. Without an override, a call does nothing."""
    return cast(Function, Method(function, is_virtual=True))


class _Layout(type(ctypes.Structure)):
    """Lays a class's annotations and virtual methods out as words of a ctypes structure."""

    def __init__(cls: Any, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> None:
        super().__init__(name, bases, namespace)
        cls.fields = dict(getattr(cls, "fields", {}))
        cls.virtuals = dict(getattr(cls, "virtuals", {}))
        declared = {k: v for k, v in namespace.items() if isinstance(v, Method) and v.is_virtual}
        cls.virtuals |= declared
        cls.overrides = [
            (name, f"{name}_slot", getattr(cls, name))
            for name, method in cls.virtuals.items()
            if getattr(cls, name) is not method
        ]
        annotations = inspect.get_annotations(cls) | {f"{slot}_slot": int for slot in declared}
        words, start = [], getattr(cls, "words", 0)
        for field, annotation in annotations.items():
            if getattr(annotation, "__origin__", None) is ClassVar:
                continue
            cls.fields[field] = Field(annotation, start + len(words))
            if annotation in SCALARS:
                words.append((field, SCALARS[annotation]))
                continue
            extent = 1 + ARRAYS[annotation][1] if annotation in ARRAYS else 1
            words += [(f"{field}_{k}", ctypes.c_int64) for k in range(extent)]
            setattr(cls, field, _Reference(field, cls))
        cls.words = start + len(words)
        cls._fields_ = words


class Struct(ctypes.Structure, metaclass=_Layout):
    """Fields are floats, ints, bools, arrays and other structs, and start as zero or empty.

    Compiled code may change numbers and the contents of arrays. Only Python may point a field
    at another array or struct. A struct that is `embedded` is one word, stored in its holder.
    """

    fields: ClassVar[dict[str, Field]]
    virtuals: ClassVar[dict[str, Method]]
    overrides: ClassVar[list[tuple[str, str, Any]]]
    words: ClassVar[int]
    embedded: ClassVar[bool] = False
    known_as: ClassVar[str] = "this"
    """What a user's hook calls it."""
    offered: ClassVar[tuple[str, ...]] = ()
    """The methods that a user's hooks may call."""
    borrowed: ClassVar[dict[str, str]] = {}
    """Properties that read the field of the same name in another struct, and which struct."""
    writable: ClassVar[tuple[str, ...]] = ("scratch",)
    """The arrays that a user's hooks may write to. They may set nothing else."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        self.address = ctypes.addressof(self)
        for name, slot, override in self.overrides:
            if isinstance(override, Method):
                setattr(self, slot, override.address)
            else:
                self.call_back(name, lambda _, *given, method=override: method(self, *given))

    def call_back(
        self, name: str, function: Callable[..., Any], lookup: Lookup | None = None
    ) -> None:
        """Route a virtual method to Python. `function` gets the struct's address first.

        `lookup` gives the object for an argument that is a struct, from its class and its address.
        """
        method = self.virtuals[name]
        callback = method.callback(function, lookup or (lambda cls, address: cls.at(address, self)))
        vars(self)[f"{name}_callback"] = callback
        setattr(self, f"{name}_slot", -id(callback))  # The sign tells it from machine code.

    @classmethod
    def at(cls, address: int, owner: object) -> Self:
        """A view of the struct at `address`. It, and all that is read from it, keep `owner` alive."""
        struct = cls.from_address(address)
        struct.address, struct.owner = address, owner
        return struct

    def __reduce__(self) -> Any:
        """Numbers, arrays and other structs are copied. Addresses are worked out anew."""
        if "owner" in vars(self):
            raise TypeError(f"{self.known_as} is part of a run, and cannot be copied")
        fields = self.fields.items()
        numbers = [
            k for k, field in fields if field.annotation in SCALARS and not k.endswith("_slot")
        ]
        state = {
            k: v for k, v in vars(self).items() if k != "address" and not k.endswith("_callback")
        }
        for value in filter(inspect.isgenerator, state.values()):
            raise TypeError(
                f"{value.__qualname__} keeps its state in a generator, which Python cannot copy or "
                "pickle; start another and give it the same history"
            )
        return _blank, (type(self),), state | {name: getattr(self, name) for name in numbers}

    def __setstate__(self, state: dict[str, Any]) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        for name, value in state.items():
            setattr(self, name, value)

    def __copy__(self) -> Self:
        """A struct's arrays are part of it, so two structs never share them."""
        return copy.deepcopy(self)

    @classmethod
    def hint(cls, field: str) -> Any:
        """A field's type, with a forward reference resolved."""
        annotation = cls.fields[field].annotation
        if isinstance(annotation, str):
            owner = next(c for c in reversed(cls.__mro__) if field in getattr(c, "fields", ()))
            return getattr(sys.modules[owner.__module__], annotation)
        return annotation


def _blank(cls: type[Struct]) -> Struct:
    struct = cls.__new__(cls)
    Struct.__init__(struct)
    return struct


def refusal(cls: type[Struct], field: str) -> str:
    return f"a hook cannot set {cls.known_as}.{field}; only an order changes cash, shares or prices"


class _Reference:
    """A field that points at an array or a struct, and keeps it alive."""

    def __init__(self, name: str, owner: type[Struct]) -> None:
        self.name, self.array = name, ARRAYS.get(owner.fields[name].annotation)
        self.words = [f"{name}_{k}" for k in range(1 + (self.array[1] if self.array else 0))]
        self.offset = 8 * owner.fields[name].word
        self.pack = Packer(f"{len(self.words)}q").pack_into

    def __get__(self, struct: Any, owner: Any = None) -> Any:
        if struct is None:
            return self
        try:
            return struct.__dict__[self.name]
        except KeyError:
            hint, words = struct.hint(self.name), (getattr(struct, word) for word in self.words)
            if self.array:
                return _array(hint, words, struct)
            address = struct.address + self.offset if hint.embedded else next(words)
            return hint.at(address, struct) if address else None

    def __set__(self, struct: Any, value: Any) -> None:
        if self.array:
            value = np.ascontiguousarray(value, self.array[0])
            self.pack(struct, self.offset, address_of(value), *value.shape)
        else:
            self.pack(struct, self.offset, value.address)
        struct.__dict__[self.name] = value


def _array(hint: Any, words: Any, owner: Struct | None) -> np.ndarray:
    """A view of the array that the next few of `words` describe. It keeps `owner` alive."""
    (dtype, dimensions), address = ARRAYS[hint], next(words)
    shape = [next(words) for _ in range(dimensions)]
    if not address:
        return np.empty(shape, dtype)
    memory: Any = (ctypes.c_int64 * math.prod(shape)).from_address(address)
    memory.owner = owner
    return np.ndarray(shape, dtype, memory)
