"""What the threads of a Numba kernel may do together, and what not. Not for a GPU."""

import contextlib

import numpy as np
from numba import cuda


def counted(n=32):
    return np.arange(n, dtype=np.int32)


def case_shuffle_outside_the_mask():
    @cuda.jit
    def kernel(x):
        i = cuda.threadIdx.x
        x[i] = cuda.shfl_xor_sync(0xFFFF, x[i], 1)  # expect: invalid-mask

    kernel[1, 32](counted())


def case_vote_outside_the_mask():
    @cuda.jit
    def kernel(x):
        i = cuda.threadIdx.x
        x[i] = cuda.any_sync(0xFFFE, x[i] > 3)  # expect: invalid-mask

    kernel[1, 16](counted())


def case_value_from_an_absent_lane():
    @cuda.jit
    def kernel(x):
        i = cuda.threadIdx.x
        if i < 16:
            x[i] = cuda.shfl_down_sync(0xFFFF, x[i], 16)  # expect: uninitialised-read

    kernel[1, 32](x := counted())
    assert x[0] != 16


def case_a_mask_that_names_lanes_that_have_exited():
    @cuda.jit
    def kernel(x):
        i = cuda.threadIdx.x
        if i < 8:
            total = x[i]
            for by in (4, 2, 1):
                total += cuda.shfl_down_sync(0xFFFFFFFF, total, by)  # expect: exited-lanes
            if i == 0:
                x[0] = total

    kernel[1, 32](x := counted())
    assert x[0] == 28


def case_a_barrier_in_the_guard_of_a_tree():
    @cuda.jit
    def kernel(x):
        i, half = cuda.threadIdx.x, 16
        while half:
            if i < half:
                x[i] += x[i + half]
                cuda.syncthreads()  # expect: skipped-barrier
            half //= 2

    kernel[1, 32](x := counted())
    assert x[0] == 496


def case_a_search_whose_threads_store_one_level():
    @cuda.jit
    def visit(levels, has_changed, level):
        vertex = cuda.grid(1) // 4
        if levels[vertex] < 0:
            levels[vertex] = level
            has_changed[0] = 1

    levels, has_changed = np.full(16, -1, np.int32), np.zeros(1, np.int32)
    visit[2, 32](levels, has_changed, 3)
    assert (levels == 3).all() and has_changed[0] == 1


def case_a_look_before_an_atomic():
    @cuda.jit
    def take(taken, limit, winners):
        if taken[0] < limit:  # noqa: SIM102
            if cuda.atomic.add(taken, 0, 1) < limit:
                cuda.atomic.add(winners, 0, 1)

    winners = np.zeros(1, np.int32)
    take[2, 32](np.zeros(1, np.int32), 5, winners)
    assert winners[0] == 5


def case_too_much_constant_memory():
    table = np.ones(20_000, np.float32)

    @cuda.jit
    def kernel(x):
        x[0] = cuda.const.array_like(table)[x[1]]

    kernel[1, 1](counted())  # expect: compile-error


def case_too_many_registers_for_the_block():
    names = [f"v{i}" for i in range(100)]
    lines = [f"{name} = x[{i}]" for i, name in enumerate(names)]
    lines += ["for _ in range(x.size // 100):"]
    lines += [f"    {name} *= {names[i - 7]}" for i, name in enumerate(names)]
    lines += ["if cuda.threadIdx.x == 0: x[100] = " + " + ".join(names)]
    exec("\n    ".join(["def kernel(x):", *lines]), scope := {"cuda": cuda})
    kernel, x = cuda.jit(scope["kernel"]), cuda.to_device(np.ones(101, np.float32))
    kernel[1, 384](x)
    with contextlib.suppress(cuda.cudadrv.driver.CudaAPIError):
        kernel[1, 1024](x)  # expect: invalid-launch
