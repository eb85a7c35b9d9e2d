"""Students get these checks. For another task, start with `problem`, `arithmetic` and `verify`."""

import numpy as np
import pytest

import grader

check = pytest.mark.check


def problem(rng, n):
    """The function's arguments."""
    return (rng.random(n, dtype=np.float32) * 2 - 1,)


def arithmetic(x):
    """The fewest floating-point instructions that a solution needs."""
    return x.size


def verify(run):
    """Each cell may be off by `units` roundoffs of `scale`, the size of the terms in it."""
    x = run.arguments[0].astype(np.float64)
    grader.assert_close(run.value, x * x + x, dtype=np.float32, scale=x * x + abs(x), units=4)
    grader.assert_computed_on_device(run, arithmetic=arithmetic)


@check("Is right for short arrays", points=15)
@pytest.mark.parametrize("n", [1, 7, 256])
def test_short(submission, rng, n):
    verify(submission.my_task(*problem(rng, n)))


@check("Is right for arrays that span many blocks", points=20)
@pytest.mark.parametrize("n", [1000, 4096])
def test_long(submission, rng, n):
    verify(submission.my_task(*problem(rng, n)))


@check("Stays inside its arrays", points=5, group="safety")
def test_bounds(submission):
    grader.assert_in_bounds(submission)


@check("Uses no memory before it is written", points=5, group="safety")
def test_initialised(submission):
    grader.assert_initialised(submission)


@check("Has no race and no missing wait", points=5, group="safety")
def test_synchronised(submission):
    grader.assert_synchronised(submission)


@check("Spreads the work over many threads and blocks", points=20, group="method")
def test_parallel(submission, rng):
    runs = (submission.my_task(*problem(rng, n)) for n in (20_480, 1_048_576))
    grader.assert_parallel(runs, arithmetic=arithmetic)


@pytest.fixture(scope="module")
def timing(stopwatch):
    return stopwatch.case(problem, size=2**25, verify=verify)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=10, group="speed", needs=test_minimum_speedup)
def test_speed(timing):
    grader.assert_near_reference(timing)
