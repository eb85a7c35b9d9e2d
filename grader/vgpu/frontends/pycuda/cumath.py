"""pycuda.cumath, and curandom.rand with NumPy's random numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.vgpu.frontends.cupy.session import Refusal, entry
from grader.vgpu.frontends.pycuda.arithmetic import run
from grader.vgpu.frontends.pycuda.array import GPUArray, on_device

_SAME_NAME = "fabs ceil floor exp log log10 sqrt sin cos tan sinh cosh tanh"


def _function(name: str, compute: Any) -> Callable[..., GPUArray]:
    @entry
    def function(
        array: Any, stream_or_out: Any = None, *, out: Any = None, stream: Any = None
    ) -> GPUArray:
        """PyCUDA ignores `stream_or_out`."""
        out = on_device(array)._new_like_me() if out is None else on_device(out)
        if (out.shape, out.dtype) != (on_device(array).shape, array.dtype):
            raise Refusal(AssertionError("out must have the shape and the dtype of the array"))
        return run(name, compute, (array,), out, stream)

    return function


FUNCTIONS = {name: _function(name, getattr(np, name)) for name in _SAME_NAME.split()} | {
    f"a{name}": _function(f"a{name}", getattr(np, f"arc{name}")) for name in ("sin", "cos", "tan")
}


@entry
def fmod(arg: Any, mod: Any, stream: Any = None) -> GPUArray:
    return run("fmod", np.fmod, (arg, on_device(mod)), on_device(arg)._new_like_me(), stream)


@entry
def rand(shape: Any, dtype: Any = np.float32, stream: Any = None) -> GPUArray:
    out = GPUArray(shape, dtype)
    if out.dtype.str[1:] not in ("f4", "f8", "i4", "u4"):
        raise Refusal(NotImplementedError(f"random numbers of the type {out.dtype}"))
    source = np.random.default_rng(
        np.random.randint(2**31 - 1)
    )  # so np.random.seed holds, as there
    is_float = out.dtype.kind == "f"
    cells = (
        source.random(out.size, out.dtype) if is_float else source.integers(2**32, size=out.size)
    )
    run("rand", lambda: cells, (), out.ravel(), stream)
    return out
