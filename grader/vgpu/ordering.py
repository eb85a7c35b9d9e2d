"""Finds missing waits: between two streams, and between a stream and the host.

The device works on its own copy of memory that the host can see. Until the host waits for a
write, it sees a poison pattern in that write's cells.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.model import poison
from grader.model.finding import Finding, Location, mention
from grader.model.trace import Launch
from grader.vgpu.memory import READ, WRITE, Allocation, Memory, Span, pattern_bytes
from grader.vgpu.timeline import DEFAULT_STREAM, Point, Step, Timeline

Cells = slice | NDArray[np.bool_]
NO_CELLS = slice(0)

_HOST_HINT = (
    "A launch or an asynchronous copy returns before its work is done. "
    "What must the host do before it touches that memory?"
)


class Ordering:
    def __init__(self, memory: Memory, timeline: Timeline, report: Callable[[Finding], None]):
        self._memory = memory
        self._timeline = timeline
        self._report = report
        self._busy: dict[Allocation, None] = {}  # visible to the host and in use by the device
        self._last_hidden = 0  # the last operation whose writes the host was kept from

    def restart(self) -> None:
        self._last_hidden = 0

    def watches(self, allocation: Allocation, stream: int) -> bool:
        """Work on the default stream is ordered with all other work on the device."""
        return stream != DEFAULT_STREAM or allocation.host is not None

    def note(self, allocation: Allocation, step: Step, written: Cells, read: Cells) -> None:
        """Check and remember the cells that an operation has just used."""
        if not self.watches(allocation, step.stream):
            return
        if earlier := self._unfinished(allocation, step.end, written, read):
            self._report_streams(earlier, step.number)
        if step.stream not in allocation.uses:
            allocation.uses[step.stream] = np.zeros((allocation.marks.size, 2), np.int32)
        allocation.uses[step.stream][written, WRITE] = step.number
        allocation.uses[step.stream][read, READ] = step.number
        if allocation.host is not None:
            self._busy[allocation] = None
            self._show(allocation)

    def take_host_writes(self, allocation: Allocation) -> None:
        if allocation.host is None or allocation.shown is None:
            return
        memory = self._memory
        changed = memory.differing_cells(allocation.host, allocation.shown)
        if not changed.any():
            return
        if earlier := self._unfinished(allocation, self._timeline.host, changed, NO_CELLS):
            self._report_host(earlier, "changed memory that {} was still using")
        np.copyto(memory.as_cells(allocation.data), memory.as_cells(allocation.host), where=changed)
        np.copyto(allocation.marks, memory.marks_for(allocation.host), where=changed)
        allocation.shown = allocation.host.copy()

    def wait(self, point: Point, where: Location | None) -> None:
        busy = list(self._busy)
        for allocation in busy:
            self.take_host_writes(allocation)
        self._timeline.wait(point, where)
        for allocation in busy:
            self._show(allocation)
            if not self._unfinished(allocation, self._timeline.host, slice(None), NO_CELLS):
                self._busy.pop(allocation, None)

    def check_answer(self, arrays: list[NDArray[Any]]) -> None:
        if self._last_hidden and any(poison.holds(array, poison.PENDING).any() for array in arrays):
            self._report_host(
                self._last_hidden, "took its answer from memory that {} had yet to write"
            )

    def _unfinished(self, allocation: Allocation, point: Point, written: Cells, read: Cells) -> int:
        """An operation that conflicts with these accesses and may not be over, or 0."""
        for stream, uses in allocation.uses.items():
            latest = int(max(uses[written].max(initial=0), uses[read, WRITE].max(initial=0)))
            if not point.knows(stream, latest):
                return latest
        return 0

    def _show(self, allocation: Allocation) -> None:
        assert allocation.host is not None
        memory, nbytes = self._memory, allocation.data.size
        shown = memory.as_host_sees(Span(allocation, 0, nbytes))
        for stream, uses in allocation.uses.items():
            hidden = uses[:, WRITE] > self._timeline.host.done.get(stream, 0)
            if hidden.any():
                self._last_hidden = int(uses[:, WRITE].max())
                pending = memory.as_cells(pattern_bytes(poison.PENDING, nbytes))
                np.copyto(memory.as_cells(shown), pending, where=hidden)
        np.copyto(allocation.host, shown, where=shown != allocation.host)
        allocation.shown = shown

    def _noun(self, number: int) -> str:
        return "kernel" if isinstance(self._timeline.operation(number), Launch) else "copy"

    def _report_host(self, number: int, what: str) -> None:
        message = f"The host {what.format(f'this {self._noun(number)}')}."
        finding = Finding(code="missing-sync", message=message, hint=_HOST_HINT)
        self._report(finding.at(self._timeline.operation(number).where))

    def _report_streams(self, earlier: int, later: int) -> None:
        other, where = (self._timeline.operation(number).where for number in (earlier, later))
        finding = Finding(
            code="missing-sync",
            message=(
                f"This {self._noun(later)} uses memory that the {self._noun(earlier)} at "
                f"{mention(other, where)} may still be using in another stream."
            ),
            hint="Streams do not wait for each other. Use one stream, or an event between the two.",
            related=other,
        )
        self._report(finding.at(where))
