"""Numba programs whose memory is unset or stale, and right ones that look so. Not for a GPU."""

import csv
import io
import json
import math
import sys

import numpy as np
from numba import cuda, float32, njit, vectorize


def ones(n):
    return cuda.to_device(np.ones(n, np.float32))


@cuda.jit
def fill(x):
    x[cuda.grid(1)] = 2


def half_filled():
    x = cuda.device_array(8, np.float32)
    fill[1, 4](x)
    return x.copy_to_host()


def queued_copy():
    stream, done, host = cuda.stream(), cuda.event(), cuda.pinned_array(8, np.float32)
    ones(8).copy_to_host(host, stream)
    done.record(stream)
    return done, host


def case_unset_local_array():
    @cuda.jit
    def kernel(x):
        sums = cuda.local.array(2, float32)
        for i in range(x.size):
            sums[0] += x[i]  # expect: uninitialised-read
        x[0] = sums[0]

    x = ones(8)
    kernel[1, 1](x)
    assert x.copy_to_host()[0] != 8


def case_unset_halo():
    @cuda.jit
    def kernel(x):
        tile, i = cuda.shared.array(10, float32), cuda.threadIdx.x
        tile[i + 1] = x[i]
        cuda.syncthreads()
        x[i] = tile[i] + tile[i + 1]  # expect: uninitialised-read

    x = ones(8)
    kernel[1, 8](x)
    assert x.copy_to_host()[0] != 1


def case_own_check_fails_on_an_unwritten_tail():
    host = half_filled()
    worst = np.fmax.reduce(np.abs(host - 2))  # expect: uninitialised-read
    assert worst > 1e-3 and math.isfinite(worst)


def case_an_unwritten_tail_that_is_never_used():
    host = half_filled()
    assert (host[:4] == 2).all() and host.copy().reshape(2, 4)[0, 0] == 2


def case_a_result_that_is_never_copied_back():
    host = np.empty(8, np.float32)
    fill[1, 8](cuda.to_device(host))
    return str(host[0])  # expect: uninitialised-read


def case_unset_cells_mapped_to_text():
    return " ".join(map(str, half_filled()))  # expect: uninitialised-read


def case_unset_cells_in_json():
    return json.dumps(half_filled().tolist())  # expect: uninitialised-read


def case_unset_cells_in_a_table():
    csv.writer(io.StringIO()).writerow(half_filled())  # expect: uninitialised-read


def case_unset_cells_cast_to_integers():
    return str(half_filled().astype(int))  # expect: uninitialised-read


def case_unset_cells_as_pixels():
    pixels = np.clip(np.tile(half_filled(), (4, 1)).T.ravel(), 0, 255).astype(np.uint8)
    return str(pixels)  # expect: uninitialised-read


def case_unset_records():
    records = cuda.device_array(4, np.dtype([("x", "f4"), ("y", "f4")]))
    return str(records.copy_to_host())  # expect: uninitialised-read


def case_unset_cells_in_a_compiled_check():
    @njit
    def error(cells):
        return abs(cells[7] - 2)

    assert error(half_filled()) > 1  # expect: uninitialised-read


def case_an_unset_flag():
    flags = cuda.device_array(1, np.bool_).copy_to_host()
    return 1 if flags[0] else 0  # expect: uninitialised-read


def case_a_narrow_cell_before_the_wait():
    stream, host = cuda.stream(), cuda.pinned_array(8, np.int16)
    cuda.to_device(np.ones(8, np.int16)).copy_to_host(host, stream)
    assert host[3] != 1  # expect: missing-sync
    stream.synchronize()


def case_narrow_cells_that_match_by_chance():
    pixels, flags = np.arange(256, dtype=np.uint8), np.ones(9, bool)
    assert all(pixels[i] == i and flags[i % 9] for i in range(256))


def case_deep_recursion_of_a_method():
    class Chain:
        def length(self, n):
            return n and 1 + self.length(n - 1)

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(100_000)
    assert Chain().length(50_000) == 50_000
    sys.setrecursionlimit(limit)


def case_a_compiled_function_holds_nothing_of_the_graders():
    @njit
    def twice(value):
        return value + value

    assert twice.py_func.__code__.co_names == ()  # so that it can be pickled


def case_an_empty_array_changes_its_type():
    host = np.empty(8).astype(np.float32)
    fill[1, 8](host)
    assert (host == 2).all()


def case_vectorize():
    @vectorize(["float32(float32)"], target="cuda")
    def twice(value):
        return value + value

    assert (twice(np.ones(8, np.float32)) == 2).all()


def case_one_query_is_no_wait():
    done, host = queued_copy()
    done.query()
    assert host[0] != 1  # expect: missing-sync
    cuda.synchronize()


def case_a_query_that_answers_yes_is_a_wait():
    done, host = queued_copy()
    while not done.query():
        pass
    assert host[0] == 1


def case_another_type_than_the_signature():
    @cuda.jit("void(float32[:])")
    def kernel(x):
        x[0] += 1

    kernel[1, 1](cuda.to_device(np.ones(2)))  # expect: argument-mismatch


def case_a_second_gpu():
    cuda.select_device(1)  # expect: unsupported


def case_the_mlir_package():
    import numba_cuda_mlir  # noqa: F401  # expect: unsupported
