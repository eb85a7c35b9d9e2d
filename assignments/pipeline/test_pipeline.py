import numpy as np
import pytest

import grader

check = pytest.mark.check


def numbers(rng, n):
    return (rng.random(n, np.float32),)


def processed(submission, x):
    return submission.program("in.raw", "out.raw", files={"in.raw": x})


def verify(run):
    x = np.frombuffer(run.inputs["in.raw"], np.float32)
    part = slice(None, None, 1 + x.size // 100_000)  # of a large answer, a sample
    expected = x.astype(np.float64)
    for _ in range(64):
        expected[part] += 0.01 * (x[part] + 1 - expected[part] ** 2)
    grader.assert_status(run)
    grader.assert_close(
        run.files["out.raw"], expected, dtype=np.float32, scale=1, units=200, part=part
    )


@check("Processes every number", points=45)
@pytest.mark.parametrize("n", [3, 50_001])
def test_values(submission, rng, n):
    run = processed(submission, *numbers(rng, n))
    verify(run)
    grader.assert_computed_on_device(run, arithmetic=lambda *names: 64 * n)


@check("Stays inside its arrays", points=5, group="safety")
def test_bounds(submission):
    grader.assert_in_bounds(submission)


@check("Reads nothing that was never written", points=5, group="safety")
def test_initialised(submission):
    grader.assert_initialised(submission)


@check("Has no race and no missing wait", points=5, group="safety")
def test_synchronised(submission):
    grader.assert_synchronised(submission)


@check("Copies while kernels run", points=15, group="method")
def test_overlap(submission, rng):
    grader.assert_overlap(processed(submission, *numbers(rng, 1 << 20)), at_least=0.6)


@check("Frees its device memory", points=5, group="method")
def test_freed(submission):
    grader.assert_freed(submission)


def first_to_last(run):
    work = [*run.trace.transfers, *run.trace.launches]
    return max(each.end_ms for each in work) - min(each.start_ms for each in work)


@pytest.fixture(scope="module")
def timing(stopwatch):
    return stopwatch.case(numbers, size=1 << 23, verify=verify, call=processed, clock=first_to_last)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Comes close to the reference's speed", points=10, group="speed")
def test_near_reference(timing):
    grader.assert_near_reference(timing)
