"""Teaches numba to read, write and call structs, through its low-level extension API."""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.core.typeconv.castgraph import Conversion
from numba.core.typing import templates
from numba.np import arrayobj, numpy_support

from .compiling import is_our_module, is_ours
from .intrinsics import POINTER
from .structs import ARRAYS, Method, Struct, refusal

WORD: Any = ir.IntType(64)
_NUMBERS = {float: types.float64, int: types.int64, bool: types.boolean, type(None): types.none}
_OURS: WeakValueDictionary[str, type[Struct]] = WeakValueDictionary()


class StructType(types.Type):
    """A pointer to a struct. It pickles as a name, which lets numba cache its methods."""

    def __init__(self, struct: type[Struct]) -> None:
        name = f"{struct.__module__}.{struct.__qualname__}"
        if not is_ours(struct):
            name += f"@{id(struct)}"  # A notebook may define the same class again.
        self.struct = _OURS[name] = struct
        super().__init__(name)

    def __reduce__(self) -> Any:
        return _named, (self.name,)

    def can_convert_to(self, typingctx: Any, other: Any) -> Any:
        if isinstance(other, StructType) and issubclass(self.struct, other.struct):
            return Conversion.safe
        return None


def _named(name: str) -> StructType:
    return StructType(_OURS[name])


class BoundMethod(types.Callable):
    """`struct.method` before it is called. Its value is the pointer to the struct."""

    def __init__(self, method: Method) -> None:
        self.method = method
        super().__init__(f"{StructType(method.owner)}.{method.name}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        declared = signature_of(self.method)
        wanted = declared.args[1:]
        if kws or len(args) != len(wanted):
            return None
        wanted = [
            kind.copy(readonly=True)
            if not getattr(given, "mutable", True) and isinstance(kind, types.Array)
            else kind
            for given, kind in zip(args, wanted, strict=True)
        ]
        if not all(map(context.can_convert, args, wanted)):
            return None
        return templates.signature(declared.return_type, *wanted, recvr=self)

    def get_call_signatures(self) -> Any:
        return [signature_of(self.method)], False

    def get_impl_key(self, sig: Any) -> Any:
        return BoundMethod


def type_of(hint: Any) -> Any:
    """The numba type for an annotation."""
    if hint in ARRAYS:
        dtype, dimensions = ARRAYS[hint]
        return types.Array(numpy_support.from_dtype(np.dtype(dtype)), dimensions, "C")
    return _NUMBERS.get(hint) or StructType(hint)


def signature_of(method: Method) -> Any:
    arguments, result = method.hints
    return templates.signature(type_of(result), *map(type_of, [method.owner, *arguments]))


extending.register_model(StructType)(extending.models.OpaqueModel)
extending.register_model(BoundMethod)(extending.models.OpaqueModel)
extending.typeof_impl.register(Struct)(lambda struct, _: StructType(type(struct)))
extending.typeof_impl.register(type(Struct))(lambda cls, _: types.TypeRef(StructType(cls)))
extending.lower_cast(StructType, StructType)(lambda _c, _b, _from, _to, pointer: pointer)


@extending.unbox(StructType)
def _unbox(_: Any, struct: Any, c: Any) -> Any:
    """`Method.entry` has seen to it that this is a struct."""
    address = c.pyapi.object_getattr_string(struct, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return extending.NativeValue(pointer, is_error=c.pyapi.c_api_error())


@extending.type_callable(bool)
def _type_truth(_: Any) -> Any:
    return lambda struct: types.boolean if isinstance(struct, StructType) else None


@extending.lower_builtin(bool, StructType)
def _truth(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A field that points at no struct is false, as its None is in Python."""
    return cgutils.is_not_null(builder, arguments[0])


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = StructType

    @property
    def _asker(self) -> Any:
        """The function that is being compiled."""
        stack = self.context.callstack
        return stack[0].func_id.func if stack else type(self)

    def generic_resolve(self, owner: StructType, name: str) -> Any:
        """A user's compiled code gets no more than a `Face` gives their Python."""
        struct, is_users = owner.struct, not is_ours(self._asker)
        guarded = is_users and is_ours(struct)
        if name == "address":
            return None if is_users else types.int64
        if name in struct.borrowed:
            return type_of(struct.hint(struct.borrowed[name]).hint(name))
        if name in struct.fields:
            kind = type_of(struct.hint(name))
            if guarded and isinstance(kind, types.Array) and name not in struct.writable:
                return kind.copy(readonly=True)
            return kind
        method = struct.virtuals.get(name) or getattr(struct, name, None)
        if not isinstance(method, Method) or (guarded and name not in struct.offered):
            return None
        return BoundMethod(method)


def _word(builder: Any, struct: Any, index: int, content: Any = WORD) -> Any:
    return builder.gep(builder.bitcast(struct, content.as_pointer()), [WORD(index)])


def _fixed_word(builder: Any, struct: Any, index: int, content: Any = WORD) -> Any:
    """Load a word that compiled code never changes, so that LLVM may hoist it out of loops."""
    value = builder.load(_word(builder, struct, index, content))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@extending.lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, owner: StructType, struct: Any, name: str) -> Any:
    if name == "address":
        return builder.ptrtoint(struct, WORD)
    if lender := owner.struct.borrowed.get(name):
        address = _get(context, builder, owner, struct, lender)
        return _get(context, builder, type_of(owner.struct.hint(lender)), address, name)
    if name not in owner.struct.fields:
        return struct
    hint, word = owner.struct.hint(name), owner.struct.fields[name].word
    kind = type_of(hint)
    if hint is bool:
        return builder.icmp_signed("!=", builder.load(_word(builder, struct, word)), WORD(0))
    if hint in _NUMBERS:
        return builder.load(_word(builder, struct, word, context.get_value_type(kind)))
    if hint not in ARRAYS:
        if hint.embedded:
            return builder.bitcast(_word(builder, struct, word), POINTER)
        return _fixed_word(builder, struct, word, POINTER)
    array = context.make_array(kind)(context, builder)
    shape = [_fixed_word(builder, struct, word + 1 + axis) for axis in range(kind.ndim)]
    strides = [WORD(8)]
    for extent in reversed(shape[1:]):
        strides.insert(0, builder.mul(extent, strides[0]))
    data = _fixed_word(builder, struct, word, array.data.type)
    arrayobj.populate_array(array, data, shape, strides, WORD(8), meminfo=None)
    return array._getvalue()


@extending.lower_setattr_generic(StructType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (owner, given), (struct, value) = signature.args, arguments
    cls = owner.struct
    hint, word = cls.fields.get(name, (None, 0))  # A borrowed field cannot be set.
    guarded = (
        is_ours(cls) and name not in cls.writable and not is_our_module(context.fndesc.modname)
    )
    if guarded or hint not in (*_NUMBERS, *ARRAYS):
        # Raised as the hook runs, the error can name the trader.
        with builder.if_then(cgutils.true_bit):
            context.call_conv.return_user_exc(builder, ValueError, (refusal(cls, name),))
        return
    if hint in ARRAYS:  # The struct keeps its own array, and takes the numbers.
        own, kinds = _get(context, builder, owner, struct, name), (type_of(hint), given)
        context.compile_internal(builder, _assign, types.none(*kinds), [own, value])
        return
    value = context.cast(builder, value, given, types.float64 if hint is float else types.int64)
    builder.store(value, _word(builder, struct, word, value.type))


def _assign(own: Any, values: Any) -> None:
    if own.shape != values.shape:
        raise ValueError("an array that it keeps cannot change its length")
    for index in np.ndindex(own.shape):
        own[index] = values[index]


@extending.lower_builtin(BoundMethod, BoundMethod, types.VarArg(types.Any))
def _call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    method = signature.args[0].method
    declared = signature_of(method)
    if not method.is_virtual:
        context.add_linking_libs([method.inlined_code.library])
        return context.call_internal(builder, method.inlined_code.fndesc, declared, arguments)
    convention, returns = context.call_conv, declared.return_type
    slot = _fixed_word(builder, arguments[0], method.owner.fields[f"{method.name}_slot"].word)
    result = cgutils.alloca_once(builder, context.get_value_type(returns), zfill=True)
    with builder.if_then(builder.icmp_signed(">", slot, WORD(0)), likely=True):
        function_type = convention.get_function_type(returns, declared.args)
        function = builder.inttoptr(slot, function_type.as_pointer())
        status, value = convention.call_function(
            builder, function, returns, declared.args, arguments
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        builder.store(value, result)
    with cgutils.if_unlikely(builder, builder.icmp_signed("<", slot, WORD(0))):
        _call_python(context, builder, builder.neg(slot), declared, arguments, result)
    return builder.load(result)


def _call_python(
    context: Any, builder: Any, callback: Any, signature: Any, arguments: Any, result: Any
) -> None:
    """Call a Python override with plain numbers (see `Method.callback`). The GIL is held."""
    python, objects = context.get_python_api(builder), []
    for kind, value in zip(signature.args, arguments, strict=True):
        if kind == types.float64:
            objects.append(python.float_from_double(value))
        elif isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            words = [
                builder.ptrtoint(array.data, WORD),
                *cgutils.unpack_tuple(builder, array.shape),
            ]
            objects += map(python.long_from_longlong, words)
        else:
            word = builder.ptrtoint(value, WORD) if isinstance(kind, StructType) else value
            objects.append(python.long_from_longlong(word))
    answer = python.call_function_objargs(builder.inttoptr(callback, python.pyobj), objects)
    for argument in objects:
        python.decref(argument)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
        context.call_conv.return_exc(builder)
    if signature.return_type == types.float64:
        builder.store(python.float_as_double(answer), result)
    python.decref(answer)
