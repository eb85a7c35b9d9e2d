import numpy as np
import pytest

import grader

check = pytest.mark.check

LENGTHS = [40_000, 1, 777, 25_001, 33_333, 256, 30_000, 20_000]
PAGES = 16  # of 64 KiB, that those rows and their table lie in


def centred(submission, rng, lengths):
    x = np.concatenate([rng.random(n, np.float32) + row for row, n in enumerate(lengths)])
    files = {"lengths.raw": np.array(lengths, np.int32), "in.raw": x}
    run = submission.program("lengths.raw", "in.raw", "out.raw", files=files)
    rows = np.split(x.astype(np.float64), np.cumsum(lengths)[:-1])
    return run, np.concatenate([row - row.mean() for row in rows])


@check("Centres every row", points=45)
@pytest.mark.parametrize("lengths", [[5], [3, 1, 1000, 257], [9] * 300], ids=["1", "4", "300"])
def test_values(submission, rng, lengths):
    run, expected = centred(submission, rng, lengths)
    grader.assert_status(run)
    scale = len(lengths)  # of the numbers that are added up
    grader.assert_close(run.files["out.raw"], expected, dtype=np.float32, scale=scale, units=100)
    grader.assert_computed_on_device(run, arithmetic=lambda *names: sum(lengths))


@check("Stays inside its arrays", points=5, group="safety")
def test_bounds(submission):
    grader.assert_in_bounds(submission)


@check("Reads nothing that was never written", points=5, group="safety")
def test_initialised(submission):
    grader.assert_initialised(submission)


@check("Has no race and no missing wait", points=5, group="safety")
def test_synchronised(submission):
    grader.assert_synchronised(submission)


@check("Shares the work among many threads", points=10, group="method")
def test_parallel(submission, rng):
    run, _ = centred(submission, rng, [2000] * 64)
    grader.assert_parallel([run], arithmetic=lambda *names: 64 * 2000)


@check("Moves each page ahead of time, and only once each way", points=30, group="method")
def test_prefetched(submission, rng):
    run, _ = centred(submission, rng, LENGTHS)
    grader.assert_prefetched(run, moves=2 * PAGES)
