"""Assertions on what a call returned."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from grader.checks.outcomes import Failure
from grader.checks.run import describe
from grader.checks.runner import SubmissionFixture
from grader.model import poison
from grader.model.finding import Finding
from grader.model.text import count


class Mismatch(Failure):
    """Wrong numbers, which a safety error in the same call may explain."""

    def __init__(self, finding: Finding, *, has_poison: bool) -> None:
        super().__init__(finding)
        self.has_poison = has_poison


def assert_tuple(value: Any, *parts: str) -> tuple[Any, ...]:
    """The value, if it has one item for each of the named parts."""
    if not isinstance(value, tuple) or len(value) != len(parts):
        message = f"The function returned {describe(value)}. It should return ({', '.join(parts)})."
        raise Failure(Finding(code="wrong-result", message=message))
    return value


def assert_close(
    actual: Any,
    expected: NDArray[Any],
    *,
    dtype: DTypeLike,
    scale: ArrayLike,
    units: float,
    part: Any = ...,
) -> None:
    """Every cell is within `units` times the type's roundoff times `scale` of the expected one.

    For a large case, `part` can be an index: then `expected` and `scale` need to be right only
    there, and the other cells only finite.
    """
    __tracebackhide__ = True
    _assert_form(actual, expected.shape, np.dtype(dtype))
    limit = np.broadcast_to(scale, expected.shape)[part] * (units * np.finfo(actual.dtype).epsneg)
    with np.errstate(all="ignore"):
        wrong = ~np.isfinite(actual)
        wrong[part] |= np.abs(actual[part] - expected[part]) > limit
    if not wrong.any():
        return
    cell = tuple(int(index) for index in np.unravel_index(wrong.argmax(), wrong.shape))
    extent = f"{int(wrong.sum()):,} of {count(wrong.size, 'cell')}"
    values = actual[wrong]
    if (poison.holds(values, poison.UNSET) | (values == 0)).all():
        finding = Finding(
            code="unwritten-output",
            message=f"Nothing seems to have written {extent} of the answer. "
            f"The first is {list(cell)}.",
            hint="Does the grid cover every cell, on each axis, when a size is no multiple of the "
            "block? Is the array that you return the one that the kernel writes?",
        )
    else:
        allowed = (
            np.broadcast_to(scale, expected.shape)[cell] * units * np.finfo(actual.dtype).epsneg
        )
        with np.errstate(all="ignore"):
            excess = abs(actual[cell] - expected[cell]) / allowed
        measure = (
            f": {_times(float(excess))} times the error allowed" if np.isfinite(excess) else ""
        )
        finding = Finding(
            code="wrong-result",
            message=f"The answer is wrong in {extent}. Cell {list(cell)} is {actual[cell]:.9g} "
            f"and should be {float(expected[cell]):.9g}{measure}.",
            hint="Work this cell out by hand, and follow the thread that writes it.",
        )
    raise Mismatch(finding, has_poison=bool(np.isnan(values).any()) or not values.any())


def assert_inputs_unchanged(submission: SubmissionFixture) -> None:
    """No call so far has changed an array that it was given."""
    __tracebackhide__ = True
    for run in submission._runner.runs:
        if run.changed_arguments:
            raise Failure(
                Finding(
                    code="input-modified",
                    message=f"The function changed the caller's {run.changed_arguments[0]}.",
                    hint="A NumPy array passed straight to a kernel is copied back afterwards, "
                    "and `b = a` copies nothing.",
                )
            )


def _times(factor: float) -> str:
    return f"{factor:,.0f}" if factor >= 10 else f"{factor:.2f}"


def _assert_form(actual: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if isinstance(actual, np.ndarray) and actual.shape == shape and actual.dtype == dtype:
        return
    hint = ""
    if actual is None:
        hint = "Is there a return statement?"
    elif isinstance(actual, np.ndarray) and actual.dtype != dtype:
        hint = "New arrays are float64 unless you name a dtype."
    wanted = describe(np.broadcast_to(np.zeros((), dtype), shape))
    message = f"The answer is {describe(actual)}. It should be a NumPy array, {wanted}."
    raise Failure(Finding(code="wrong-result", message=message, hint=hint))
