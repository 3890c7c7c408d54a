"""Machine instructions that numba has no name for. Only compiled code can call them."""

from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

POINTER: Any = ir.IntType(8).as_pointer()


def _view(typing_context: Any, cls: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[1], POINTER)

    return cls.instance_type(cls, types.int64), generate


def _prefetch(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [POINTER, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.inttoptr(arguments[0], POINTER), flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return types.none(types.int64), generate


def _fma(typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.f64")
        return builder.call(fused, arguments)

    return types.float64(*[types.float64] * 3), generate


def _copy_bytes(typing_context: Any, source: Any, target: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, target = (builder.inttoptr(address, POINTER) for address in arguments[:2])
        cgutils.raw_memcpy(builder, target, source, arguments[2], 1)
        return context.get_dummy_value()

    return types.none(*[types.int64] * 3), generate


copy_bytes: Any = extending.intrinsic(_copy_bytes)
"""`copy_bytes(source, target, size)` takes two addresses."""

fma: Any = extending.intrinsic(_fma)
"""`fma(a, b, c)` is a × b + c, in one step on processors that can."""

view: Any = extending.intrinsic(_view)
"""`view(Class, address)` is `Class.at(address)` for compiled code."""

prefetch: Any = extending.intrinsic(_prefetch)
"""`prefetch(address)` asks the processor to start loading that cache line."""
