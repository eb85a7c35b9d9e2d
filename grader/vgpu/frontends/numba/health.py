"""Tells a kernel that does not compile from a Numba that can compile none."""

import functools
from collections.abc import Callable
from typing import Any

from numba import cuda, float32
from numba.cuda.dispatcher import CUDADispatcher

from grader.vgpu import card
from grader.vgpu.driver.gpu import Guard


def compile_idle_kernel() -> None:
    def idle(cells: Any) -> None:
        cells[cuda.grid(1)] += 1

    cuda.compile_ptx(idle, (float32[::1],), cc=card.COMPUTE_CAPABILITY)


def probe_after_failures(guard: Guard) -> None:
    """An upgrade of NumPy is enough to break it. Then the guard makes the fault ours."""
    probe = functools.cache(guard(_probe))

    def probing(compile_: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(compile_)
        def compile_or_probe(*arguments: Any, **options: Any) -> Any:
            try:
                return compile_(*arguments, **options)
            except Exception:
                probe()
                raise

        return compile_or_probe

    CUDADispatcher.compile = probing(CUDADispatcher.compile)
    CUDADispatcher.compile_device = probing(CUDADispatcher.compile_device)


def _probe() -> None:
    try:
        compile_idle_kernel()
    except (MemoryError, RecursionError):  # the program has left no room
        raise
    except Exception as error:
        said = str(error).strip().partition("\n")[0]
        raise RuntimeError(
            f"Numba can compile no kernel here; run `grade doctor`. {said}"
        ) from error
