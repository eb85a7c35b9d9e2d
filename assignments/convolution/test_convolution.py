import numpy as np
import pytest

import grader

check = pytest.mark.check


def signals(rng, n):
    # The weights are far from 0 and from each other, so that a lost or misplaced term shows.
    weights = (rng.permutation([0.3, 0.6, 0.9]) + rng.uniform(0, 0.1, 3)) * rng.choice([-1, 1], 3)
    return rng.random(n, dtype=np.float32) * 2 - 1, weights.astype(np.float32)


def arithmetic(signal, weights):
    return 2 * signal.size - 1


def filtered(signal, weights, ends="constant"):
    return np.correlate(np.pad(signal, 1, ends), weights)


def known_mistakes(signal, weights):
    says, hint = "Its weights are in reverse order.", "weights[0] belongs to the left neighbour."
    yield grader.KnownMistake(filtered(signal, weights[::-1]), says, hint)
    hint = "Beyond both ends the signal is 0. In Numba, an index of -1 means the last cell."
    wrapped = np.correlate(np.r_[signal[-1], signal, 0], weights)
    for answer in (wrapped, filtered(signal, weights, "wrap")):
        yield grader.KnownMistake(answer, "It wraps around the ends.", hint)
    yield grader.KnownMistake(filtered(signal, weights, "edge"), "It repeats the end cells.", hint)
    says, hint = "Each block takes its halo for 0.", "Who loads the two cells beside the tile?"
    for block in (32, 64, 128, 256, 512, 1024):
        if signal.size > block:
            tiles = np.split(signal, range(block, signal.size, block))
            answer = np.concatenate([filtered(tile, weights) for tile in tiles])
            yield grader.KnownMistake(answer, says, hint)


def verify(run, precision=np.float64):
    signal, weights = (array.astype(precision, copy=False) for array in run.arguments)
    expected, scale = filtered(signal, weights), filtered(abs(signal), abs(weights))
    known = known_mistakes(signal, weights)
    grader.assert_close(run.value, expected, dtype=np.float32, scale=scale, units=8, known=known)
    grader.assert_computed_on_device(run, arithmetic=arithmetic)


def by_own_kernel(run):
    grader.assert_own_kernel(run, arithmetic=arithmetic)
    return run


@check("Filters short signals", points=12)
@pytest.mark.parametrize("n", [1, 2, 7, 256])
def test_short(submission, rng, n):
    verify(submission.convolve(*signals(rng, n)))


@check("Filters signals that span many blocks", points=21)
@pytest.mark.parametrize("n", [1025, 4096, 1_100_003])
def test_long(submission, rng, n):
    verify(run := submission.convolve(*signals(rng, n)))
    if n > 10**6:
        for size in (5 * 2**23, 5 * 2**24):  # past the timed size, and past 65,535 full blocks
            huge = np.zeros(size, np.float32)
            grader.assert_covers(run, huge, run.arguments[1], writes=lambda signal, _: signal.size)


@check("Gives a new answer for new values and weights", points=7)
def test_second_call(submission, rng):
    for _ in range(2):
        verify(run := submission.convolve(*signals(rng, 512)))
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


@check("Spreads the work over many threads and blocks", points=4, group="method")
def test_parallel(submission, rng):
    runs = (submission.convolve(*signals(rng, n)) for n in (2**15, 2**20))
    grader.assert_parallel(map(by_own_kernel, runs), arithmetic=arithmetic)


@pytest.fixture
def counted(submission, rng):
    return submission.convolve(*signals(rng, 2**16))


@check("Uses neighbouring cells in neighbouring threads", points=4, group="method")
def test_coalesced(counted):
    grader.assert_cost(by_own_kernel(counted), "sector_waste", at_most=1.5)


@check("Loads each cell about once", points=8, group="method")
def test_reuse(counted):
    grader.assert_cost(by_own_kernel(counted), "device_bytes", at_most=15, per="cell")


# A kernel with no tile has no conflicts either.
@check("Has no bank conflicts", points=4, group="method", needs=test_reuse)
def test_banks(counted):
    grader.assert_cost(counted, "bank_ways", at_most=1.25)


def verify_timed(run):
    """In float32 the check is quicker, and takes up at most 3 of the 8 units itself."""
    verify(by_own_kernel(run), np.float32)


@pytest.fixture(scope="module")
def timing(stopwatch):
    n = 2**25
    return stopwatch.case(signals, size=n, verify=verify_timed, flops=5 * n, nbytes=8 * n)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=10, group="speed", needs=test_minimum_speedup)
def test_speed(timing):
    grader.assert_near_reference(timing)
