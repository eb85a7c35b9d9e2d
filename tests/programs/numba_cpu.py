"""Numba's code for the CPU. A line that leaves its array says so."""

import numpy as np
from numba import get_thread_id, guvectorize, njit, prange
from numba.experimental import jitclass


def case_one_past_in_a_parallel_loop():
    @njit(parallel=True)
    def double(a):
        c = np.empty_like(a)
        for i in prange(a.size + 1):
            c[i] = 2  # expect: out-of-bounds
        return c

    assert (double(np.ones(100)) == 2).all()


def case_one_past_in_a_plain_loop():
    @njit(fastmath=True, cache=True)
    def total(a):
        result = 0.0
        for i in range(a.size + 1):
            result += a[i]  # expect: out-of-bounds
        return result

    assert total(np.ones(100)) == 100


def case_into_the_next_row():
    @njit
    def corner(a):
        row = a[0]
        a[0, 3] = 7  # expect: out-of-bounds
        return row[3]  # expect: out-of-bounds

    cells = np.ones((3, 3))
    assert corner(cells) == 0 and (cells == 1).all()


def case_a_row_that_is_not_there():
    @njit
    def last(a):
        return a[len(a)].sum()  # expect: out-of-bounds

    last(np.ones((3, 3)))


def case_far_before_and_far_after():
    @njit("void(f8[:], i8)", nogil=True)
    def poke(a, far):
        a[-far] = 1  # expect: out-of-bounds
        a[far] += 1  # expect: out-of-bounds

    poke(np.ones(4), 1 << 40)


def case_in_a_function_that_a_parallel_loop_calls():
    @njit(inline="always")
    def after(a, i):
        return a[i + 1]  # expect: out-of-bounds

    @njit(parallel=True)
    def total(a):
        result = 0.0
        for i in prange(a.size):
            result += after(a, i)
        return result

    assert total(np.ones(10)) == 9


def case_too_few_cells_for_the_threads():
    @njit(parallel=True)
    def count(n):
        counts = np.zeros(0)
        for _ in prange(n):
            counts[get_thread_id()] += 1  # expect: out-of-bounds
        return counts

    count(10)


def case_by_an_array_of_indices_and_by_flat():
    @njit
    def pick(a, places):
        a[places] = 5  # expect: out-of-bounds
        a.flat[a.size] = 5  # expect: out-of-bounds
        first = a.flat[a.size]  # expect: out-of-bounds
        return first + a[places].sum()  # expect: out-of-bounds

    pick(np.ones(4), np.array([1, 4]))


def case_in_a_generalised_ufunc():
    @guvectorize(["void(f8[:], f8[:])"], "(n)->(n)")
    def shift(a, out):
        for i in range(a.size):
            out[i] = a[i + 1]  # expect: out-of-bounds

    shift(np.ones(4))


def case_in_a_method():
    @jitclass
    class Reader:
        place: int

        def __init__(self):
            self.place = 4

        def read(self, a):
            return a[self.place]  # expect: out-of-bounds

    Reader().read(np.ones(4))


def case_right_indices_of_every_kind():
    @njit(parallel=True)
    def mixed(a, pairs):
        b = a * 2 + a[0]
        b[1:100, ::-1] = a[1:]
        for i in prange(len(a)):
            b[i, -1] = a[i - 1][0] + a[-len(a), i] + pairs[i % 2].real
        empty = a[len(a) :]
        return b.sum() + empty.sum() + b[b[:, 0] > 0].sum() + a.flat[8] + a[..., 2][None][0, 0]

    cells, pairs = np.arange(9.0).reshape(3, 3), np.array([1j, 2])
    assert mixed(cells, pairs) == mixed.py_func(cells, pairs)


def case_an_error_that_the_program_asks_for_and_catches():
    @njit(boundscheck=True)
    def cell_or_zero(a, i):
        try:
            return a[i]
        except Exception:
            return 0.0

    assert cell_or_zero(np.ones(4), 4) == 0
