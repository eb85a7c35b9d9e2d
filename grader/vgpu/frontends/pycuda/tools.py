"""pycuda.tools and pycuda.characterize, but for the pools."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.vgpu import card
from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, entry
from grader.vgpu.frontends.pycuda.context import Context, Device
from grader.vgpu.frontends.pycuda.gpuarray import VECTORS
from grader.vgpu.frontends.pycuda.names import look_alike

_INTEGERS = {"char": 1, "short": 2, "int": 4, "long": 8}
_DTYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(bool),
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
    "signed char": np.dtype(np.int8),
    **{name: np.dtype(f"i{size}") for name, size in _INTEGERS.items()},
    **{f"unsigned {name}": np.dtype(f"u{size}") for name, size in _INTEGERS.items()},
    "unsigned": np.dtype(np.uint32),
    **VECTORS,
}


def dtype_of(c_type: str) -> np.dtype[Any]:
    if "complex" in c_type:
        raise Unsupported("complex numbers in a kernel that PyCUDA generates")
    words = c_type.split()
    if "short" in words or "long" in words:  # `long int` is `long`
        words = [word for word in words if word != "int"]
    if (plain := " ".join(word for word in words if word != "signed")) not in _DTYPES:
        raise Refusal(ValueError(f"unknown type '{c_type}'"))
    return _DTYPES[plain]


@entry
def dtype_to_ctype(dtype: Any, with_fp_tex_hack: bool = False) -> str:
    with checking_input():
        dtype = np.dtype(dtype)
    if dtype.kind == "c":
        raise Unsupported("complex numbers in a kernel that PyCUDA generates")
    for name, known in _DTYPES.items():
        if known == dtype:
            return name
    raise Refusal(ValueError(f"unable to map dtype '{dtype}'"))


def make_default_context(ctx_maker: Any = None) -> Any:
    return (ctx_maker or Device.make_context)(Device(0))


def context_dependent_memoize(func: Callable[..., Any]) -> Callable[..., Any]:
    return functools.cache(func)


def clear_context_caches() -> None:
    """What one context has compiled works in all."""


def has_double_support() -> bool:
    return True


has_stack = has_double_support


def platform_bits() -> int:
    return 64


@look_alike
class DeviceData:
    max_threads = card.ATTRIBUTES["MAX_THREADS_PER_BLOCK"]
    warp_size = smem_granularity = card.ATTRIBUTES["WARP_SIZE"]
    warps_per_mp = card.ATTRIBUTES["MAX_THREADS_PER_MULTIPROCESSOR"] // warp_size
    registers = card.ATTRIBUTES["MAX_REGISTERS_PER_BLOCK"]
    shared_memory = card.MAX_SHARED_BYTES
    # PyCUDA says these of every recent card.
    thread_blocks_per_mp, smem_alloc_granularity, register_allocation_unit = 8, 128, "warp"

    def __init__(self, dev: Any = None) -> None:
        if dev is None:
            Context.get_device()
