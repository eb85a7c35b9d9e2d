import numpy as np
import pytest

import grader

check = pytest.mark.check


def some_bytes(rng, n):
    """Some values are far commoner than others, as in a text."""
    return rng.integers(0, 256, n, np.uint8) & rng.integers(0, 256, n, np.uint8)


def counted(submission, data):
    return submission.program("data.raw", files={"data.raw": data})


def verify(run):
    data = np.frombuffer(run.inputs["data.raw"], np.uint8)
    grader.assert_status(run)
    grader.assert_numbers(run.stdout, np.bincount(data, minlength=256))


@check("Counts each value", points=45)
@pytest.mark.parametrize("n", [1, 1001, 300_007])
def test_counts(submission, rng, n):
    run = counted(submission, some_bytes(rng, n))
    verify(run)
    grader.assert_synchronised(run)  # a lost update is a wrong count on a real GPU
    grader.assert_computed_on_device(run, accesses=lambda name: n / 16)


@check("Stays inside its arrays", points=5, group="safety")
def test_bounds(submission):
    grader.assert_in_bounds(submission)


@check("Reads nothing that was never written", points=5, group="safety")
def test_initialised(submission):
    grader.assert_initialised(submission)


@check("Has no race and no missing wait", points=5, group="safety")
def test_synchronised(submission):
    grader.assert_synchronised(submission)


@check("Counts in shared memory first", points=15, group="method")
def test_shared(submission, rng):
    run = counted(submission, some_bytes(rng, 1 << 20))
    grader.assert_shared_memory(run, at_least=256)
    grader.assert_parallel([run], accesses=lambda name: 1 << 20)


@check("Frees its device memory", points=5, group="method")
def test_freed(submission):
    grader.assert_freed(submission)


@pytest.fixture(scope="module")
def timing(stopwatch):
    def problem(rng, n):
        return (some_bytes(rng, n),)

    return stopwatch.case(problem, size=1 << 26, verify=verify, call=counted)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Comes close to the reference's speed", points=10, group="speed")
def test_near_reference(timing):
    grader.assert_near_reference(timing)
