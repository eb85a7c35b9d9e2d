"""Finds arrays that do not fit a kernel's declared signature, which Numba takes on trust."""

import inspect
from typing import Any

import numpy as np
from numba.cuda import dispatcher, types
from numba.cuda.np import numpy_support

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.driver.gpu import VirtualGpu

_HINT = (
    "With a signature, Numba converts no array and reads the bytes as they are. "
    "New arrays are float64 or int64 unless you give a dtype."
)


def check_signatures(gpu: VirtualGpu) -> None:
    launch = dispatcher._Kernel.launch

    def check_and_launch(kernel: Any, values: Any, *arguments: Any, **options: Any) -> Any:
        for index, pair in enumerate(zip(kernel.argument_types, values, strict=False)):
            if not kernel.extensions and (given := _misfit(*pair)):
                names = [*inspect.signature(kernel.py_func).parameters, "an argument"]
                message = (
                    f"{names[min(index, len(names) - 1)]} of {kernel.py_func.__name__} is declared "
                    f"{pair[0]}, but got {given}."
                )
                finding = Finding(code=Code.ARGUMENT_MISMATCH, message=message, hint=_HINT)
                gpu.report(finding.at(gpu.locator.here()))
        return launch(kernel, values, *arguments, **options)

    dispatcher._Kernel.launch = check_and_launch


def _misfit(declared: Any, value: Any) -> str:
    if not (isinstance(declared, types.Array) and isinstance(declared.dtype, types.Number)):
        return ""
    dtype, strides = getattr(value, "dtype", None), getattr(value, "strides", None)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "fiuc" or strides is None:
        return ""
    wanted = numpy_support.as_dtype(declared.dtype)
    # Whole numbers of one width differ only beyond half their range.
    if dtype != wanted and not (
        {dtype.kind, wanted.kind} == {"i", "u"} and dtype.itemsize == wanted.itemsize
    ):
        return f"an array of {dtype}"
    shape = tuple(value.shape)
    if len(shape) != declared.ndim and shape:
        return f"an array of the shape {shape}"
    if declared.layout in "CF" and shape and all(shape):
        flags = np.lib.stride_tricks.as_strided(np.empty(1, dtype), shape, strides).flags
        if not (flags.c_contiguous if declared.layout == "C" else flags.f_contiguous):
            return "an array whose cells lie in another order, or have gaps"
    return ""
