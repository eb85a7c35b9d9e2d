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
    if steps <= 3:  # and so few are quicker to take
        inner = initial[1:-1, 1:-1].astype(np.float64)
        return np.pad(stepped(inner, diffusivity * dt / dx**2, steps, "constant"), 1)
    angles = np.pi * np.arange(1, size - 1) / (size - 1)
    loss = 2 * diffusivity * dt / dx**2 * (1 - np.cos(angles))
    # After many steps most waves have died away, in either direction.
    alive = np.maximum(abs(1 - loss - loss[0]), abs(1 - loss - loss[-1])) ** steps > 1e-14
    waves = np.sqrt(2 / (size - 1)) * np.sin(np.outer(np.arange(1, size - 1), angles[alive]))
    amplitudes = waves.T @ initial[1:-1, 1:-1] @ waves
    amplitudes *= (1 - np.add.outer(loss[alive], loss[alive])) ** steps
    return np.pad(waves @ amplitudes @ waves.T, 1)


def arithmetic(initial, diffusivity, dx, dt, steps):
    return (len(initial) - 2) ** 2 * steps


def stepped(field, rate, steps, edges):
    """Every cell changes. Those at the edge get neighbours from `np.pad` in this mode."""
    for _ in range(steps):
        wide = np.pad(field, 1, edges)
        around = wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]
        field = field + rate * (around - 4 * field)
    return field


def known_mistakes(initial, diffusivity, dx, dt, steps):
    hint = "Count the launches. After the last one, which of the two buffers is the newer?"
    for done, says in (
        (steps - 1, "It is one step short."),
        (steps + 1, "It has one step too many."),
        (min(steps, 1), "It is the field after one step: each step starts from the initial one."),
    ):
        if done >= 0:
            yield grader.KnownMistake(
                exact(initial, diffusivity, dx, dt, done), says, hint, "launch"
            )
    hint = "The edges stay 0. Which cells should a step leave alone?"
    for edges, says in (
        ("wrap", "It has periodic edges: heat leaves on one side and comes in on the other."),
        ("constant", "Its edges warm up as if they were inner cells."),
        ("edge", "Its edges are insulated, and warm up."),
    ):
        answer = stepped(initial.astype(np.float64), diffusivity * dt / dx**2, steps, edges)
        yield grader.KnownMistake(answer, says, hint)
    hint = "Compare your factor with the handout's diffusivity * dt / dx**2."
    for arguments, says in (
        ((-diffusivity, dx, dt), "Each step's change has the wrong sign."),
        ((diffusivity, dx**0.5, dt), "Each step divides by dx, not by its square."),
        ((diffusivity, 1, dt), "Each step leaves dx out."),
        ((1, dx, dt), "Each step leaves the diffusivity out."),
    ):
        yield grader.KnownMistake(exact(initial, *arguments, steps), says, hint)


def verify(run):
    initial, *_, steps = run.arguments
    scale = abs(initial).max() * (steps + 1)
    expected, known = exact(*run.arguments), known_mistakes(*run.arguments)
    grader.assert_close(run.value, expected, dtype=np.float32, scale=scale, units=16, known=known)
    if steps:
        grader.assert_computed_on_device(run, arithmetic=arithmetic)


def shown(run, figures):
    steps = run.arguments[-1]
    figures.field(f"The plate after step {steps}", run.value, exact(*run.arguments))
    return run


@check("Is right after one, two and three steps", points=18)
@pytest.mark.parametrize("steps", [1, 2, 3])
@pytest.mark.parametrize("size", [3, 37])
def test_first_steps(submission, rng, figures, size, steps):
    verify(shown(submission.solve_heat(*hot_plate(rng, size, steps)), figures))


@check("Is right on larger plates and longer runs", points=15)
@pytest.mark.parametrize(("size", "steps"), [(19, 40), (64, 12), (1030, 1)])
def test_longer_runs(submission, rng, figures, size, steps):
    verify(run := shown(submission.solve_heat(*hot_plate(rng, size, steps)), figures))
    if size > 1000:
        huge = np.zeros((5120, 5120), np.float32)  # past the timed size
        grader.assert_covers(run, huge, *run.arguments[1:], writes=arithmetic)


@check("Returns the initial field after no steps", points=3, needs_any=test_first_steps)
def test_no_steps(submission, rng):
    verify(submission.solve_heat(*hot_plate(rng, 16, steps=0)))


@check("Gives a new answer for new values", points=4)
def test_second_call(submission, rng):
    for _ in range(2):
        verify(run := submission.solve_heat(*hot_plate(rng, 16, steps=4)))
    grader.assert_new_array(run)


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
    updates = 4094**2 * 500  # each reads one new cell and writes one, in seven operations
    return stopwatch.case(
        hot_plate,
        size=4096,
        verify=verify,
        flops=7 * updates,
        nbytes=8 * updates,
        sizes=(128, 256, 512, 1024, 2048),
        size_label="Cells along a side of the grid",
    )


@check("Reaches the minimum speedup over one CPU core", points=10, group="speed")
def test_minimum_speedup(timing):
    grader.assert_minimum_speedup(timing)


@check("Is about as fast as the reference", points=10, group="speed", needs=test_minimum_speedup)
def test_speed(timing):
    grader.assert_near_reference(timing)
