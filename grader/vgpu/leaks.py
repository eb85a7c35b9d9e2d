"""For a script, which has no one answer: whether cells that it should not trust reached it."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.model import poison
from grader.model.finding import Finding, Location
from grader.model.trace import SCALAR_BYTES, Launch
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.driver.memory import UNSET_WORD_MARKS, Bytes, Span, whole_words
from grader.vgpu.sites import MARK_KERNEL, MARK_UNSET

_RECENT = 8  # operations


class Leaks:
    """Such cells may be padding that nobody looks at. They are advice until the script does."""

    def __init__(self, gpu: VirtualGpu) -> None:
        self._gpu = gpu
        self._gaps: dict[Location | None, Finding] = {}
        self._own_nans: set[Location | None] = set()  # gaps beside NaNs that a kernel computed
        self._spoilt: dict[Location | None, list[int]] = {}  # the marks in each line's downloads
        gpu.transfers.on_download.append(self._note_download)

    def note_complaint(self, arrays: list[NDArray[Any]], where: Location | None) -> None:
        """A line that uses these arrays has printed something odd, or failed an assertion."""
        gpu = self._gpu
        gpu.ordering.check_answer(arrays)
        if _any_holds(arrays, poison.SPOILT):
            gpu.use_unset(*gpu.memory.escaped)
        gpu.use_unset(*self._spoilt.get(where, ()))
        if self._gaps and (where in self._gaps or _any_holds(arrays, poison.UNSET)):
            source = where if where in self._gaps else next(reversed(self._gaps))
            if source not in self._own_nans:
                self._report_alone(self._gaps[source])

    def judge(self, variables: list[NDArray[Any]]) -> None:
        """At the end, given what the script's variables hold."""
        gpu = self._gpu
        gpu.ordering.check_all_seen()
        gpu.ordering.check_answer(variables)
        gpu.synchronise()
        if doubt := gpu.unset_load(gpu.memory.escaped) or next(iter(self._gaps.values()), None):
            hint = f"That is harmless only if the host never uses those cells. {doubt.hint}"
            self._report_alone(msgspec.structs.replace(doubt, severity="advice", hint=hint))

    def _report_alone(self, finding: Finding) -> None:
        """Beside another error it is likely a symptom."""
        if not any(finding.severity == "error" for finding in self._gpu.findings):
            self._gpu.report(finding)

    def _is_librarys_own(self, span: Span) -> bool:
        """A library's result may be a structure with padding."""
        recent = reversed(self._gpu.trace.operations[-_RECENT:])
        launch = next((op for op in recent if isinstance(op, Launch)), None)
        return span.data.size <= SCALAR_BYTES and launch is not None and launch.by_library

    def _note_download(self, span: Span, host: Bytes) -> None:
        marks = span.marks.ravel()
        if marks.max(initial=0) < MARK_UNSET:
            return
        where, is_spoilt = self._gpu.locator.here(), marks > MARK_UNSET
        self._spoilt[where] = np.unique(marks[is_spoilt]).tolist()
        if is_spoilt.all():
            self._gpu.use_unset(*self._spoilt[where])
        # Whole words: the bytes between a structure's fields are never written.
        unset = whole_words(marks) == UNSET_WORD_MARKS
        if unset.any() and (marks == MARK_KERNEL).any() and not self._is_librarys_own(span):
            finding = Finding(
                code="unwritten-output",
                message=f"Nothing had written {max(unset.mean(), 0.01):.0%} of the cells that are "
                "copied here. On a GPU they hold leftovers; here, NaN or a huge integer.",
                hint="Does the grid cover every cell? Is this the array that the kernel wrote?",
            )
            self._gaps.setdefault(where, finding.at(where))
            if np.isnan(whole_words(span.data.ravel())[~unset].view(np.float32)).any():
                self._own_nans.add(where)


def _any_holds(arrays: list[NDArray[Any]], pattern: int) -> bool:
    return any(poison.holds(array, pattern).any() for array in arrays)
