"""Makes `np.empty` return recognisably unset memory, so that verdicts do not depend on luck."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from grader.vgpu.execution.runtime.jit import Image, machine_code, source

_SET_HANDLER = 304  # PyDataMem_SetHandler's place in NumPy's C API table
_CAPSULE_NAME = b"mem_handler"


class _Handler(ctypes.Structure):
    """NumPy's PyDataMem_Handler."""

    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("context", ctypes.c_void_p),
        ("functions", ctypes.c_void_p * 4),
    )


def _python_api(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


@cache
def _handler() -> tuple[Any, object]:
    """NumPy's function that swaps handlers, and the capsule of ours."""
    pointer, text, anything = ctypes.c_void_p, ctypes.c_char_p, ctypes.py_object
    api = import_module("numpy._core._multiarray_umath")._ARRAY_API
    table = _python_api("PyCapsule_GetPointer", ctypes.POINTER(pointer), anything, text)(api, None)
    names = ("malloc", "calloc", "realloc", "free")
    image = Image(machine_code(source("allocator.ll")))
    handler = _Handler(b"grade", 1, None, tuple(image.address(f"unset_{name}") for name in names))
    # Arrays point at the handler until the process ends.
    _python_api("Py_IncRef", None, anything)((image, handler, _CAPSULE_NAME))
    new_capsule = _python_api("PyCapsule_New", anything, pointer, text, pointer)
    capsule = new_capsule(ctypes.addressof(handler), _CAPSULE_NAME, None)
    return ctypes.PYFUNCTYPE(anything, anything)(table[_SET_HANDLER]), capsule


@contextmanager
def unset_host_memory() -> Iterator[None]:
    swap, ours = _handler()
    previous = swap(ours)
    try:
        yield
    finally:
        swap(previous)
