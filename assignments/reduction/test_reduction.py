import numpy as np
import pytest

import grader

check = pytest.mark.check


def terms(rng, n):
    """Each is large enough to be missed, and half precision rounds them all the same way."""
    halves = rng.integers(1025, 2048, n) * rng.choice([-1, 1], n)
    return ((halves + rng.uniform(0.01, 0.49, n)) / 2048).astype(np.float32)


def arithmetic(values):
    return values.size / 2  # the host may add up partial sums


def known_mistakes(values):
    values = values.astype(np.float64)
    for block in (32, 64, 128, 256, 512, 1024):
        says, hint = "It lacks the last block.", "Which way does the number of blocks round?"
        yield grader.KnownMistake(
            values[: values.size // block * block].sum(), says, hint, "launch"
        )
        says, hint = "It is the first block's sum.", "What adds up the sums of the blocks?"
        yield grader.KnownMistake(values[:block].sum(), says, hint, "launch")
    says, hint = "It lacks every second term.", "Does the tree take the step with a stride of 1?"
    yield grader.KnownMistake(values[::2].sum(), says, hint)


def verify_value(run):
    (values,) = run.arguments
    expected, scale = values.sum(dtype=np.float64), abs(values).sum(dtype=np.float64)
    known = known_mistakes(values)
    grader.assert_close(run.value, expected, dtype=np.float32, scale=scale, units=8, known=known)


def verify(run):
    verify_value(run)
    grader.assert_computed_on_device(run, arithmetic=arithmetic)


def by_own_kernel(run):
    grader.assert_own_kernel(run, arithmetic=arithmetic)
    return run


@check("Sums vectors that span many blocks", points=24)
@pytest.mark.parametrize("n", [2048, 5001, 65_536, 1_100_003])
def test_long(submission, rng, n):
    verify(run := submission.reduce_sum(terms(rng, n)))
    if n > 10**6:
        for size in (5 * 2**23, 5 * 2**24):  # past the timed size, and past 65,535 full blocks
            huge = np.zeros(size, np.float32)
            grader.assert_covers(run, huge, reads=np.size)


@check("Sums short vectors", points=9, needs_any=test_long)
@pytest.mark.parametrize("n", [1, 7, 256])
def test_short(submission, rng, n):
    verify_value(submission.reduce_sum(terms(rng, n)))  # the host's last step may be all there is


@check("Gives a new answer for new values", points=7)
def test_second_call(submission, rng):
    for _ in range(2):
        verify(submission.reduce_sum(terms(rng, 4096)))


@check("Leaves its input unchanged", points=5, needs_any=test_long)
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


@check("Spreads the work over many threads and blocks", points=2, group="method")
def test_parallel(submission, rng):
    runs = (submission.reduce_sum(terms(rng, n)) for n in (2**15, 2**20))
    grader.assert_parallel(map(by_own_kernel, runs), arithmetic=arithmetic)


@pytest.fixture
def counted(submission, rng):
    return submission.reduce_sum(terms(rng, 2**18))


@check("Reads neighbouring cells in neighbouring threads", points=2, group="method")
def test_coalesced(counted):
    grader.assert_cost(by_own_kernel(counted), "sector_waste", at_most=2.5)


@check("Adds up within each block before it writes", points=4, group="method")
def test_combines(counted):
    grader.assert_cost(by_own_kernel(counted), "writes", at_most=0.1, per="thread")
    grader.assert_cost(counted, "writes", at_most=0.25, per="cell")  # idle threads do not help


@check("Keeps the threads of a warp together", points=4, group="method", needs=test_combines)
def test_convergent(counted):
    grader.assert_cost(counted, "divergent_branches", at_most=4.5, per="warp")
    grader.assert_cost(counted, "shared_requests", at_most=24, per="warp")  # no lone adder


@check("Has no bank conflicts", points=4, group="method", needs=test_convergent)
def test_banks(counted):
    grader.assert_cost(counted, "bank_ways", at_most=1.25)


@check("Adds within a warp without shared memory", points=4, group="method", needs=test_banks)
def test_shuffles(counted):
    grader.assert_cost(counted, "shared_requests", at_most=3, per="warp")


def many_terms(rng, n):
    return (rng.random(n, dtype=np.float32) * 2 - 1,)


def verify_timed(run):
    verify(by_own_kernel(run))


@pytest.fixture(scope="module")
def timing(stopwatch):
    n = 2**25
    return stopwatch.case(many_terms, size=n, verify=verify_timed, flops=n, nbytes=4 * n)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=10, group="speed", needs=test_minimum_speedup)
def test_speed(timing):
    grader.assert_near_reference(timing)
