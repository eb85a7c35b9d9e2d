"""The virtual GPU's memory, and the shadow that it keeps beside it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.model import poison
from grader.model.finding import Finding
from grader.model.messages import Disturbance
from grader.model.trace import MemoryKind
from grader.vgpu import card
from grader.vgpu.errors import DeviceError, Unsupported
from grader.vgpu.runtime import layout
from grader.vgpu.sites import MARK_HOST, MARK_KERNEL, MARK_UNSET

Bytes = NDArray[np.uint8]
Words = slice | NDArray[np.bool_]

WORD = 4

# Mantissa bits of a float32, and of both halves of a float64. The strong reach most single bytes.
_FLIPPED_BITS = {"strong": 0x00080808, "faint": 0x00000002}
_CHUNK_WORDS = 1 << 16  # keeps temporary arrays small
_LARGE_BYTES = 4 << 20
UNSET_WORD_MARKS = MARK_UNSET * 0x01010101


def words_in(nbytes: int) -> int:
    return -(-nbytes // WORD)


def pattern_bytes(pattern: int, nbytes: int, offset: int = 0) -> Bytes:
    words = np.full(words_in(nbytes) + 1, pattern, np.uint32)
    return words.view(np.uint8)[offset % WORD :][:nbytes]


def whole_words(data: Bytes) -> NDArray[np.uint32]:
    return data[: data.size // WORD * WORD].view(np.uint32)


def set_marks_from_host(marks: Bytes, host: Bytes) -> None:
    """`np.empty` leaves the unset pattern, so that is still unset on the device."""
    marks[:] = MARK_HOST
    whole_words(marks)[whole_words(host) == poison.UNSET] = UNSET_WORD_MARKS


@dataclass(eq=False)
class Allocation:
    region: int
    kind: MemoryKind
    data: Bytes
    marks: Bytes
    stamps: NDArray[np.int64]  # by word
    readers: NDArray[np.int64] | None = None  # second stamps, which few kernels need
    host: Bytes | None = None  # what the host sees, if it can see this memory
    shown: Bytes | None = None  # the host's view when we last looked
    # For each stream: by word, the numbers of the last operations that wrote and that read it.
    uses: dict[int, tuple[NDArray[np.int32], NDArray[np.int32]]] = field(default_factory=dict)

    @property
    def address(self) -> int:
        return layout.device_address(self.region)

    def marks_of(self, view: NDArray[Any]) -> Bytes:
        """The marks of a view into `data`, with a last axis for each element's bytes."""
        return self._beside(view, self.marks)

    def _beside(self, view: NDArray[Any], shadow: Bytes) -> Bytes:
        offset = view.ctypes.data - self.data.ctypes.data if view.size else 0
        shape, strides = (*view.shape, view.itemsize), (*view.strides, 1)
        return np.ndarray(shape, np.uint8, shadow.data, offset, strides)

    def words_of(self, view: NDArray[Any]) -> NDArray[np.bool_]:
        """The words that a view into `data` fills."""
        covered = np.zeros(self.stamps.size * WORD, np.uint8)
        self._beside(view, covered)[...] = 1
        filled: NDArray[np.bool_] = covered.view(np.uint32) == 0x01010101
        return filled

    def touched(self, floor: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The words that kernels have written since this stamp, and those they have only read.

        A stamp knows one access, so at the edge of a run of narrow ones a word may be partly used.
        """
        written, read = np.empty((2, self.stamps.size), bool)
        for start in range(0, self.stamps.size, _CHUNK_WORDS):
            margin, part = min(start, 1), slice(start, start + _CHUNK_WORDS)
            stamps = self.stamps[start - margin : part.stop + 1]
            used = stamps & layout.TIME_MASK >= floor
            is_whole = stamps & layout.BYTES_MASK == layout.BYTES_MASK
            is_whole[1:-1] |= used[:-2] & used[2:]
            is_write = stamps & layout.WRITE_BIT != 0
            for words, kind in ((written, is_write), (read, ~is_write)):
                words[part] = (used & is_whole & kind)[margin:][:_CHUNK_WORDS]
        return written, read


@dataclass
class Span:
    allocation: Allocation
    offset: int
    nbytes: int

    @property
    def data(self) -> Bytes:
        return self.allocation.data[self.offset : self.offset + self.nbytes]

    @property
    def marks(self) -> Bytes:
        return self.allocation.marks[self.offset : self.offset + self.nbytes]

    @property
    def words(self) -> slice:
        """Those that it fills."""
        return slice(words_in(self.offset), (self.offset + self.nbytes) // WORD)


class Memory:
    def __init__(self, capacity: int) -> None:
        self.allocations: dict[int, Allocation] = {}
        self.disturbance: Disturbance = None
        self.escaped: set[int] = set()  # marks of unset loads whose offspring reached the host
        self.used_bytes = 0
        self.table = np.zeros((layout.REGIONS, layout.REGION_FIELDS), np.int64)
        self.visible: dict[Allocation, None] = {}  # to the host
        self._capacity = capacity
        self._next_region = layout.BLOCK_REGIONS

    def allocate(self, nbytes: int, kind: MemoryKind, host: Bytes | None = None) -> Allocation:
        """New memory. With `host`, memory that the program already has."""
        self.require_room(nbytes)
        while self._next_region in self.allocations:
            self._next_region += 1
            if self._next_region == layout.REGIONS:
                self._next_region = layout.BLOCK_REGIONS
        try:
            data, marks = pattern_bytes(poison.UNSET, nbytes), np.full(nbytes, MARK_UNSET, np.uint8)
            stamps = np.zeros(words_in(nbytes), np.int64)
            allocation = Allocation(self._next_region, kind, data, marks, stamps)
            if kind != "device":
                allocation.host = data.copy() if host is None else host
                allocation.shown = data.copy()
                self.visible[allocation] = None
        except MemoryError as error:  # the shadow is our need, not the program's
            raise Unsupported("this much device memory within the memory limit") from error
        self.allocations[allocation.region] = allocation
        self.used_bytes += nbytes
        pointers = [array.ctypes.data for array in (data, marks, stamps)]
        self.table[allocation.region, :5] = (*pointers, 0, nbytes)
        return allocation

    def allocate_filled(self, content: bytes, nbytes: int) -> Allocation:
        """Device memory that starts with this content, and then zeros."""
        allocation = self.allocate(nbytes, "device")
        allocation.data[:], allocation.marks[:] = 0, MARK_HOST
        allocation.data[: len(content)] = np.frombuffer(content, np.uint8)
        return allocation

    def add_readers(self, allocation: Allocation) -> None:
        if allocation.readers is None:
            allocation.readers = np.zeros(allocation.stamps.size, np.int64)
            self.table[allocation.region, 3] = allocation.readers.ctypes.data

    def free(self, allocation: Allocation) -> None:
        if self.allocations.get(allocation.region) is allocation:
            self.table[allocation.region] = 0
            del self.allocations[allocation.region]
            self.visible.pop(allocation, None)
            self.used_bytes -= allocation.data.size

    def forget_stamps(self) -> None:
        for allocation in list(self.allocations.values()):
            self._renew_stamps(allocation)

    def shed_stamps(self, allocation: Allocation) -> None:
        """They mean nothing after their launch, and untouched zeros take no memory."""
        if allocation.data.size > _LARGE_BYTES:
            self._renew_stamps(allocation)

    def _renew_stamps(self, allocation: Allocation) -> None:
        words, allocation.readers = allocation.stamps.size, None
        allocation.stamps = np.zeros(words, np.int64)
        if self.allocations.get(allocation.region) is allocation:
            self.table[allocation.region, 2:4] = allocation.stamps.ctypes.data, 0

    def owner(self, address: int) -> Allocation | None:
        return self.allocations.get(layout.split(address)[0])

    def span(self, address: int, nbytes: int) -> Span:
        allocation, offset = self.owner(address), layout.split(address)[1]
        if allocation is None or not 0 <= offset <= allocation.data.size - nbytes:
            message = f"A copy of {nbytes:,} bytes reaches outside its device array."
            raise DeviceError(Finding(code="out-of-bounds", message=message))
        return Span(allocation, offset, nbytes)

    def host_span(self, host: Bytes) -> Span | None:
        """These host bytes as part of pinned, mapped or managed memory, if they are."""
        for allocation in list(self.visible):
            assert allocation.host is not None
            offset = host.ctypes.data - allocation.host.ctypes.data
            if 0 <= offset <= allocation.host.size - host.size:
                return Span(allocation, offset, host.size)
        return None

    def host_place(self, pointer: int, *, or_end: bool = False) -> Span | None:
        """Likewise for a pointer, as a span of no length."""
        ends = []
        for allocation in list(self.visible):
            assert allocation.host is not None
            offset = pointer - allocation.host.ctypes.data
            if 0 <= offset < allocation.host.size:
                return Span(allocation, offset, 0)
            ends += [Span(allocation, offset, 0)] * (or_end and offset == allocation.host.size)
        return ends[0] if ends else None

    def manage(self, allocation: Allocation, host: Bytes) -> None:
        """From now on the host sees this device memory, there."""
        host[:] = allocation.data
        allocation.kind, allocation.host, allocation.shown = "managed", host, host.copy()
        self.visible[allocation] = None

    def as_host_sees(self, span: Span, into: Bytes | None = None) -> Bytes:
        data, marks = np.empty_like(span.data) if into is None else into, span.marks
        data[:] = span.data
        if self.disturbance:
            bits = pattern_bytes(_FLIPPED_BITS[self.disturbance], span.nbytes, span.offset)
            data ^= bits * (marks == MARK_KERNEL)
        if marks.max(initial=0) > MARK_UNSET:
            spoilt = marks > MARK_UNSET
            np.copyto(data, pattern_bytes(poison.SPOILT, span.nbytes, span.offset), where=spoilt)
            self.escaped.update(np.unique(marks[spoilt]).tolist())
        return data

    def require_room(self, nbytes: int) -> None:
        if nbytes > card.NOMINAL_BYTES:
            message = (
                f"You asked for {nbytes / 2**30:,.0f} GiB of device memory, "
                f"and the limit is {card.NOMINAL_BYTES >> 30} GiB."
            )
            raise DeviceError(Finding(code="out-of-memory", message=message))
        if self.used_bytes + nbytes > self._capacity:
            megabytes = self._capacity >> 20
            raise Unsupported(f"a program that holds over {megabytes:,} MiB on the device")
        if len(self.allocations) == layout.REGIONS - layout.BLOCK_REGIONS:
            raise Unsupported(f"a program that holds {len(self.allocations):,} device arrays")
