"""The virtual GPU's memory, and the shadow that it keeps beside each cell."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.model import poison
from grader.model.finding import Finding
from grader.model.messages import Disturbance
from grader.model.trace import MemoryKind
from grader.vgpu.errors import DeviceError, Unsupported
from grader.vgpu.runtime import layout
from grader.vgpu.runtime.jit import jit
from grader.vgpu.sites import FIRST_SITE, MARK_HOST, MARK_KERNEL, MARK_UNSET

Bytes = NDArray[np.uint8]

NOMINAL_BYTES = 16 << 30  # what the card claims to have
CAPACITY_BYTES = 512 << 20  # what it can hold, with the shadow, inside the worker's limit
WRITE, READ = 0, 1

_WORD = 4
# Mantissa bits of a float32, and of both halves of a float64.
_FLIPPED_BITS = {"strong": 0x00080000, "faint": 0x00000002}


def pattern_bytes(pattern: int, nbytes: int) -> Bytes:
    return np.full(-(-nbytes // _WORD), pattern, np.uint32).view(np.uint8)[:nbytes]


@dataclass(eq=False)
class Allocation:
    region: int
    kind: MemoryKind
    data: Bytes
    marks: NDArray[np.uint16]
    stamps: NDArray[np.int64]  # by cell, then WRITE or READ
    host: Bytes | None = None  # what the host sees, if it can see this memory
    shown: Bytes | None = None  # the host's view when we last looked
    # For each stream: by cell, then WRITE or READ, the number of the last such operation.
    uses: dict[int, NDArray[np.int32]] = field(default_factory=dict)

    @property
    def address(self) -> int:
        return layout.device_address(self.region)


@dataclass
class Span:
    allocation: Allocation
    offset: int
    nbytes: int

    @property
    def data(self) -> Bytes:
        return self.allocation.data[self.offset : self.offset + self.nbytes]

    @property
    def cells(self) -> slice:
        width = self.allocation.data.size // self.allocation.marks.size
        return slice(self.offset // width, (self.offset + self.nbytes) // width)

    @property
    def marks(self) -> NDArray[np.uint16]:
        return self.allocation.marks[self.cells]


class Memory:
    def __init__(self) -> None:
        self.allocations: dict[int, Allocation] = {}
        self.cell_bytes = _WORD
        self.disturbance: Disturbance = None
        self.escaped: set[int] = set()  # sites of unset loads whose offspring reached the host
        self.used_bytes = 0
        self._table = np.zeros((layout.REGIONS, 5), np.int64)
        self._next_region = layout.BLOCK_REGIONS
        self.activate()

    def activate(self) -> None:
        jit().set(regions=self._table.ctypes.data, cell_shift=self.cell_bytes.bit_length() - 1)

    def allocate(self, nbytes: int, kind: MemoryKind, host: Bytes | None = None) -> Allocation:
        """New memory. With `host`, memory that the program already has."""
        self._require_room(nbytes)
        self.require_granularity(nbytes)
        while self._next_region in self.allocations:
            self._next_region += 1
            if self._next_region == layout.REGIONS:
                self._next_region = layout.BLOCK_REGIONS
        cells = nbytes // self.cell_bytes
        allocation = Allocation(
            self._next_region,
            kind,
            pattern_bytes(poison.UNSET, nbytes),
            np.full(cells, MARK_UNSET, np.uint16),
            np.zeros((cells, 2), np.int64),
        )
        if kind != "device":
            allocation.host = allocation.data.copy() if host is None else host
            allocation.shown = allocation.data.copy()
        self.allocations[allocation.region] = allocation
        self.used_bytes += nbytes
        self._publish(allocation)
        return allocation

    def free(self, allocation: Allocation) -> None:
        del self.allocations[allocation.region]
        self.used_bytes -= allocation.data.size
        self._table[allocation.region] = 0

    def owner(self, address: int) -> Allocation | None:
        return self.allocations.get(layout.split(address)[0])

    def span(self, address: int, nbytes: int) -> Span:
        allocation, offset = self.owner(address), layout.split(address)[1]
        if allocation is None or not 0 <= offset <= allocation.data.size - nbytes:
            message = f"A copy of {nbytes:,} bytes reaches outside its device array."
            raise DeviceError(Finding(code="out-of-bounds", message=message))
        self.require_granularity(offset, nbytes)
        return Span(allocation, offset, nbytes)

    def host_span(self, host: Bytes) -> Span | None:
        """These host bytes as part of pinned, mapped or managed memory, if they are."""
        for allocation in list(self.allocations.values()):
            if allocation.host is not None:
                offset = host.ctypes.data - allocation.host.ctypes.data
                if 0 <= offset <= allocation.host.size - host.size:
                    return self.span(allocation.address + offset, host.size)
        return None

    def set_region(self, region: int, data: int, marks: int, stamps: int, *sizes: int) -> None:
        """Fill in a %Region of access.ll."""
        self._table[region] = (data, marks, stamps, *sizes)

    def clear_block_regions(self) -> None:
        self._table[: layout.BLOCK_REGIONS] = 0

    def raw_bytes(self, address: int, thread: int) -> tuple[int, int]:
        """Where a kernel's address lies on the host, and how many bytes follow it there."""
        region, offset = layout.split(address)
        data, _, _, size, stride = map(int, self._table[region])
        return (data + offset + thread * stride, size - offset) if 0 <= offset < size else (0, 0)

    def require_granularity(self, *sizes: int) -> None:
        """Shadow each byte from now on, if any of these is not a whole number of cells."""
        if all(size % self.cell_bytes == 0 for size in sizes):
            return
        self.cell_bytes = 1
        for allocation in list(self.allocations.values()):
            allocation.marks = allocation.marks.repeat(_WORD)
            allocation.stamps = allocation.stamps.repeat(_WORD, axis=0)
            allocation.uses = {key: uses.repeat(_WORD, 0) for key, uses in allocation.uses.items()}
            self._publish(allocation)
        self.activate()

    def as_cells(self, data: Bytes) -> NDArray[Any]:
        return data.view(np.uint32) if self.cell_bytes == _WORD else data

    def differing_cells(self, first: Bytes, second: Bytes) -> NDArray[np.bool_]:
        """Judged a word at a time: one byte of a new value often equals the old one's."""
        differs: NDArray[np.bool_] = self.as_cells(first) != self.as_cells(second)
        if self.cell_bytes == _WORD:
            return differs
        words = np.logical_or.reduceat(differs, np.arange(0, differs.size, _WORD))
        return words.repeat(_WORD)[: differs.size]

    def marks_for(self, host: Bytes) -> NDArray[np.uint16]:
        """The marks of data from the host, where `np.empty` leaves the unset pattern."""
        is_set = self.differing_cells(host, pattern_bytes(poison.UNSET, host.size))
        if host.size % _WORD:
            is_set[-(host.size % _WORD) :] = True
        return np.where(is_set, MARK_HOST, MARK_UNSET).astype(np.uint16)

    def as_host_sees(self, span: Span) -> Bytes:
        data, marks = span.data.copy(), span.marks
        cells = self.as_cells(data)
        if self.disturbance:
            bits = pattern_bytes(_FLIPPED_BITS[self.disturbance], span.nbytes)
            flipped = cells ^ self.as_cells(bits)
            np.copyto(cells, flipped, where=marks == MARK_KERNEL)
        spoilt = marks >= FIRST_SITE
        if spoilt.any():
            np.copyto(cells, self.as_cells(pattern_bytes(poison.SPOILT, span.nbytes)), where=spoilt)
            self.escaped.update(np.unique(marks[spoilt]).tolist())
        return data

    def _publish(self, allocation: Allocation) -> None:
        arrays = (allocation.data, allocation.marks, allocation.stamps)
        pointers = [array.ctypes.data for array in arrays]
        self.set_region(allocation.region, *pointers, allocation.data.size, 0)

    def _require_room(self, nbytes: int) -> None:
        if nbytes > NOMINAL_BYTES:
            message = (
                f"You asked for {nbytes / 2**30:,.0f} GiB of device memory, "
                f"and the limit is {NOMINAL_BYTES >> 30} GiB."
            )
            raise DeviceError(Finding(code="out-of-memory", message=message))
        if self.used_bytes + nbytes > CAPACITY_BYTES:
            raise Unsupported(f"a program that holds over {CAPACITY_BYTES >> 20} MiB on the device")
        if len(self.allocations) == layout.REGIONS - layout.BLOCK_REGIONS:
            raise Unsupported(f"a program that holds {len(self.allocations):,} device arrays")
