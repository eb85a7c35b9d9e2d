import numpy as np
import pytest

import grader

check = pytest.mark.check


def matrices(rng, m, k=None, n=None):
    shapes = (m, k or m), (k or m, n or m)
    return tuple(rng.random(shape, dtype=np.float32) * 2 - 1 for shape in shapes)


def arithmetic(a, b):
    return a.size * b.shape[1]


def known_mistakes(a, b):
    (m, k), n = a.shape, b.shape[1]
    for tile in (8, 16, 32):
        hint = "How many tiles does k need when it is no multiple of the tile's size?"
        for kept in {k // tile * tile, (k - 1) // tile * tile}:
            yield grader.KnownMistake(a[:, :kept] @ b[:kept], "Its sums lack the last tile.", hint)
        start = (k - 1) // tile * tile
        says, hint = "Its sums hold only one tile.", "Where does the running total start again?"
        yield grader.KnownMistake(a[:, start:] @ b[start:], says, hint)
    hint = "The sum runs over all k terms, from 0 to k - 1."
    yield grader.KnownMistake(a[:, :-1] @ b[:-1], "Its sums lack their last term.", hint)
    yield grader.KnownMistake(a[:, 1:] @ b[1:], "Its sums lack their first term.", hint)
    says, hint = "Each cell holds only its last term.", "Does the loop add to the total?"
    yield grader.KnownMistake(a[:, -1:] @ b[-1:], says, hint)
    if k not in (m, n):
        says, hint = "Its sums run over the wrong size.", "Which size do a and b share?"
        for size in (m, n):
            yield grader.KnownMistake(a[:, :size] @ b[:size], says, hint)
    hint = "Cell [i, j] comes from row i of a and column j of b."
    for left, right in ((a.reshape(k, m).T, b), (a, b.reshape(n, k).T)):
        yield grader.KnownMistake(left @ right, "One of the inputs was read transposed.", hint)
    if m == k == n:
        yield grader.KnownMistake(a * b, "It is the elementwise product.", hint)
        yield grader.KnownMistake(b @ a, "It is b times a.", hint)


def verify(run):
    a, b = (matrix.astype(np.float64) for matrix in run.arguments)
    c, _ = grader.assert_tuple(run.value, "c", "times")
    # A large product is checked at a sample of its rows.
    rows = run.rng.choice(len(a), 64) if arithmetic(a, b) > 10**9 else slice(None)
    expected, scale = np.full((2, len(a), b.shape[1]), np.nan)
    expected[rows], scale[rows] = a[rows] @ b, abs(a[rows]) @ abs(b)
    known = known_mistakes(a, b)
    grader.assert_close(
        c, expected, dtype=np.float32, scale=scale, units=32, part=rows, known=known
    )
    grader.assert_computed_on_device(run, arithmetic=arithmetic)


def by_own_kernel(run):
    grader.assert_own_kernel(run, arithmetic=arithmetic)
    return run


@check("Multiplies small matrices", points=15)
@pytest.mark.parametrize(("m", "k", "n"), [(1, 1, 1), (3, 5, 2), (16, 16, 16)])
def test_small(submission, rng, m, k, n):
    verify(submission.timed_matmul(*matrices(rng, m, k, n)))


@check("Multiplies large, tall and wide matrices", points=20)
@pytest.mark.parametrize(
    ("m", "k", "n"), [(64, 64, 64), (13, 35, 70), (37, 131, 41), (2100, 9, 3), (3, 9, 2100)]
)
def test_shapes(submission, rng, m, k, n):
    verify(run := submission.timed_matmul(*matrices(rng, m, k, n)))
    if k > 100:
        huge = matrices(rng, 2560, 4, 2560)  # an answer past the timed size
        grader.assert_covers(run, *huge, writes=lambda a, b: len(a) * b.shape[1])


@check("Gives a new answer for new values", points=5)
def test_second_call(submission, rng):
    for _ in range(2):
        verify(run := submission.timed_matmul(*matrices(rng, 16)))
    grader.assert_new_array(run)


@check("Leaves its input unchanged", points=5, needs_any=(test_small, test_shapes))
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
    runs = (submission.timed_matmul(*matrices(rng, size, 4, size)) for size in (96, 1120))
    grader.assert_parallel(map(by_own_kernel, runs), arithmetic=arithmetic)


def assert_time(run, phase):
    a, b = run.arguments
    _, times = grader.assert_tuple(run.value, "c", "times")
    sizes = {
        "h2d": a.nbytes + b.nbytes,
        "kernel": arithmetic(a, b),
        "d2h": len(a) * b.shape[1] * a.itemsize,
    }
    grader.assert_event_time(run, times, f"{phase}_ms", of=phase, at_least=sizes[phase])


@pytest.fixture
def warm_run(submission, rng):
    submission.timed_matmul(*matrices(rng, 32, 16, 48))
    return submission.timed_matmul(*matrices(rng, 32, 16, 48))


@check("h2d_ms times the two uploads", points=4, group="method")
def test_upload_time(warm_run):
    assert_time(warm_run, "h2d")


@check("kernel_ms times one product", points=6, group="method")
def test_kernel_time(warm_run):
    assert_time(by_own_kernel(warm_run), "kernel")


@check("d2h_ms times the download", points=3, group="method")
def test_download_time(warm_run):
    assert_time(warm_run, "d2h")


@check(
    "Leaves the compiler out of a first call",
    points=3,
    group="method",
    needs=(test_upload_time, test_kernel_time, test_download_time),
)
def test_first_call(submission, rng):
    submission.reload()
    run = submission.timed_matmul(*matrices(rng, 32, 16, 48))
    for phase in ("h2d", "kernel", "d2h"):
        assert_time(run, phase)


def kernel_ms(run):
    return grader.confirmed_kernel_ms(by_own_kernel(run), run.value[1], "kernel_ms")


@pytest.fixture(scope="module")
def timing(stopwatch):
    n = 2048  # the bytes are of each matrix once
    return stopwatch.case(
        matrices, size=n, verify=verify, clock=kernel_ms, flops=2 * n**3, nbytes=12 * n**2
    )


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=10, group="speed", needs=test_minimum_speedup)
def test_speed(timing, submission, rng):
    run = submission.timed_matmul(*matrices(rng, n := 128))
    untiled = 2 * n**3 / 32  # two loads for each term, by warps of 32
    tiled = grader.CostLimit(run, "device_requests", at_most=untiled / 4, per="launch")
    grader.assert_near_reference(timing, within=tiled)
