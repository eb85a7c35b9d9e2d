import numpy as np
import pytest

import grader

check = pytest.mark.check

THREADS, TILE = 64, 16


def whole_numbers(rng, *shape):
    """Their sums are exact in float32, in any order."""
    return rng.integers(-9, 10, shape).astype(np.float32)


def solves(run, expected, *, reads=None, writes=None):
    """The answer is the last argument."""
    grader.assert_equal(run.value[-1], expected)
    grader.assert_in_bounds(run)
    grader.assert_initialised(run)
    grader.assert_synchronised(run)
    grader.assert_accesses(run, reads=reads, writes=writes)


@check("1: number", points=8)
def test_number(submission):
    run = submission.kernel("number")[1, 40](np.zeros(40, np.int32))
    solves(run, np.arange(40, dtype=np.int32))


@check("2: scale", points=8)
def test_scale(submission, rng):
    x = whole_numbers(rng, 150)
    solves(submission.kernel("scale")[3, THREADS](x, np.float32(3), np.zeros_like(x)), 3 * x)


@check("3: negate", points=8)
def test_negate(submission, rng):
    x = whole_numbers(rng, 1000)
    solves(submission.kernel("negate")[2, THREADS](x, np.zeros_like(x)), -x, writes=8)


@check("4: outer", points=8)
def test_outer(submission, rng):
    x, y, out = whole_numbers(rng, 40), whole_numbers(rng, 21), np.zeros((21, 40), np.float32)
    solves(submission.kernel("outer")[(3, 2), (TILE, TILE)](x, y, out), np.outer(y, x), writes=1)


@check("5: count_positive", points=8)
def test_count_positive(submission, rng):
    x = whole_numbers(rng, 150)
    run = submission.kernel("count_positive")[3, THREADS](x, np.zeros(1, np.int32))
    solves(run, np.int32([(x > 0).sum()]), reads=1)


@check("6: reverse", points=8)
def test_reverse(submission, rng):
    x = whole_numbers(rng, THREADS)
    solves(submission.kernel("reverse")[1, THREADS](x), x[::-1], writes=2)


@check("7: differences", points=8)
def test_differences(submission, rng):
    x = whole_numbers(rng, THREADS)
    run = submission.kernel("differences")[1, THREADS](x, np.zeros_like(x))
    solves(run, np.diff(x, prepend=np.float32(0)), reads=1)


@check("8: block_sums", points=8)
def test_block_sums(submission, rng):
    x = whole_numbers(rng, 150)
    run = submission.kernel("block_sums")[3, THREADS](x, np.zeros(3, np.float32))
    solves(run, np.add.reduceat(x, range(0, x.size, THREADS)), reads=1, writes=1)


@check("9: running_sums", points=8)
def test_running_sums(submission, rng):
    x = whole_numbers(rng, THREADS)
    run = submission.kernel("running_sums")[1, THREADS](x, np.zeros_like(x))
    solves(run, np.cumsum(x), reads=1, writes=1)


def matrices(rng, side):
    side = max(side, TILE)
    return whole_numbers(rng, side, side), whole_numbers(rng, side, side)


def multiplied(submission, a, b):
    blocks = len(a) // TILE
    return submission.kernel("matmul")[(blocks, blocks), (TILE, TILE)](a, b, np.zeros_like(a))


@check("10: matmul", points=8)
def test_matmul(submission, rng):
    a, b = matrices(rng, 3 * TILE)
    solves(multiplied(submission, a, b), a @ b, reads=6, writes=1)


@pytest.fixture(scope="module")
def timing(stopwatch):
    def verify(run):
        a, b, _ = run.arguments
        grader.assert_equal(run.value[-1], a @ b)

    return stopwatch.case(matrices, size=1024, verify=verify, call=multiplied)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Comes close to the reference's speed", points=10, group="speed")
def test_near_reference(timing):
    grader.assert_near_reference(timing)
