"""Marks a small local array as unset, since it may end up in registers. See ptx/unset.py."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.cuda import cgutils, types
from numba.cuda.cudadrv import nvvm
from numba.cuda.target import CUDATargetContext

from grader.vgpu.execution.ptx import unset


def start_local_arrays_unset() -> None:
    """At the first compile, when Numba itself imports the module that makes them."""
    load = CUDATargetContext.load_additional_registries

    def load_and_patch(context: Any) -> None:
        load(context)
        from numba.cuda import cudaimpl

        cudaimpl._generic_array = _starting_unset(cudaimpl._generic_array)
        CUDATargetContext.load_additional_registries = load

    CUDATargetContext.load_additional_registries = load_and_patch


def _starting_unset(make_array: Callable[..., Any]) -> Callable[..., Any]:
    def make(context: Any, builder: Any, shape: Any, dtype: Any, **options: Any) -> Any:
        array = make_array(context, builder, shape, dtype, **options)
        is_local = options["addrspace"] == nvvm.ADDRSPACE_LOCAL
        is_number = isinstance(dtype, types.Integer | types.Float) and dtype.bitwidth >= 32
        if is_local and is_number:
            cells = context.make_array(types.Array(dtype, len(shape), "C"))(context, builder, array)
            _mark(builder, cells.data, math.prod(shape), dtype.bitwidth)
        return array

    return make


def _mark(builder: Any, start: Any, length: int, bits: int) -> None:
    signature = ir.FunctionType(ir.IntType(bits), [])
    marker = builder.asm(signature, *unset.llvm_marker(bits), [], side_effect=False)
    marker.attributes.add("readnone")
    marker.attributes.add("nounwind")
    value = builder.bitcast(marker, start.type.pointee)
    if length <= unset.MAX_CELLS:
        for index in range(length):
            builder.store(value, builder.gep(start, [ir.IntType(32)(index)]))
        return
    # Numba fills it with zeros, so it must be marked however long it is.
    with cgutils.for_range(builder, ir.IntType(32)(length)) as loop:
        builder.store(value, builder.gep(start, [loop.index]))
