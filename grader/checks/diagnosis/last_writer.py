"""Asks a worker, which repeats the call, what last wrote a cell of an answer."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.checks.calling.run import Run
from grader.checks.calling.runner import Runner
from grader.model.errors import GraderFault
from grader.model.explanation import AnswerCell, Follow, parts
from grader.model.finding import Location

# Of a call that is repeated unasked: about a second's worth.
_MOST_STEPS, _MOST_LAUNCHES = 200_000_000, 1000


def is_quick(run: Run) -> bool:
    launches = run.trace.launches
    steps = sum(launch.work.steps for launch in launches if launch.work)
    return steps <= _MOST_STEPS and len(launches) <= _MOST_LAUNCHES


def line_of(
    runner: Runner, run: Run, cells: NDArray[Any], cell: tuple[int, ...]
) -> Location | None:
    """None unless that is known to be a thread of one of the student's kernels."""
    if run.trace.stores and is_quick(run) and (target := in_answer(run, cells, cell)):
        with suppress(GraderFault):
            followed = runner.follow(run, Follow(target))
            if followed.origin and followed.next and followed.next.store is not None:
                return followed.origin[0].where
    return None


def in_answer(run: Run, cells: NDArray[Any], cell: tuple[int, ...]) -> AnswerCell | None:
    """None if the check worked `cells` out from the answer, or read them from text."""
    answer, content = parts(run.value), cells[cell].tobytes()
    address = cells.ctypes.data + int(np.dot(cell, cells.strides))
    for number, part in enumerate(answer):
        offset = address - part.ctypes.data
        if part.ndim and part.flags.c_contiguous and 0 <= offset < part.nbytes:
            return AnswerCell(number, offset, cells.dtype.str, content)
    for number, part in enumerate(answer):
        is_plain = not part.dtype.names
        if is_plain and np.array_equal(part.ravel(), cells.ravel(), equal_nan=True):
            index = int(np.ravel_multi_index(cell, cells.shape))
            content = part.flat[index : index + 1].tobytes()
            return AnswerCell(number, index * part.itemsize, part.dtype.str, content)
    return None
