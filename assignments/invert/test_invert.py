import numpy as np
import pytest

import grader

check = pytest.mark.check


def images(rng, height, width=None):
    return (rng.integers(0, 256, (height, width or height, 3), np.uint8),)


def accesses(image):
    return image.size / 8  # a load and a store, of up to 16 bytes each


def known_mistakes(image):
    hint = "Black, 0, must become white, 255."
    yield grader.KnownMistake(-image, "It subtracts from 256, not from 255.", hint)
    yield grader.KnownMistake(1 - image, "It subtracts from 1, not from 255.", hint)
    says, hint = "Its channels are in reverse order.", "Each channel stays in its place."
    yield grader.KnownMistake(255 - image[..., ::-1], says, hint)


def verify(run):
    (image,) = run.arguments
    grader.assert_equal(run.value, 255 - image, known=known_mistakes(image))
    grader.assert_computed_on_device(run, accesses=accesses)


def by_own_kernel(run):
    grader.assert_own_kernel(run, accesses=accesses)
    return run


@check("Inverts small images", points=15)
@pytest.mark.parametrize(("height", "width"), [(1, 1), (3, 5), (32, 32)])
def test_small(submission, rng, height, width):
    verify(submission.invert(*images(rng, height, width)))


@check("Inverts large, tall and wide images", points=20)
@pytest.mark.parametrize(("height", "width"), [(37, 130), (2100, 3), (3, 2100), (601, 613)])
def test_shapes(submission, rng, height, width):
    verify(run := submission.invert(*images(rng, height, width)))
    if min(height, width) > 600:
        huge = np.zeros((7200, 7200, 3), np.uint8)  # past the timed size
        grader.assert_covers(run, huge, writes=np.size)


@check("Gives a new answer for a new image", points=5)
def test_second_call(submission, rng):
    for _ in range(2):
        verify(run := submission.invert(*images(rng, 16)))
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


@check("Spreads the work over many threads and blocks", points=6, group="method")
def test_parallel(submission, rng):
    runs = (submission.invert(*images(rng, size)) for size in (128, 1120))
    grader.assert_parallel(map(by_own_kernel, runs), accesses=accesses)


@check("Copies whole images, not rows or pixels", points=4, group="method")
def test_copies(submission, rng):
    small, large = (submission.invert(*images(rng, size)) for size in (24, 192))
    grader.assert_no_more_copies(by_own_kernel(large), than=small)


@check("Uses neighbouring pixels in neighbouring threads", points=10, group="method")
def test_coalesced(submission, rng):
    run = submission.invert(*images(rng, 256))  # every row starts a sector
    grader.assert_cost(by_own_kernel(run), "sector_waste", at_most=6)


def verify_timed(run):
    verify(by_own_kernel(run))


@pytest.fixture(scope="module")
def timing(stopwatch):
    return stopwatch.case(images, size=6400, verify=verify_timed)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=10, group="speed", needs=test_minimum_speedup)
def test_speed(timing):
    grader.assert_near_reference(timing)
