import numpy as np
import pytest

import grader

check = pytest.mark.check

SOFTENING = 0.01
WATCHED_SIZE = 512
COUNTED_SIZE = 1024


def bodies(rng, n):
    return rng.uniform(-1, 1, (3, n)).astype(np.float32), rng.uniform(0.5, 2, n).astype(np.float32)


def arithmetic(position, mass):
    return mass.size * (mass.size - 1) / 2


def pulls(position, mass, on=slice(None), softening=SOFTENING, power=1.5):
    """By axis, by the body that is pulled, and by the body that pulls."""
    position = position.astype(np.float64)
    gaps = position[:, None, :] - position[:, on, None]
    return gaps * (mass / (np.sum(gaps**2, axis=0) + softening) ** power)


def known_mistakes(position, mass):
    n, right = mass.size, pulls(position, mass)
    says = "It lacks the bodies that do not fill a last vector or tile."
    hint = "What becomes of them when n is no multiple of that size?"
    for size in (4, 8, 16, 32, 64, 128, 256, 512):
        yield grader.KnownMistake(right[..., : n // size * size].sum(2), says, hint)
    hint = "Each body needs every other body."
    yield grader.KnownMistake(right[..., :-1].sum(2), "Its sums lack the last body.", hint)
    yield grader.KnownMistake(right[..., 1:].sum(2), "Its sums lack the first body.", hint)
    hint, massless = "Compare it with the handout's formula.", pulls(position, 1).sum(2)
    yield grader.KnownMistake(massless, "It lacks the masses.", hint)
    yield grader.KnownMistake(massless * mass, "It has the mass of the body that is pulled.", hint)
    squared = pulls(position, mass, softening=SOFTENING**2).sum(2)
    yield grader.KnownMistake(squared, "It squares the 0.01.", hint)
    says = "It divides by the square of the distance, and not by the cube."
    yield grader.KnownMistake(pulls(position, mass, power=1).sum(2), says, hint)


def verify(run):
    position, mass = run.arguments
    # A large case is checked at a sample of its bodies.
    is_small = mass.size <= 2000
    sample = np.arange(mass.size) if is_small else run.rng.choice(mass.size, 64)
    terms = pulls(position, mass, sample)
    expected, scale = np.full((2, *position.shape), np.nan)
    expected[:, sample], scale[:, sample] = terms.sum(2), abs(terms).sum(2)
    grader.assert_close(
        run.value,
        expected,
        dtype=np.float32,
        scale=scale,
        units=512,
        part=np.s_[:, sample],
        known=known_mistakes(position, mass) if is_small else (),
    )


@pytest.fixture(scope="module")
def kept():
    """Runs that several checks judge."""
    return {}


# The other cases need this one, so that a race on the CPU never gets lucky.
@check("Is right while its threads are watched", points=10)
def test_watched(submission, rng, kept):
    run = submission.accelerations(*bodies(rng, WATCHED_SIZE))
    kept["watched"] = grader.watch_threads(run, traced=1, uses=WATCHED_SIZE)
    verify(kept["watched"])


@check("Is right for any number of bodies", points=20, needs=test_watched)
@pytest.mark.parametrize("n", [2, 7, 100, 257, 1031])
def test_sizes(submission, rng, n):
    verify(run := submission.accelerations(*bodies(rng, n)))
    if n > 1000:
        huge = bodies(rng, 40_960)  # past the timed size
        grader.assert_covers(run, *huge, writes=lambda position, _: position.size)


@check("Gives a new answer for new values", points=6, needs=test_watched)
def test_second_call(submission, rng):
    for _ in range(2):
        verify(run := submission.accelerations(*bodies(rng, 64)))
    grader.assert_new_array(run)


@check("Leaves its inputs unchanged", points=4, needs=test_watched)
def test_inputs_unchanged(submission):
    grader.assert_inputs_unchanged(submission)


@check("Shows no access outside its arrays", points=4, group="safety")
def test_bounds(submission):
    grader.assert_in_bounds(submission)


@check("Shows no use of memory before it is written", points=2, group="safety")
def test_initialised(submission):
    grader.assert_initialised(submission)


@check("Shows no race and no missing wait", points=4, group="safety")
def test_synchronised(submission):
    grader.assert_synchronised(submission)


@pytest.fixture
def counted(submission, rng, kept):
    if "counted" not in kept:
        kept["counted"] = submission.accelerations(*bodies(rng, COUNTED_SIZE))
    return kept["counted"]


@check("Uses SIMD, or the GPU", points=10, group="method")
def test_simd(kept):
    if kept["watched"].trace.launches:
        grader.assert_computed_on_device(kept["watched"], arithmetic=arithmetic)
    else:
        grader.assert_vectorised(kept["watched"])


@check("Shares the work among threads, on the CPU or the GPU", points=10, group="method")
def test_threads(submission, rng, kept):
    if kept["watched"].trace.launches:
        grader.assert_computed_on_device(kept["watched"], arithmetic=arithmetic)
        runs = (submission.accelerations(*bodies(rng, n)) for n in (768, 3072))
        grader.assert_parallel(runs, arithmetic=arithmetic)
    else:
        grader.assert_threaded(kept["watched"])


@check("Runs a kernel of its own on the GPU", points=5, group="method")
def test_kernel(counted):
    assert counted.trace.launches, (
        "This solution runs on the CPU, where the ladder ends at rung 3. "
        "The remaining rungs, from 4 on, are on the GPU."
    )
    grader.assert_computed_on_device(counted, arithmetic=arithmetic)
    grader.assert_own_kernel(counted, arithmetic=arithmetic)


@check("Keeps its sums in registers", points=5, group="method", needs=test_kernel)
def test_registers(counted):
    grader.assert_cost(counted, "writes", at_most=COUNTED_SIZE**2 / 8)


@check("Shares tiles of bodies within a block", points=5, group="method", needs=test_registers)
def test_tiles(counted):
    grader.assert_cost(counted, "device_bytes", at_most=COUNTED_SIZE**2 * 3 / 4)


@check("Unrolls its inner loop", points=5, group="method", needs=test_tiles)
def test_unrolled(counted):
    warp_pairs = COUNTED_SIZE**2 / 32
    grader.assert_cost(counted, "branches", at_most=warp_pairs / 5)


def verify_timed(run):
    verify(run)
    grader.assert_own_kernel(run, arithmetic=arithmetic)


@pytest.fixture(scope="module")
def timing(stopwatch):
    n = 32768
    return stopwatch.case(bodies, size=n, verify=verify_timed, flops=19 * n**2, nbytes=28 * n)


@check("Reaches the minimum speedup over one CPU core", points=5, group="speed", needs=test_kernel)
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=5, group="speed", needs=test_minimum_speedup)
def test_speed(timing):
    grader.assert_near_reference(timing)
