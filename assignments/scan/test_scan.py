import numpy as np
import pytest

import grader

check = pytest.mark.check


def numbers(rng, n):
    return (rng.integers(-50, 100, n, np.int32),)


def verify(run):
    (x,) = run.arguments
    grader.assert_equal(run.value, np.cumsum(x, dtype=np.int32) - x)


@check("Passes the harness's test", points=15)
def test_harness(submission):
    run = submission.program(5000)
    grader.assert_text(run.stdout, "All sums are right.")
    grader.assert_computed_on_device(run, accesses=lambda n: n / 2)


@check("Sums inputs of any length", points=30)
@pytest.mark.parametrize("n", [5, 257, 70_001])
def test_sums(submission, rng, n):
    run = submission.exclusive_scan(*numbers(rng, n))
    verify(run)
    grader.assert_computed_on_device(run, accesses=lambda x: x.size / 2)
    grader.assert_inputs_unchanged(submission)


@check("Stays inside its arrays", points=5, group="safety")
def test_bounds(submission):
    grader.assert_in_bounds(submission)


@check("Reads nothing that was never written", points=5, group="safety")
def test_initialised(submission):
    grader.assert_initialised(submission)


@check("Has no race and no missing wait", points=5, group="safety")
def test_synchronised(submission):
    grader.assert_synchronised(submission)


@check("Scans in shared memory, on many blocks", points=15, group="method")
def test_parallel(submission, rng):
    run = submission.exclusive_scan(*numbers(rng, 100_000))
    grader.assert_own_kernel(run, accesses=lambda x: x.size / 2)
    grader.assert_parallel([run], accesses=lambda x: x.size)
    grader.assert_shared_memory(run)


@check("Frees its device memory", points=5, group="method")
def test_freed(submission):
    grader.assert_freed(submission)


@pytest.fixture(scope="module")
def timing(stopwatch):
    return stopwatch.case(numbers, size=1 << 24, verify=verify)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Comes close to the reference's speed", points=10, group="speed")
def test_near_reference(timing):
    grader.assert_near_reference(timing)
