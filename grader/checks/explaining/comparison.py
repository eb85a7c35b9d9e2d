"""What a saved case compares, and with what."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.checks.diagnosis.last_writer import in_answer
from grader.checks.explaining.subjects import Subject
from grader.model.explanation import parts

_ROUNDING = 1e-4  # of the largest cell: how far a card may stray from an accepted answer


@dataclass(frozen=True)
class Comparison:
    part: int  # among the answer's
    places: NDArray[np.int64] | None  # of the cells in that part, unless they are all of it
    dtype: np.dtype[Any]
    expected: NDArray[Any]  # NaN where the check does not look
    limit: NDArray[Any]
    remark: str

    @classmethod
    def of(cls, subject: Subject) -> "Comparison | None":
        """None if the check judges something that it works out from the answer."""
        cells, found = subject.cells, subject.difference
        if cells is None or not cells.size or not (found or subject.has_passed):
            return None
        first = in_answer(subject.run, cells, (0,) * cells.ndim)
        if not first or cells.dtype.kind not in "fiub":
            return None
        part, places = parts(subject.run.value)[first.part], None
        if part.dtype.names:  # it has crossed without its padding
            return None
        if np.may_share_memory(part, cells):
            offsets = first.offset + np.tensordot(cells.strides, np.indices(cells.shape), 1)
            places = (offsets // cells.itemsize).astype(np.int64)
            places = None if np.array_equal(places.ravel(), np.arange(part.size)) else places
        if found:
            expected, limit = np.array(found.expected), np.array(found.limit, np.float64)
            if found.judged is not ...:
                expected = np.full(cells.shape, np.nan)
                expected[found.judged] = found.expected[found.judged]
            remark = "What the check expects, and the error that it allows in each cell."
        else:
            largest = np.abs(cells[np.isfinite(cells)]).max(initial=0)
            expected = cells
            limit = np.full(cells.shape, _ROUNDING * largest * (cells.dtype.kind == "f"))
            remark = "The answer that the check accepted, with a little room for rounding."
        if expected.dtype.kind != cells.dtype.kind and cells.dtype.kind == "f":
            expected = expected.astype(np.float64)
        limit = limit.ravel()[:1] if (limit == limit.flat[0]).all() else limit
        return cls(first.part, places, np.dtype(first.dtype), expected, limit, remark)
