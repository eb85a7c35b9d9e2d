import numpy as np
import pytest

import grader

check = pytest.mark.check


def vectors(rng, n):
    pair = rng.random((2, n), dtype=np.float32)
    pair *= 2
    pair -= 1
    return tuple(pair)


def arithmetic(a, b):
    return a.size


def known_mistakes(a, b):
    hint = "Each cell of c needs the same cell of a and of b."
    yield grader.KnownMistake(a * b, "It is the elementwise product.", hint)
    for difference in (a - b, b - a):
        yield grader.KnownMistake(difference, "One input has the wrong sign.", hint)
    for one in (a, b):
        yield grader.KnownMistake(one + one, "It is one of the inputs, doubled.", hint)


def verify(run):
    a, b = run.arguments
    expected = a.astype(np.float64) + b
    scale, known = abs(a) + abs(b), known_mistakes(a, b)
    grader.assert_close(run.value, expected, dtype=np.float32, scale=scale, units=2, known=known)
    grader.assert_computed_on_device(run, arithmetic=arithmetic)


@check("Adds short vectors", points=15)
@pytest.mark.parametrize("n", [1, 7, 256])
def test_short(submission, rng, n):
    verify(submission.vector_add(*vectors(rng, n)))


@check("Adds vectors that span many blocks", points=18)
@pytest.mark.parametrize("n", [1000, 4096, 1_100_003])
def test_long(submission, rng, n):
    verify(run := submission.vector_add(*vectors(rng, n)))
    if n > 10**6:
        for size in (5 * 2**23, 5 * 2**24):  # past the timed size, and past 65,535 full blocks
            huge = np.zeros(size, np.float32)
            grader.assert_covers(run, huge, huge, writes=arithmetic)


@check("Gives a new answer for new values", points=7)
def test_second_call(submission, rng):
    for _ in range(2):
        verify(run := submission.vector_add(*vectors(rng, 512)))
    grader.assert_new_array(run)


@check("Leaves its input unchanged", points=5, needs_any=(test_short, test_long))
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


@check("Spreads the work over many threads and blocks", points=10, group="method")
def test_parallel(submission, rng):
    runs = (submission.vector_add(*vectors(rng, n)) for n in (20_480, 1_048_576))
    grader.assert_parallel(runs, arithmetic=arithmetic)


@check("Copies whole arrays, not elements", points=10, group="method")
def test_copies(submission, rng):
    small = submission.vector_add(*vectors(rng, 640))  # a new size, which no cache can spare copies
    for n in (4096, 1_048_576):
        grader.assert_no_more_copies(submission.vector_add(*vectors(rng, n)), than=small)


def verify_timed(run):
    """NumPy's own sum is right, and far quicker to compare with."""
    a, b = run.arguments
    if getattr(run.value, "dtype", None) != a.dtype or not np.array_equal(run.value, a + b):
        verify(run)


@pytest.fixture(scope="module")
def timing(stopwatch):
    n = 2**25
    return stopwatch.case(vectors, size=n, verify=verify_timed, flops=n, nbytes=12 * n)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=10, group="speed", needs=test_minimum_speedup)
def test_speed(timing):
    grader.assert_near_reference(timing)
