import numpy as np
import pytest

import grader

check = pytest.mark.check


def matrices(rng, m, k=None, n=None):
    shapes = (m, k or m), (k or m, n or m)
    return tuple(rng.random(shape, dtype=np.float32) * 2 - 1 for shape in shapes)


def arithmetic(a, b):
    return a.size * b.shape[1]


def verify(run):
    a, b = (matrix.astype(np.float64) for matrix in run.arguments)
    grader.assert_close(run.value, a @ b, dtype=np.float32, scale=abs(a) @ abs(b), units=32)
    grader.assert_computed_on_device(run, arithmetic=arithmetic)


def by_own_kernel(run):
    grader.assert_own_kernel(run, arithmetic=arithmetic)
    return run


@check("Multiplies small matrices", points=15)
@pytest.mark.parametrize(("m", "k", "n"), [(1, 1, 1), (3, 5, 2), (16, 16, 16)])
def test_small(submission, rng, m, k, n):
    verify(submission.matmul(*matrices(rng, m, k, n)))


@check("Multiplies large, tall and wide matrices", points=20)
@pytest.mark.parametrize(
    ("m", "k", "n"), [(64, 64, 64), (13, 35, 70), (37, 131, 41), (2100, 9, 3), (3, 9, 2100)]
)
def test_shapes(submission, rng, m, k, n):
    verify(submission.matmul(*matrices(rng, m, k, n)))


@check("Gives a new answer for new values", points=5)
def test_second_call(submission, rng):
    for _ in range(2):
        verify(submission.matmul(*matrices(rng, 16)))


@check("Leaves its input unchanged", points=5, needs_any=(test_small, test_shapes))
def test_input_unchanged(submission):
    grader.assert_inputs_unchanged(submission)


@check("Stays inside its arrays", points=5, group="safety")
def test_bounds(submission):
    grader.assert_in_bounds(submission)


@check("Uses no memory before it is written", points=5, group="safety")
def test_initialised(submission):
    grader.assert_initialised(submission)


@check("Has no race and no missing wait", points=5, group="safety")
def test_synchronised(submission):
    grader.assert_synchronised(submission)


@check("Spreads the work over many threads and blocks", points=5, group="method")
def test_parallel(submission, rng):
    runs = (submission.matmul(*matrices(rng, size, 4, size)) for size in (96, 1120))
    grader.assert_parallel(map(by_own_kernel, runs), arithmetic=arithmetic)


@check("Works on mapped host memory, with no copies", points=15, group="method")
def test_zero_copy(submission, rng):
    small, large = (submission.matmul(*matrices(rng, size)) for size in (8, 80))
    grader.assert_zero_copy(by_own_kernel(large), than=small)


def verify_timed(run):
    verify(run)
    grader.assert_zero_copy(by_own_kernel(run))


@pytest.fixture(scope="module")
def timing(stopwatch):
    return stopwatch.case(matrices, size=2048, verify=verify_timed)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=10, group="speed", needs=test_minimum_speedup)
def test_speed(timing):
    grader.assert_near_reference(timing)
