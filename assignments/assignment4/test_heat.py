import numpy as np
import pytest

import grader

check = pytest.mark.check


def hot_plate(rng, size, steps=500):
    initial = np.zeros((size, size), np.float32)
    initial[1:-1, 1:-1] = rng.uniform(-100, 100, (size - 2, size - 2))
    diffusivity, dx = rng.uniform(3, 9), rng.uniform(0.02, 0.08)
    dt = rng.uniform(0.1, 0.24) * dx**2 / diffusivity  # stable below 0.25
    return initial, diffusivity, dx, dt, steps


def exact(initial, diffusivity, dx, dt, steps):
    """The stencil only scales each sine wave, so any number of steps costs the same."""
    size = len(initial)
    angles = np.pi * np.arange(1, size - 1) / (size - 1)
    waves = np.sqrt(2 / (size - 1)) * np.sin(np.outer(np.arange(1, size - 1), angles))
    loss = 2 * diffusivity * dt / dx**2 * (1 - np.cos(angles))
    amplitudes = waves @ initial[1:-1, 1:-1] @ waves
    return np.pad(waves @ (amplitudes * (1 - np.add.outer(loss, loss)) ** steps) @ waves, 1)


def arithmetic(initial, diffusivity, dx, dt, steps):
    return (len(initial) - 2) ** 2 * steps


def verify(run):
    initial, *_, steps = run.arguments
    scale = abs(initial).max() * (steps + 1)
    grader.assert_close(run.value, exact(*run.arguments), dtype=np.float32, scale=scale, units=16)
    if steps:
        grader.assert_computed_on_device(run, arithmetic=arithmetic)


@check("Is right after one, two and three steps", points=18)
@pytest.mark.parametrize("steps", [1, 2, 3])
@pytest.mark.parametrize("size", [3, 37])
def test_first_steps(submission, rng, size, steps):
    verify(submission.solve_heat(*hot_plate(rng, size, steps)))


@check("Is right on larger plates and longer runs", points=15)
@pytest.mark.parametrize(("size", "steps"), [(19, 40), (64, 12), (1030, 1)])
def test_longer_runs(submission, rng, size, steps):
    verify(submission.solve_heat(*hot_plate(rng, size, steps)))


@check("Returns the initial field after no steps", points=3, needs_any=test_first_steps)
def test_no_steps(submission, rng):
    verify(submission.solve_heat(*hot_plate(rng, 16, steps=0)))


@check("Gives a new answer for new values", points=4)
def test_second_call(submission, rng):
    for _ in range(2):
        verify(submission.solve_heat(*hot_plate(rng, 16, steps=4)))


@check("Leaves its input unchanged", points=5, needs_any=(test_first_steps, test_longer_runs))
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
    runs = (submission.solve_heat(*hot_plate(rng, size, steps=2)) for size in (128, 1120))
    grader.assert_parallel(runs, arithmetic=arithmetic)


@check("Keeps the field on the GPU between steps", points=10, group="method")
def test_stays_on_device(submission, rng):
    few, many = (submission.solve_heat(*hot_plate(rng, 16, steps)) for steps in (4, 120))
    grader.assert_no_more_bytes(many, than=few)


@pytest.fixture(scope="module")
def timing(stopwatch):
    return stopwatch.case(hot_plate, size=2048, verify=verify)


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=10, group="speed", needs=test_minimum_speedup)
def test_speed(timing):
    grader.assert_near_reference(timing)
