"""Remembers what last wrote each byte of device memory, and all that one chosen thread did.

It is kept only when a value is to be explained. Kernels then run on one core, in a form that logs
their stores. Each byte has a writer: 0 for none, n for entry n - 1 of that log, and -n for event
n - 1, such as an upload. A copy on the device copies the writers too.
"""

import bisect
import mmap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from grader.model.explanation import ThreadChoice
from grader.model.finding import Location
from grader.model.trace import Work
from grader.vgpu.execution.allocation import WORD, Allocation, Bytes, Span
from grader.vgpu.execution.cutting import Cut
from grader.vgpu.execution.executor import Executor
from grader.vgpu.execution.launch import LaunchRequest
from grader.vgpu.execution.lowering.emitter import Emitter
from grader.vgpu.execution.lowering.recording import ENTRY, HEAD, STORES, RecordingWriter
from grader.vgpu.execution.memory import Memory
from grader.vgpu.execution.program import Program
from grader.vgpu.execution.ptx.syntax import TYPE_BITS, Variable
from grader.vgpu.execution.runtime import layout
from grader.vgpu.execution.runtime.jit import machine_code
from grader.vgpu.execution.source_lines import Locator

Writers = NDArray[np.int32]
Entries = NDArray[np.void]

_ROOM = 1 << 23  # entries, which take memory only once they are written
_KEPT_DOWNLOAD_BYTES = 32 << 20
_recording = WeakKeyDictionary[Program, Program]()


class Event(NamedTuple):
    """A write that no single thread of the student's made."""

    kind: Literal["upload", "fill", "copy", "library", "kernel"]
    where: Location | None
    name: str = ""


@dataclass(eq=False)
class PastLaunch:
    number: int  # from 1, among the student's own
    request: LaunchRequest
    where: Location | None
    start: int  # of its entries in the log
    entries: Entries
    allocations: dict[int, Allocation]  # by region


class Chosen(NamedTuple):
    launch: PastLaunch
    thread: int  # as the log numbers it
    writers: dict[int, Writers]  # by region, as they were before the launch
    marks: dict[int, Bytes]
    is_whole: bool


class Seen(NamedTuple):
    """Device memory, as the host got to see it."""

    allocation: Allocation
    where: Location | None  # of the copy, if it took one
    address: int  # on the host, or 0 if it has gaps there
    content: bytes
    marks: Bytes
    writers: Writers


class History:
    def __init__(
        self, memory: Memory, locator: Locator, choice: ThreadChoice | None, *, is_whole: bool
    ) -> None:
        """Unless it `is_whole`, only the chosen thread's launch is recorded."""
        self.launches: list[PastLaunch] = []
        self.events: list[Event] = []
        self.chosen: Chosen | None = None
        self.has_gaps = False  # so a writer may be out of date
        self.has_all_downloads = True
        self.has_library_work = False  # which may hand a number straight to the host
        self.is_whole = is_whole
        self._memory = memory
        self._locator = locator
        self._choice = choice
        self._writers: dict[Allocation, Writers] = {}
        self._downloads: list[Seen] = []
        log = mmap.mmap(-1, HEAD.itemsize + _ROOM * ENTRY.itemsize)
        self._head = np.frombuffer(log, HEAD, 1)
        self._entries = np.frombuffer(log, ENTRY, offset=HEAD.itemsize)
        self._head["room"], self._head["all_stores"] = _ROOM, is_whole

    def wants(self, request: LaunchRequest) -> bool:
        return self.is_whole or not (self.chosen or request.by_library)

    def execute(
        self,
        executor: Executor,
        where: Location | None,
        request: LaunchRequest,
        *more: Any,
    ) -> Work | Cut:
        """In place of the executor's own."""
        if request.by_library:
            work = executor.execute(request, *more)
            self._note_unlogged(Event("library", where, request.program.name), executor.floor)
            return work
        head, thread, start = self._head, self._choose(request), int(self._head["count"][0])
        launch = PastLaunch(len(self.launches) + 1, request, where, start, self._entries[:0], {})
        self.launches.append(launch)
        if thread is None and not self.is_whole:
            return executor.execute(request, *more)
        head["block"], head["thread"] = divmod(-1 if thread is None else thread, layout.MAX_THREADS)
        arguments = [*request.arguments, head.ctypes.data.to_bytes(8, "little")]
        logging = replace(request, program=_recording_form(request.program), arguments=arguments)
        launch.allocations = dict(self._memory.allocations)
        owners = launch.allocations.items() if thread is not None and self.is_whole else ()
        before = {n: self._of(a).copy() for n, a in owners}, {n: a.marks.copy() for n, a in owners}
        outcome: Work | Cut | None = None
        try:
            outcome = executor.execute(logging, *more)
        finally:  # what a thread did before it was stopped is worth seeing too
            launch.entries = self._entries[start : int(head["count"][0])]
            self._use_device_addresses(launch)
            is_whole = isinstance(outcome, Work) and int(head["count"][0]) < _ROOM
            self.has_gaps |= not is_whole
            if thread is not None:
                self.chosen = Chosen(launch, thread, *before, is_whole)
        if self.is_whole:
            if any(op.is_matrix or op.opcode == "sust" for _, op in _instructions(request)):
                self._note_unlogged(Event("kernel", where, request.program.name), executor.floor)
            self._note_stores(launch)
        return outcome

    def note_copy(self, written: Span | None, read: Span | None, target: Span | Bytes) -> None:
        if not self.is_whole:
            return
        where = self._locator.here()
        if written and read:
            writers = self._within(read)
            copy = self._event(Event("copy", where))
            self._within(written)[...] = np.where(writers, writers, copy)
        elif written:
            self._within(written)[...] = self._event(Event("upload", where))
        if read and isinstance(target, np.ndarray):
            # Pinned memory shows it only once the host has waited, and may then be used again.
            content = (read.data if written else target).tobytes()
            address = target.ctypes.data if target.flags.c_contiguous else 0
            shadow = read.marks.flatten(), self._within(read).flatten()
            self._downloads.append(Seen(read.allocation, where, address, content, *shadow))
            while sum(len(seen.content) for seen in self._downloads[1:]) > _KEPT_DOWNLOAD_BYTES:
                self.has_all_downloads = False
                del self._downloads[0]

    def note_fill(self, target: Span) -> None:
        if self.is_whole:
            self._within(target)[...] = self._event(Event("fill", self._locator.here()))

    def note_array_operation(
        self,
        name: str,
        where: Location | None,
        reads: Sequence[tuple[Allocation, NDArray[Any]]],
        writes: Sequence[tuple[Allocation, NDArray[Any]]],
    ) -> None:
        self.has_library_work = True
        for allocation, view in writes if self.is_whole else ():
            writers: int | Writers = self._event(Event("library", where, name))
            if "copy" in name and len(reads) == 1 and _is_same(reads[0][1], view):
                earlier = self._beside(*reads[0])
                writers = np.where(earlier, earlier, writers)
            self._beside(allocation, view)[...] = writers

    def seen_by_host(self) -> Iterator[Seen]:
        """The last copy first, and then the memory that the host shares with the device."""
        yield from reversed(self._downloads)
        for item in reversed(dict.fromkeys([*self._memory.visible, *self._writers])):
            if item.shown is not None:
                shown = item.shown.tobytes()
                yield Seen(item, None, item.host_address, shown, item.marks, self._of(item))

    def entry(self, writer: int) -> tuple[PastLaunch, int]:
        """A positive writer's launch, and its place among that launch's entries."""
        after = bisect.bisect(self.launches, writer - 1, key=lambda launch: launch.start)
        return self.launches[after - 1], writer - 1 - self.launches[after - 1].start

    def _choose(self, request: LaunchRequest) -> int | None:
        choice = self._choice
        if not choice or self.chosen:
            return None
        if not choice.is_of(len(self.launches) + 1, request.program.name):
            return None
        found = choice.number_in(request.grid, request.block)
        return found[0] * layout.MAX_THREADS + found[1] if found else None

    def _use_device_addresses(self, launch: PastLaunch) -> None:
        """A kernel may hold the host's pointer. A wrapped index leaves a harmless tag."""
        addresses = launch.entries["first"]
        is_access = widths(launch, ("ld", "ldu", *STORES)) > 0
        addresses[is_access] &= np.uint64((1 << 63) - 1)
        for item in list(self._memory.visible):
            offsets = addresses - np.uint64(item.host_address)
            inside = is_access & (offsets < item.data.size)
            addresses[inside] = offsets[inside] + np.uint64(item.address)

    def _note_stores(self, launch: PastLaunch) -> None:
        addresses, sizes = launch.entries["first"].astype(np.int64), widths(launch, STORES)
        regions = np.where(sizes > 0, addresses >> layout.OFFSET_BITS, 0)
        for region in np.unique(regions).tolist():
            if allocation := launch.allocations.get(region) or self._memory.allocations.get(region):
                offsets, writers = addresses - allocation.address, self._of(allocation)
                fits = (offsets >= 0) & (offsets + sizes <= writers.size)
                made = np.flatnonzero((regions == region) & fits & (offsets % sizes.clip(1) == 0))
                numbers = (launch.start + made + 1).astype(np.int32)
                for byte in range(int(sizes[made].max(initial=0))):
                    reaches = sizes[made] > byte
                    # Of several stores to one byte, the last has the highest number.
                    np.maximum.at(writers, offsets[made[reaches]] + byte, numbers[reaches])

    def _note_unlogged(self, event: Event, floor: int) -> None:
        writer = self._event(event)
        for allocation in list(self._memory.allocations.values()):
            words = allocation.stamped_since(floor, layout.WRITE_BIT)
            places = (WORD * words[:, None] + np.arange(WORD)).ravel()
            self._of(allocation)[places[places < allocation.data.size]] = writer

    def _event(self, event: Event) -> int:
        self.events.append(event)
        return -len(self.events)

    def _of(self, allocation: Allocation) -> Writers:
        if allocation not in self._writers:
            self._writers[allocation] = np.zeros(allocation.data.size, np.int32)
        return self._writers[allocation]

    def _within(self, span: Span) -> Writers:
        return self._strided(span.allocation, span.offset, *span.box)

    def _beside(self, allocation: Allocation, view: NDArray[Any]) -> Writers:
        offset = view.ctypes.data - allocation.data.ctypes.data if view.size else 0
        return self._strided(allocation, offset, (*view.shape, view.itemsize), (*view.strides, 1))

    def _strided(
        self, allocation: Allocation, offset: int, shape: Sequence[int], strides: Sequence[int]
    ) -> Writers:
        writers = self._of(allocation)
        return as_strided(writers[offset:], shape, [n * writers.itemsize for n in strides])


def widths(launch: PastLaunch, opcodes: Sequence[str]) -> NDArray[np.int64]:
    """By entry, the bytes of its access, or 0 if it is not one of these."""
    by_position = np.zeros(launch.request.program.instructions, np.int64)
    for position, op in _instructions(launch.request):
        if op.is_access and op.opcode in opcodes:
            by_position[position] = TYPE_BITS[op.type] // 8
    return np.take(by_position, launch.entries["position"].astype(np.intp))


def _instructions(request: LaunchRequest) -> Iterator[tuple[int, Any]]:
    return request.program.flattened.instructions


def _recording_form(program: Program) -> Program:
    if program not in _recording:
        kernel, symbol = program.flattened, f"{program.symbol}_recording"
        writer = RecordingWriter(kernel, Emitter(kernel, program.addresses, program.sites))
        _recording[program] = replace(
            program,
            symbol=symbol,
            code=machine_code(writer.write(symbol).ir),
            warp_code=None,
            parameters=[*program.parameters, Variable("log", "param", 8)],
            needs_one_core=True,
        )
    return _recording[program]


def _is_same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    is_alike = first.shape == second.shape and first.dtype == second.dtype
    return is_alike and first.tobytes() == second.tobytes()
