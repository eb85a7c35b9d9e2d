import numpy as np
import pytest

import grader

check = pytest.mark.check

COUNTED_SIZE = 256


def matrices(rng, m, k=None, n=None):
    shapes = (m, k or m), (k or m, n or m)
    return tuple(rng.uniform(-1, 1, size).astype(np.float16).astype(np.float32) for size in shapes)


def arithmetic(a, b):
    return a.size * b.shape[1]


def known_mistakes(a, b):
    k = len(b)
    hint = "How many tiles does k need when it is no multiple of 16?"
    kept, start = k // 16 * 16, (k - 1) // 16 * 16
    yield grader.KnownMistake(a[:, :kept] @ b[:kept], "Its sums lack the last tile.", hint)
    hint = "Is the accumulator cleared inside the loop?"
    yield grader.KnownMistake(a[:, start:] @ b[start:], "Its sums hold only one tile.", hint)
    says, hint = "One of the inputs was read transposed.", "Both are stored as wmma::row_major."
    for left, right in ((a.reshape(k, -1).T, b), (a, b.reshape(-1, k).T)):
        yield grader.KnownMistake(left @ right, says, hint)


def verify(run):
    a, b = (matrix.astype(np.float64) for matrix in run.arguments)
    scale, known = abs(a) @ abs(b), known_mistakes(a, b)
    # Tensor cores round their sums towards zero, so they need more room than ordinary ones.
    grader.assert_close(run.value, a @ b, dtype=np.float32, scale=scale, units=128, known=known)
    grader.assert_computed_on_device(run, arithmetic=arithmetic)


@check("Multiplies whole tiles", points=20)
@pytest.mark.parametrize(("m", "k", "n"), [(16, 16, 16), (64, 64, 64), (48, 160, 144)])
def test_whole_tiles(submission, rng, m, k, n):
    verify(submission.multiply(*matrices(rng, m, k, n)))


@check("Multiplies matrices of any size", points=20)
@pytest.mark.parametrize(("m", "k", "n"), [(1, 1, 1), (13, 35, 70), (131, 9, 41)])
def test_any_size(submission, rng, m, k, n):
    verify(submission.multiply(*matrices(rng, m, k, n)))


@check("Stays inside its arrays", points=5, group="safety")
def test_bounds(submission):
    grader.assert_in_bounds(submission)


@check("Reads nothing that was never written", points=5, group="safety")
def test_initialised(submission):
    grader.assert_initialised(submission)


@check("Has no race and no missing wait", points=5, group="safety")
def test_synchronised(submission):
    grader.assert_synchronised(submission)


@pytest.fixture
def counted(submission, rng):
    verify(run := submission.multiply(*matrices(rng, COUNTED_SIZE)))
    return run


@check("Multiplies on tensor cores", points=15, group="method", needs=test_whole_tiles)
def test_tensor_cores(counted):
    grader.assert_tensor_cores(counted, arithmetic=arithmetic)
    grader.assert_parallel([counted], arithmetic=arithmetic)


@check("Uses each loaded tile several times", points=10, group="method", needs=test_tensor_cores)
def test_traffic(counted):
    grader.assert_cost(counted, "device_bytes", at_most=4 << 20)


@pytest.fixture(scope="module")
def timing(stopwatch):
    return stopwatch.case(matrices, size=1024, verify=verify)


@check(
    "Reaches the minimum speedup over one CPU core",
    points=10,
    group="speed",
    needs=test_tensor_cores,
)
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Comes close to the reference's speed", points=10, group="speed", needs=test_tensor_cores)
def test_near_reference(timing):
    grader.assert_near_reference(timing)
