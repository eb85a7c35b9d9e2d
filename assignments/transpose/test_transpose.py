import numpy as np
import pytest

import grader

check = pytest.mark.check


def matrices(rng, rows, columns=None):
    return (rng.random((rows, columns or rows), dtype=np.float32) * 2 - 1,)


def accesses(matrix):
    return matrix.size / 2  # a load and a store, of up to four cells each


def known_mistakes(matrix):
    rows, columns = matrix.shape
    says, hint = "It holds the input's cells in their old order.", "Where does cell [i, j] belong?"
    yield grader.KnownMistake(matrix.reshape(columns, rows), says, hint)
    for side in (8, 16, 32, 64):
        if rows == columns and rows % side == 0 and rows > side:
            tiles = matrix.reshape(rows // side, side, columns // side, side)
            hint = "A tile moves to the mirrored place, and is also mirrored within itself."
            for axes, says in (
                ((0, 3, 2, 1), "Each tile is transposed, but has stayed in its place."),
                ((2, 1, 0, 3), "The tiles have moved, but none is transposed."),
            ):
                yield grader.KnownMistake(tiles.transpose(axes).reshape(rows, rows), says, hint)


def verify_value(run):
    (matrix,) = run.arguments
    grader.assert_equal(run.value, matrix.T, known=known_mistakes(matrix))


def verify(run):
    verify_value(run)
    grader.assert_computed_on_device(run, accesses=accesses)


def by_own_kernel(run):
    grader.assert_own_kernel(run, accesses=accesses)
    return run


@check("Transposes square, tall and wide matrices", points=28)
@pytest.mark.parametrize(
    ("m", "n"), [(3, 5), (32, 32), (128, 128), (37, 131), (150, 70), (2100, 3), (3, 2100)]
)
def test_shapes(submission, rng, figures, m, n):
    run = submission.transpose(*matrices(rng, m, n))
    figures.field("The transposed matrix", run.value, run.arguments[0].T)
    verify(run)
    if m == 128:
        huge = np.zeros((6496, 6496), np.float32)  # past the timed size
        grader.assert_covers(run, huge, writes=np.size)


@check("Transposes a single row or column", points=6, needs_any=test_shapes)
@pytest.mark.parametrize(("m", "n"), [(1, 1), (1, 70), (70, 1)])
def test_thin(submission, rng, m, n):
    verify_value(submission.transpose(*matrices(rng, m, n)))  # no cell has to move


@check("Gives a new answer for new values", points=6)
def test_second_call(submission, rng):
    for _ in range(2):
        verify(run := submission.transpose(*matrices(rng, 64)))
    grader.assert_new_array(run)


@check("Leaves its input unchanged", points=5, needs_any=test_shapes)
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
    runs = (submission.transpose(*matrices(rng, size)) for size in (192, 1120))
    grader.assert_parallel(map(by_own_kernel, runs), accesses=accesses)


@pytest.fixture
def counted(submission, rng):
    return submission.transpose(*matrices(rng, 256))  # every row starts a sector


@check("Reads and writes along rows", points=8, group="method")
def test_coalesced(counted):
    grader.assert_cost(by_own_kernel(counted), "sector_waste", at_most=1.25)


# A kernel with no tile has no conflicts either.
@check("Has few bank conflicts", points=8, group="method", needs=test_coalesced)
def test_banks(counted):
    grader.assert_cost(counted, "bank_ways", at_most=2.5)


def verify_timed(run):
    verify(by_own_kernel(run))


@pytest.fixture(scope="module")
def timing(stopwatch):
    return stopwatch.case(matrices, size=5792, verify=verify_timed)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=10, group="speed", needs=test_minimum_speedup)
def test_speed(timing):
    grader.assert_near_reference(timing)
