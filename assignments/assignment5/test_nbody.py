import numpy as np
import pytest

import grader

check = pytest.mark.check


def bodies(rng, n):
    return (rng.uniform(-10, 10, (n, 3)),)


def arithmetic(position):
    return len(position) * (len(position) - 1) / 2


def known_mistakes(position):
    n = len(position)
    gaps = position[:, None] - position
    others = ~np.eye(n, dtype=bool)

    def terms(squares):
        return np.where(others, -1 / np.sqrt(squares) / n, 0)

    squares = np.sum(gaps**2, axis=2)
    right = terms(squares)
    says, hint = "It includes the self term.", "How far is a body from itself?"
    yield grader.KnownMistake(np.full(n, -np.inf), says, hint)
    hint = "How many tiles do n bodies need when n is no multiple of the tile's size?"
    for tile in (16, 32, 64, 128, 256, 512):
        yield grader.KnownMistake(
            right[:, : n // tile * tile].sum(1), "It lacks the last tile.", hint
        )
    hint = "Each body needs every other body."
    yield grader.KnownMistake(right[:, :-1].sum(1), "Its sums lack the last body.", hint)
    yield grader.KnownMistake(right[:, 1:].sum(1), "Its sums lack the first body.", hint)
    for half in (np.triu(right), np.tril(right)):
        yield grader.KnownMistake(half.sum(1), "Each pair counts for only one of its bodies.", hint)
    hint = "Compare it with the handout's formula."
    yield grader.KnownMistake(right.sum(1) * n, "It lacks the mass, 1 / n.", hint)
    yield grader.KnownMistake(terms(squares**2).sum(1), "It divides by squared distances.", hint)
    flat = terms(np.sum(gaps[..., :2] ** 2, axis=2))
    yield grader.KnownMistake(flat.sum(1), "Its distances leave z out.", hint)


def verify(run):
    position = run.arguments[0].astype(np.longdouble)
    n = len(position)
    # A large case is checked at a sample of its bodies.
    sample = np.arange(n) if n <= 2000 else run.rng.choice(n, 64)
    expected = np.full(n, np.nan, np.longdouble)
    for i in sample:
        others = np.delete(position, i, axis=0)
        expected[i] = -np.sum(1 / np.sqrt(np.sum((others - position[i]) ** 2, axis=1))) / n
    grader.assert_close(
        run.value,
        expected,
        dtype=np.float64,
        scale=abs(expected),
        units=4096,
        part=sample,
        known=known_mistakes(run.arguments[0]),
    )
    grader.assert_computed_on_device(run, arithmetic=arithmetic)


@check("Is right for a few bodies", points=15)
@pytest.mark.parametrize("n", [2, 3, 31])
def test_few(submission, rng, n):
    verify(submission.calculate_potential(*bodies(rng, n)))


@check("Is right for bodies that span many blocks", points=18)
@pytest.mark.parametrize("n", [257, 512, 1031])
def test_many(submission, rng, n):
    verify(run := submission.calculate_potential(*bodies(rng, n)))
    if n > 1000:
        grader.assert_covers(run, *bodies(rng, 40_960), writes=len)  # past the timed size


@check("Gives a new answer for new values", points=7)
def test_second_call(submission, rng):
    for _ in range(2):
        verify(run := submission.calculate_potential(*bodies(rng, 64)))
    grader.assert_new_array(run)


@check("Leaves its input unchanged", points=5, needs_any=(test_few, test_many))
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
    runs = (submission.calculate_potential(*bodies(rng, n)) for n in (768, 3072))
    grader.assert_parallel(runs, arithmetic=arithmetic)


@check("Copies whole arrays, not single bodies", points=10, group="method")
def test_copies(submission, rng):
    small, large = (submission.calculate_potential(*bodies(rng, n)) for n in (32, 1280))
    grader.assert_no_more_copies(large, than=small)


@pytest.fixture(scope="module")
def timing(stopwatch):
    n = 32768  # the operations are the handout's ten for each ordered pair
    return stopwatch.case(
        bodies, size=n, verify=verify, flops=10 * n**2, nbytes=32 * n, dtype=np.float64
    )


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=10, group="speed", needs=test_minimum_speedup)
def test_speed(timing, submission, rng):
    run = submission.calculate_potential(*bodies(rng, n := 1024))
    untiled = 3 * n**2 / 32  # three loads for each pair, by warps of 32
    tiled = grader.CostLimit(run, "device_requests", at_most=untiled / 4)
    grader.assert_near_reference(timing, within=tiled)
