"""For a script, which has no one answer: whether cells that it should not trust reached it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.model import poison
from grader.model.finding import Finding, Location
from grader.vgpu.gpu import VirtualGpu
from grader.vgpu.memory import Span
from grader.vgpu.sites import MARK_KERNEL, MARK_UNSET


class Leaks:
    """A few such cells may be padding that nobody looks at. They count once the script shows
    a NaN, and are advice until then."""

    def __init__(self, gpu: VirtualGpu) -> None:
        self._gpu = gpu
        self._minor: set[int] = set()  # marks that spoilt only a small part of a download
        self._major: set[int] = set()
        self._gaps: dict[Location | None, float] = {}  # the unwritten share of a download
        self._has_shown_nan = False
        gpu.download_checks.append(self._note_download)

    def note_nan(self) -> None:
        self._has_shown_nan = True
        self._gpu.ordering.check_all_seen()

    def judge(self, variables: list[NDArray[Any]], *, has_failed: bool) -> None:
        """At the end, given what the script's variables hold."""
        gpu = self._gpu
        gpu.ordering.check_all_seen()
        gpu.synchronise()
        gpu.ordering.check_answer(variables)
        is_certain = self._has_shown_nan or has_failed
        doubtful = set() if is_certain else self._minor - self._major
        gpu.use_unset(*gpu.memory.escaped - doubtful)
        if any(poison.holds(array, poison.SPOILT).any() for array in variables):
            gpu.use_unset(*doubtful)
        if any(finding.severity == "error" for finding in gpu.findings):
            return
        for where, share in list(self._gaps.items())[:1]:
            finding = Finding(
                code="unwritten-output",
                severity="error" if is_certain else "advice",
                message=f"Nothing had written {max(share, 0.01):.0%} of the cells that are copied "
                "here. They read as NaN here, and as leftovers on a GPU.",
                hint="Does the grid cover every cell? Is this the array that the kernel wrote?",
            )
            gpu.report(finding.at(where))

    def _note_download(self, span: Span) -> None:
        marks = span.marks
        if marks.max(initial=0) < MARK_UNSET:
            return
        spoilt = marks[marks > MARK_UNSET]
        seen = self._major if 2 * spoilt.size >= marks.size else self._minor
        seen.update(np.unique(spoilt).tolist())
        unset = np.count_nonzero(marks == MARK_UNSET)
        if unset and (marks == MARK_KERNEL).any():
            self._gaps.setdefault(self._gpu.locator.here(), unset / marks.size)
