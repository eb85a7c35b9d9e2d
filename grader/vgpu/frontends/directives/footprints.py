"""The device's cells that one directive uses, to compare with those of a deferred one.

Mapped cells go by their address on the host. Two regions that each map an array get a copy each
here, one after the other, but side by side they would share one.
"""

from collections.abc import Mapping as Lookup
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from grader.vgpu.driver.timeline import Step
from grader.vgpu.execution.allocation import WORD, Allocation
from grader.vgpu.execution.program import Program
from grader.vgpu.execution.runtime.layout import BYTES_MASK
from grader.vgpu.frontends.directives.clauses import FROM
from grader.vgpu.frontends.directives.records import Mapping, Region

_MAX_NUMBER_BYTES = 8


class Cells:
    """Runs of bytes."""

    def __init__(self) -> None:
        self._starts = self._ends = np.empty(0, np.int64)  # each in order

    def add(self, start: int, nbytes: int) -> None:
        self._add_edges(np.array([start, start + nbytes]))

    def add_words(self, start: int, words: NDArray[np.bool_]) -> None:
        self._add_edges(start + WORD * np.flatnonzero(np.diff(words, prepend=False, append=False)))

    def meets(self, other: "Cells") -> bool:
        """A run meets one of the other's if more have begun by its end than ended by its start."""
        if not (self._starts.size and other._starts.size):
            return False
        begun = other._starts.searchsorted(self._ends, "left")
        return bool((begun > other._ends.searchsorted(self._starts, "right")).any())

    def _add_edges(self, edges: NDArray[np.int64]) -> None:
        self._starts = np.sort(np.append(self._starts, edges[::2]))
        self._ends = np.sort(np.append(self._ends, edges[1::2]))


@dataclass
class Footprint:
    read: Cells = field(default_factory=Cells)
    written: Cells = field(default_factory=Cells)
    shared: Cells = field(default_factory=Cells)  # written in a way that others may join
    seen: Cells = field(default_factory=Cells)  # read, perhaps only as part of such a write
    used: set[Mapping] = field(default_factory=set)  # by its kernel
    changed: set[Mapping] = field(default_factory=set)  # likewise
    filled: set[Mapping] = field(default_factory=set)  # as it made them
    fetched: set[Mapping] = field(default_factory=set)
    freed: set[Mapping] = field(default_factory=set)

    def note_copy(self, mapping: Mapping, host: int, nbytes: int, *, is_upload: bool) -> None:
        """A mapping's first and last copy go with its count of holders, so they race with none."""
        if mapping.regions + mapping.entries:
            start = host if mapping.allocation else mapping.on_device(host)
            (self.written if is_upload else self.read).add(start, nbytes)
        elif is_upload:
            self.filled.add(mapping)
        if not is_upload:
            self.fetched.add(mapping)

    def note_kernel(
        self, step: Step, program: Program, region: Region, used: Lookup[Allocation, Mapping | None]
    ) -> None:
        """From the driver's notes, which take a store of the value that is there for a read."""
        has_atomics = any(op.opcode in ("atom", "red") for _, op in program.flattened.instructions)
        # GCC maps a reduction's variable, and the counter of a `simd` loop if it is an outer one.
        numbers = {m for c, m in region.held if c.has(FROM) and m.nbytes <= _MAX_NUMBER_BYTES}
        for allocation, mapping in used.items():
            if step.stream not in allocation.uses or allocation in region.private:
                continue
            writes, reads = allocation.uses[step.stream]
            written, read = writes == step.number, reads == step.number
            plain = allocation.plain_writes.get(step.stream, writes) == step.number
            plain &= mapping not in numbers
            if mapping and written.any():
                self.changed.add(mapping)
            if mapping and (written | read).any():
                self.used.add(mapping)
            start = mapping.host if mapping else allocation.address
            # The notes do not say which bytes of a word were used, such as one colour of a pixel.
            whole = allocation.stamps & BYTES_MASK == BYTES_MASK
            self.written.add_words(start, plain & whole)
            self.shared.add_words(start, written & ~plain & whole)
            may_share = has_atomics or mapping in numbers
            (self.seen if may_share else self.read).add_words(start, read & whole)

    def conflicts_with(self, earlier: "Footprint") -> bool:
        return bool(self.used & earlier.filled) or self._spoils(earlier) or earlier._spoils(self)

    def _spoils(self, other: "Footprint") -> bool:
        everything = other.read, other.written, other.shared, other.seen
        return any(map(self.written.meets, everything)) or self.shared.meets(other.read)
