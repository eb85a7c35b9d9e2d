"""The device's copies of host data, and what the clauses of a directive do to them."""

import zlib
from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Sequence

import numpy as np

from grader.model.codes import Code
from grader.model.finding import Finding, Location, mention
from grader.model.text import count
from grader.model.trace import SCALAR_BYTES, Copy
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.driver.timeline import Step
from grader.vgpu.errors import Halt, Unsupported
from grader.vgpu.execution.allocation import Allocation, host_bytes
from grader.vgpu.execution.source_lines import MARK_HOST
from grader.vgpu.frontends.cudart.calls import is_mapped, read, store
from grader.vgpu.frontends.cudart.pointers import Host
from grader.vgpu.frontends.cudart.runtime import Runtime
from grader.vgpu.frontends.directives.clauses import (
    ALWAYS,
    ATTACHES,
    COPIES,
    FORCE,
    FROM,
    LOOKUPS,
    POINTERS,
    TO,
    Clause,
    Kind,
)
from grader.vgpu.frontends.directives.footprints import Footprint
from grader.vgpu.frontends.directives.records import Mapping, Region
from grader.vgpu.frontends.directives.results import Results

_MAX_COMPARED = 1 << 16  # bytes. Of a larger array, a sample
_OFTEN = 10
# A region maps the objects that it uses, such as `this`. A kernel would take them as arguments.
_MAX_ARGUMENT_BYTES = 256
_MAX_OFFSET = 1 << 20  # of a section, in an array whose end we do not know
_SECTION_HINT = "A section is [first:count], in elements. Its second number is no last index."


class Mappings:
    def __init__(self, gpu: VirtualGpu, runtime: Runtime, host: Host) -> None:
        self._gpu, self._runtime, self._host = gpu, runtime, host
        self._all: list[Mapping] = []  # by host address
        self._last_copied: dict[int, int | None] = {}  # checksums, by host address
        self._needless = Counter[Location | None]()  # uploads
        self.results = Results(gpu)
        self.attaches_rows = False
        self.stream: int | None = None  # of the directive in hand, if it is `async`
        self.downloads: list[Step] = []  # likewise
        self.footprint: Footprint | None = None  # of the directive in hand, beside `nowait` work

    def add(self, mapping: Mapping) -> Mapping:
        insort(self._all, mapping, key=lambda each: each.host)
        return mapping

    def remove(self, mapping: Mapping) -> None:
        if mapping in self._all:
            self._all.remove(mapping)
            self.results.removing(mapping)
            if self.footprint:
                self.footprint.freed.add(mapping)
            if mapping.allocation:
                self._gpu.free(mapping.allocation)
                mapping.allocation = None

    def is_alive(self, mapping: Mapping) -> bool:
        return mapping in self._all

    def by_allocation(self) -> dict[Allocation, Mapping]:
        return {each.allocation: each for each in self._all if each.allocation}

    def forget(self) -> None:
        """Between calls: what a failed one still held, and the copies of freed arrays."""
        for mapping in list(self._all):
            mapping.regions = 0
            if not mapping.entries or self._host.room(mapping.host) == 0:
                self.remove(mapping)
        self.results.fetched()

    def overlapping(self, host: int, nbytes: int) -> Mapping | None:
        index = bisect_right(self._all, host + max(nbytes, 1) - 1, key=lambda each: each.host)
        last = self._all[index - 1] if index else None
        return last if last and last.host + last.nbytes > host else None

    def holding(self, host: int, nbytes: int) -> Mapping | None:
        found = self.overlapping(host, nbytes)
        is_whole = found and found.host <= host and host + nbytes <= found.host + found.nbytes
        return found if is_whole else None

    def pointed_at(self, host: int) -> Mapping | None:
        """Also from just behind it, or from the start of an array whose middle is mapped."""
        if found := self.overlapping(host, 1):
            return found
        later = self._all[bisect_right(self._all, host, key=lambda each: each.host) :]
        room = self._host.room(host)
        end = host + (_MAX_OFFSET if room is None else room)
        arrays = (each for each in later if each.nbytes > SCALAR_BYTES or room)
        first = next(arrays, None)
        return self.overlapping(host - 1, 1) or (first if first and first.host < end else None)

    def translated(self, host: int) -> int:
        """A pointer to data that is not on the device stays the host's."""
        return found.on_device(host) if (found := self.pointed_at(host)) else host

    def reached(self, region: Region) -> tuple[int, ...]:
        """On the device, its own data and the declared variables. A pointer may lead to any."""
        own = region.mappings
        follows = any(mapping.attached for mapping in own)
        others = (each for each in self._all if follows or not each.allocation)
        return tuple(each.device for each in (*own, *others))

    def enter(
        self, clauses: Sequence[Clause], *, is_region: bool, computes: bool = False
    ) -> Region:
        region, new = Region(self._gpu.locator.here(), computes), set[Mapping]()
        for index, clause in enumerate(clauses):
            if clause.kind == Kind.STRUCTURE:
                members = clauses[index + 1 : index + 1 + clause.nbytes]
                start = min(member.host for member in members)
                end = max(member.host + member.nbytes for member in members)
                if not self.overlapping(start, end - start):
                    new.add(self._create(start, end - start))
            elif clause.kind in (*COPIES, Kind.PRESENT, *POINTERS):
                self._hold(clause, region, new)
        for mapping in region.mappings:
            mapping.regions += is_region
            mapping.entries += not is_region
        for mapping in new if self.attaches_rows else ():
            self._attach_row(mapping, region)
        region.addresses = [self._address(clauses, n, region) for n in range(len(clauses))]
        return region

    def leave(self, region: Region) -> None:
        with self._gpu.locator.pinned(region.where):
            for pointer in region.attached:
                self.detach(pointer)
            for mapping in dict.fromkeys(mapping for _, mapping in region.held):
                mapping.regions -= 1
            held = [(clause, mapping) for clause, mapping in region.held if self.is_alive(mapping)]
            self._release(held, computes=region.computes)
        for allocation in region.private:
            self._gpu.free(allocation)

    def exit(self, clauses: Sequence[Clause]) -> None:
        """`exit data`. What is not on the device is passed over."""
        held: list[tuple[Clause, Mapping]] = []
        for clause in clauses:
            if clause.kind in (Kind.DETACH, Kind.FORCE_DETACH):
                self.detach(clause.host, wholly=clause.kind == Kind.FORCE_DETACH)
            elif clause.kind not in (Kind.STRUCTURE, *POINTERS, *ATTACHES):
                nbytes = clause.nbytes if clause.has(FROM) else 0
                if mapping := self._present(clause.host, nbytes):
                    held.append((clause, mapping))
        for mapping in dict.fromkeys(mapping for _, mapping in held):
            mapping.entries = max(mapping.entries - 1, 0)
        for clause, mapping in held:
            if clause.kind in (Kind.DELETE, Kind.DELETE_NO_LENGTH, FORCE | FROM):
                mapping.entries = 0
        self._release(held)

    def update(self, clauses: Sequence[Clause]) -> None:
        for clause in (each for each in clauses if each.has(TO | FROM) and each.nbytes):
            if mapping := self._present(clause.host, clause.nbytes):
                self._copy(mapping, clause, is_upload=clause.has(TO))
            elif clause.has(FORCE):
                raise _absent(clause)

    def attach(self, pointer: int, bias: int) -> bool:
        """Makes the device's copy of a pointer lead to the device's copy of its target."""
        if not (mapping := self.holding(pointer, 8)):
            return False
        mapping.attached[pointer] = mapping.attached.get(pointer, 0) + 1
        mapping.checksum, target = None, self.translated(read("Q", pointer)[0] + bias) - bias
        self._set_pointer(mapping.on_device(pointer), target)
        return True

    def detach(self, pointer: int, *, wholly: bool = False) -> None:
        if (mapping := self.holding(pointer, 8)) and pointer in mapping.attached:
            mapping.attached[pointer] -= 1
            if wholly or not mapping.attached[pointer]:
                del mapping.attached[pointer]
                self._set_pointer(mapping.on_device(pointer), *read("Q", pointer))

    def _set_pointer(self, device: int, value: int) -> None:
        span = self._gpu.memory.span(device, 8)
        span.data[:] = np.array([value % 2**64], np.uint64).view(np.uint8)
        span.marks[:] = MARK_HOST

    def has_changed_on_host(self, mapping: Mapping) -> bool:
        return mapping.checksum is not None and self._checksum(mapping) != mapping.checksum

    def _hold(self, clause: Clause, region: Region, new: set[Mapping]) -> None:
        host, nbytes = clause.host, 8 if clause.kind in POINTERS else clause.nbytes
        if not nbytes or not host:
            return
        # GCC names the whole of a fixed array that a region uses with no clause.
        part = self.overlapping(host, nbytes) if self._host.room(host) is None else None
        if part and part not in new and host <= part.host <= host + nbytes - part.nbytes:
            clause = clause._replace(host=part.host, nbytes=part.nbytes)
        elif not (part := self._present(host, nbytes)):
            if clause.kind == Kind.PRESENT:
                raise _absent(clause)
            new.add(part := self._create(host, nbytes))
        region.held.append((clause, part))
        if clause.has(TO) and (part in new or clause.has(ALWAYS)):
            self._copy(part, clause, is_upload=True, computes=region.computes)

    def _attach_row(self, row: Mapping, region: Region) -> None:
        """For a clause with a[i][0:n], where GCC does not say that a[i] is to lead there."""
        for table in (each for each in self._all if each.holds_pointers):
            if is_mapped(table.host, table.nbytes) and self._host.room(table.host) != 0:
                words = host_bytes(table.host, table.nbytes // 8 * 8).view(np.uint64)
                pointers = (table.host + 8 * np.flatnonzero(words == row.host)).tolist()
                region.attached += [pointer for pointer in pointers if self.attach(pointer, 0)]

    def _address(self, clauses: Sequence[Clause], index: int, region: Region) -> int:
        host, nbytes, kind, place = clauses[index]
        if kind == Kind.VALUE:
            return host
        if kind in (Kind.PRIVATE, Kind.DEVICE_POINTER):
            content = self._runtime.pointers.on_host(host, nbytes).tobytes()
            region.private.append(self._gpu.memory.allocate_filled(content, max(nbytes, 1)))
            return region.private[-1].address
        if kind == Kind.STRUCTURE:
            member = clauses[index + 1].host
            return self.translated(member) - (member - host)
        if kind in (*ATTACHES, *POINTERS):
            region.attached += [host] * self.attach(host, nbytes)
        elif kind not in (*COPIES, Kind.PRESENT, *LOOKUPS):
            raise Unsupported(f"a data clause of GCC's kind {kind}")
        found = self.overlapping(host, 1 if kind in (*ATTACHES, *POINTERS) else nbytes)
        if not (found := found or self.pointed_at(host)):
            return host
        region.found.append(found)
        if kind in (Kind.USE_DEVICE, Kind.USE_DEVICE_IF_PRESENT):
            store(place, found.on_device(host))
        return found.on_device(host)

    def _present(self, host: int, nbytes: int) -> Mapping | None:
        found = self.overlapping(host, nbytes)
        if found and not self.holding(host, nbytes):
            there = mention(found.where, self._gpu.locator.here())
            message = (
                f"A clause names {count(nbytes, 'byte')}, which are only partly on the device: "
                f"the directive at {there} put {found.nbytes:,} there."
            )
            hint = f"Give both the same section. {_SECTION_HINT}"
            raise Halt(Finding(code=Code.DATA_CLAUSE, message=message, hint=hint))
        return found

    def _create(self, host: int, nbytes: int) -> Mapping:
        if nbytes < 0:
            message = "A clause names a section of negative length."
            raise Halt(Finding(code=Code.DATA_CLAUSE, message=message, hint=_SECTION_HINT))
        allocation = self._gpu.allocate(nbytes, "device")
        where = self._gpu.locator.here()
        return self.add(Mapping(host, nbytes, allocation.address, where, allocation))

    def _release(self, held: list[tuple[Clause, Mapping]], *, computes: bool = False) -> None:
        for clause, mapping in held:
            if clause.has(FROM) and (clause.has(ALWAYS) or not mapping.regions + mapping.entries):
                self._copy(mapping, clause, is_upload=False, computes=computes)
        for _, mapping in held:
            if not mapping.regions + mapping.entries:
                self.remove(mapping)

    def _copy(
        self, mapping: Mapping, clause: Clause, *, is_upload: bool, computes: bool = False
    ) -> None:
        """Each side keeps its own value of an attached pointer."""
        start, end = clause.host, clause.host + clause.nbytes
        room = self._host.room(start)
        if not is_mapped(start, clause.nbytes) if room is None else room < clause.nbytes:
            has = "fewer" if room is None else f"{room:,}"
            message = f"A clause copies {count(clause.nbytes, 'byte')} of an array that has {has}."
            raise Halt(Finding(code=Code.OUT_OF_BOUNDS, message=message, hint=_SECTION_HINT))
        is_argument = computes and clause.nbytes <= _MAX_ARGUMENT_BYTES
        for stop in (*sorted(at for at in mapping.attached if start <= at < end), end):
            if stop > start:
                step = self._move(mapping, start, stop - start, is_upload=is_upload)
                copy = self._gpu.timeline.operation(step.number)
                assert isinstance(copy, Copy)
                copy.is_argument = is_argument
            start = stop + 8
        mapping.checksum = self._checksum(mapping)
        if self.attaches_rows and clause.nbytes >= 8:
            mapping.holds_pointers |= is_mapped(read("Q", clause.host)[0], 1)
        if not is_upload:
            self._note_download(mapping)
        elif self._gpu.host_use.is_script and clause.nbytes > SCALAR_BYTES and not is_argument:
            self._note_upload(mapping)
        self._last_copied[mapping.host] = mapping.checksum

    def _move(self, mapping: Mapping, host: int, nbytes: int, *, is_upload: bool) -> Step:
        gpu, waits = self._gpu, self.stream is None
        on_host = self._runtime.pointers.on_host(host, nbytes)
        on_device = gpu.memory.span(mapping.on_device(host), nbytes)
        stream = gpu.streams.number(self.stream or 0)
        if self.footprint:
            self.footprint.note_copy(mapping, host, nbytes, is_upload=is_upload)
        if is_upload:
            return gpu.transfers.copy(on_device, on_host, stream, waits=waits)
        step = gpu.transfers.copy(on_host, on_device, stream, waits=waits)
        self.downloads += [] if waits else [step]
        return step

    def _note_upload(self, mapping: Mapping) -> None:
        """In a grading, a check compares a short run with a long one instead."""
        here = self._gpu.locator.here()
        self._needless[here] += self._last_copied.get(mapping.host, -1) == mapping.checksum
        if self._needless[here] == _OFTEN:
            finding = Finding(
                code=Code.COPY_IN_LOOP,
                severity="advice",
                message="Again and again, this directive copies data to the device that the host "
                "has not changed.",
                hint="A data region around the loop keeps the arrays on the device.",
            )
            self._gpu.report(finding.at(here))

    def _note_download(self, mapping: Mapping) -> None:
        self.results.fetched(mapping)
        mapping.has_come_back = True

    def _checksum(self, mapping: Mapping) -> int | None:
        host, nbytes = mapping.host, mapping.nbytes
        room = self._host.room(host)
        is_there = is_mapped(host, nbytes) if room is None else room >= nbytes
        if not is_there or mapping.attached or self._gpu.memory.is_dry:
            return None
        return zlib.crc32(host_bytes(host, nbytes)[:: nbytes // _MAX_COMPARED | 1].tobytes())


def _absent(clause: Clause) -> Halt:
    finding = Finding(
        code=Code.DATA_CLAUSE,
        message=f"This directive needs {count(clause.nbytes, 'byte')} to be on the device already, "
        "and they are not.",
        hint="Does a data region around it, or an earlier `enter data`, name that array?",
    )
    return Halt(finding)
