"""The virtual GPU as a library's front end sees it: the few operations of a driver."""

import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.model.finding import Finding
from grader.model.messages import Disturbance
from grader.model.trace import Allocate, Compile, Copy, Direction, Launch, MemoryKind, Record, Trace
from grader.vgpu import executor, program
from grader.vgpu.launch import LaunchRequest
from grader.vgpu.memory import READ, WRITE, Allocation, Bytes, Memory, Span
from grader.vgpu.observer import Observer
from grader.vgpu.ordering import NO_CELLS, Ordering
from grader.vgpu.runtime import layout
from grader.vgpu.sites import MARK_HOST, Locator, Sites
from grader.vgpu.timeline import Point, Step, Timeline

NAME = "grade virtual GPU"
MAX_FINDINGS = 20

# Faults that leave cells unset, so that an unset read beside them is only a symptom.
_CAUSES_OF_UNSET_READS = ("race", "divergent-barrier", "missing-sync")


class VirtualGpu:
    def __init__(
        self, locator: Locator, own_time: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        """`own_time` is entered around work that a real GPU would not make the host wait for."""
        self.memory = Memory()
        self.timeline = Timeline()
        self.locator = locator
        self._own_time = own_time
        self._sites = Sites(locator)
        self._ordering = Ordering(self.memory, self.timeline, self._report)
        self._findings: dict[tuple[object, ...], Finding] = {}
        self._unset_loads: dict[int, Finding] = {}
        self._allowance = executor.CALL_STEPS

    @property
    def trace(self) -> Trace:
        return self.timeline.trace

    def begin(self, *, disturb: Disturbance = None) -> None:
        """Start a new trace. With `disturb`, the host sees what kernels write changed."""
        self.timeline.restart_trace()
        self._ordering.wait(self.timeline.host, None)
        self.timeline.restart_trace()
        self._ordering.restart()
        self._findings.clear()
        self._unset_loads.clear()
        self._allowance = executor.CALL_STEPS
        self.memory.escaped.clear()
        self.memory.disturbance = disturb

    def judge_answer(self, arrays: list[NDArray[Any]]) -> None:
        """Some faults count only if they reach the answer. Waits for the device."""
        self._ordering.check_answer(arrays)
        self.synchronise()
        if not all(array.dtype.kind == "f" and np.isfinite(array).all() for array in arrays):
            for site in sorted(self.memory.escaped & self._unset_loads.keys())[:1]:
                self._report(self._unset_loads[site])

    @property
    def findings(self) -> list[Finding]:
        found = list(self._findings.values())
        if any(finding.code in _CAUSES_OF_UNSET_READS for finding in found):
            return [finding for finding in found if finding.code != "uninitialised-read"]
        return found

    def allocate(self, nbytes: int, kind: MemoryKind, host: Bytes | None = None) -> Allocation:
        allocation = self.memory.allocate(nbytes, kind, host)
        self.timeline.on_host(Allocate(nbytes=nbytes, memory=kind, where=self.locator.here()))
        return allocation

    def compile(self, ptx: str, entry: str, name: str) -> program.Program:
        self.timeline.on_host(Compile(name=name, where=self.locator.here()))
        with self._own_time():
            return program.build(ptx, entry, name, self.memory, self._sites)

    def upload(self, address: int, host: Bytes, stream: int, *, waits: bool) -> None:
        target = self.memory.span(address, host.size)
        if pinned := self.memory.host_span(host):
            step = self._copy_span("h2d", target, pinned, stream)
        else:
            self._ordering.take_host_writes(target.allocation)
            target.data[:], target.marks[:] = host, self.memory.marks_for(host)
            step = self._copied("h2d", stream, target, target=target)
        if waits:
            self.wait(step.end)

    def download(self, host: Bytes, address: int, stream: int, *, waits: bool) -> None:
        source = self.memory.span(address, host.size)
        if pinned := self.memory.host_span(host):
            step = self._copy_span("d2h", pinned, source, stream)
        else:
            self._ordering.take_host_writes(source.allocation)
            step = self._copied("d2h", stream, source, source=source)
            host[:] = self.memory.as_host_sees(source)
        if waits or not pinned:  # drivers finish a copy into pageable memory before they return
            self.wait(step.end)

    def copy(self, target: int, source: int, nbytes: int, stream: int) -> None:
        spans = self.memory.span(target, nbytes), self.memory.span(source, nbytes)
        self._copy_span("d2d", *spans, stream)

    def fill(self, address: int, byte: int, nbytes: int, stream: int) -> None:
        target = self.memory.span(address, nbytes)
        self._ordering.take_host_writes(target.allocation)
        target.data[:], target.marks[:] = byte, MARK_HOST
        self._copied("fill", stream, target, target=target)

    def launch(self, request: LaunchRequest) -> None:
        request.validate()
        where = self.locator.here()
        words = [int.from_bytes(argument[:8], "little") for argument in request.arguments]
        owners = [self.memory.owner(word) for word in words]
        # A kernel can also reach memory through a pointer that it captured.
        mapped = [
            a for a in list(self.memory.allocations.values()) if a.kind in ("mapped", "managed")
        ]
        watched = [
            allocation
            for allocation in dict.fromkeys(owners + mapped)
            if allocation and self._ordering.watches(allocation, request.stream)
        ]
        observer = Observer(
            request, self.memory, self._sites, where, self._report, self._unset_loads
        )
        with self._own_time():
            for allocation in watched:
                self._ordering.take_host_writes(allocation)
            floor = executor.next_stamp()
            work = executor.execute(request, self.memory, observer, self._allowance)
            self._allowance -= work.steps
            # A repeat may use new arrays, but the same parts of them.
            parts = [
                layout.split(word)[1] if owner else word
                for word, owner in zip(words, owners, strict=True)
            ]
            shape = (request.program.name, request.grid, request.block, parts)
            launch = Launch(
                name=request.program.name,
                grid=request.grid,
                block=request.block,
                stream=request.stream,
                work=work,
                fingerprint=zlib.crc32(repr(shape).encode()),
                where=where,
            )
            step = self.timeline.enqueue(launch)
            for allocation in watched:
                touched = allocation.stamps >= floor
                if touched.any():
                    self._ordering.note(allocation, step, touched[:, WRITE], touched[:, READ])

    def record(self, stream: int) -> Step:
        return self.timeline.enqueue(Record(stream=stream, where=self.locator.here()))

    def elapsed_ms(self, first: Step, second: Step) -> float:
        where = self.locator.here()
        if not all(self.timeline.host.knows(step.stream, step.number) for step in (first, second)):
            finding = Finding(
                code="missing-sync",
                message="The host asked for the time between two events before both had happened.",
                hint="Recording an event only puts it in a queue. What must the host wait for?",
            )
            self._report(finding.at(where))
        return self.timeline.elapsed_ms(first, second, where)

    def wait(self, point: Point) -> None:
        self._ordering.wait(point, self.locator.here())

    def synchronise(self) -> None:
        self.wait(self.timeline.end_of_everything())

    def _copy_span(self, direction: Direction, target: Span, source: Span, stream: int) -> Step:
        for span in (source, target):
            self._ordering.take_host_writes(span.allocation)
        target.data[:], target.marks[:] = source.data, source.marks
        return self._copied(direction, stream, target, target=target, source=source)

    def _copied(
        self,
        direction: Direction,
        stream: int,
        moved: Span,
        target: Span | None = None,
        source: Span | None = None,
    ) -> Step:
        copy = Copy(
            direction=direction,
            nbytes=moved.nbytes,
            stream=stream,
            fingerprint=zlib.crc32(moved.data.data, zlib.crc32(direction.encode())),
            where=self.locator.here(),
        )
        step = self.timeline.enqueue(copy)
        if source:
            self._ordering.note(source.allocation, step, NO_CELLS, source.cells)
        if target:
            self._ordering.note(target.allocation, step, target.cells, NO_CELLS)
        return step

    def _report(self, finding: Finding) -> None:
        if len(self._findings) < MAX_FINDINGS:
            self._findings.setdefault((finding.code, finding.file, finding.line), finding)
