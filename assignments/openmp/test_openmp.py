import numpy as np
import pytest

import grader

check = pytest.mark.check

THREADS = 4
MAX_SHARE = 0.6
WATCHED_SIZE = 100_003
SIZES = [1, 3, 1000, 300_001]


@pytest.fixture(scope="module")
def watched():
    """Each function's watched run. Its other cases need that one, so a race never gets lucky."""
    return {}


def numbers(rng, n):
    return rng.uniform(1, 2, n)


def verify_thread_numbers(run):
    roots, owners = grader.assert_tuple(run.value, "roots", "owners")
    expected = np.sqrt(run.arguments[0])
    grader.assert_close(roots, expected, dtype=np.float64, scale=expected, units=4)
    is_right_form = isinstance(owners, np.ndarray) and owners.shape == expected.shape
    assert is_right_form and owners.dtype.kind in "iu", "owners should be n integers."
    stray = np.flatnonzero((owners < 0) | (owners >= THREADS))
    assert not stray.size, f"owners[{stray[0]}] is not a thread's number, from 0 to {THREADS - 1}."


def verify_add(run):
    a, b = run.arguments
    grader.assert_close(run.value, a + b, dtype=np.float64, scale=a + b, units=2)


def lost_terms(x):
    says = "It lacks what is left when the cells are divided among the threads."
    hint = "Who takes the last cells when n is no multiple of the number of threads?"
    yield grader.KnownMistake(x[: x.size // THREADS * THREADS].sum(), says, hint)
    says, hint = "It is one thread's sum.", "Do the threads all update one variable at once?"
    for part in np.array_split(x, THREADS):
        yield grader.KnownMistake(part.sum(), says, hint)
    says, hint = "It has every term once for each thread.", "Is the loop shared out?"
    yield grader.KnownMistake(THREADS * x.sum(), says, hint)


def verify_total(run):
    (x,) = run.arguments
    exact = x.sum(dtype=np.longdouble)
    grader.assert_close(
        run.value, exact, dtype=np.float64, scale=exact, units=4096, known=lost_terms(x)
    )


@check("thread_numbers is right while its threads are watched", points=8)
def test_numbers_watched(submission, rng, watched):
    watched["numbers"] = grader.watch_threads(submission.thread_numbers(numbers(rng, WATCHED_SIZE)))
    verify_thread_numbers(watched["numbers"])


@check("thread_numbers is right for any length", points=6, needs=test_numbers_watched)
@pytest.mark.parametrize("n", SIZES)
def test_numbers(submission, rng, n):
    verify_thread_numbers(submission.thread_numbers(numbers(rng, n)))


@check("vector_add is right while its threads are watched", points=8)
def test_add_watched(submission, rng, watched):
    a, b = numbers(rng, WATCHED_SIZE), numbers(rng, WATCHED_SIZE)
    watched["add"] = grader.watch_threads(submission.vector_add(a, b))
    verify_add(watched["add"])


@check("vector_add is right for any length", points=6, needs=test_add_watched)
@pytest.mark.parametrize("n", SIZES)
def test_add(submission, rng, n):
    verify_add(submission.vector_add(numbers(rng, n), numbers(rng, n)))


@check("total is right while its threads are watched", points=10)
def test_total_watched(submission, rng, watched):
    watched["total"] = grader.watch_threads(submission.total(numbers(rng, WATCHED_SIZE)))
    verify_total(watched["total"])


@check("total is right for any length", points=8, needs=test_total_watched)
@pytest.mark.parametrize("n", SIZES)
def test_total(submission, rng, n):
    verify_total(submission.total(numbers(rng, n)))


@check("Leaves its inputs unchanged", points=4, needs_any=(test_numbers, test_add, test_total))
def test_inputs_unchanged(submission):
    grader.assert_inputs_unchanged(submission)


@check("Shows no access outside its arrays", points=5, group="safety")
def test_bounds(submission):
    grader.assert_in_bounds(submission)


@check("Shows no race", points=5, group="safety")
def test_synchronised(submission):
    grader.assert_synchronised(submission)


@check("thread_numbers shares its work out", points=10, group="method", needs=test_numbers_watched)
def test_numbers_threaded(watched):
    run = watched["numbers"]
    grader.assert_threaded(run)
    owners = run.value[1]
    number = np.bincount(owners.astype(int)).argmax()
    share = np.mean(owners == number)
    assert share <= MAX_SHARE, (
        f"owners gives {share:.0%} of the roots to thread {number}, and no thread may take over "
        f"{MAX_SHARE:.0%}. Does each cell hold the number of the thread that took its root?"
    )


@check("vector_add shares its work out", points=12, group="method", needs=test_add_watched)
def test_add_threaded(watched):
    grader.assert_threaded(watched["add"])


@check("total shares its work out", points=18, group="method", needs=test_total_watched)
def test_total_threaded(watched):
    grader.assert_threaded(watched["total"])
