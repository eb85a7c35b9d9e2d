"""Keeps the registers of fragments in the warp's own memory, where the runtime finds all lanes'.

A register has a row there: 32 taints, and then 32 values. Registers that are never needed at the
same time share a row, so that the rows of an unrolled loop stay in the host's cache.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from grader.vgpu.execution.ptx.dataflow import live_before
from grader.vgpu.execution.ptx.syntax import TYPE_BITS, Function, Group, names_in

TAINT_BYTES = 32 * 4


class FragmentRows:
    def __init__(self, kernel: Function) -> None:
        self.offsets: dict[str, int] = {}  # by register
        self.nbytes = 0
        held = {
            name
            for _, op in kernel.instructions
            if op.is_matrix
            for name in names_in(tuple(x for x in op.operands if isinstance(x, Group)))
        }
        if held:
            self._place(kernel, held)

    def add(self, nbytes: int) -> int:
        self.nbytes += nbytes
        return self.nbytes - nbytes

    def _place(self, kernel: Function, held: set[str]) -> None:
        names, needed = list(kernel.registers), live_before(kernel)
        bit = {name: 1 << number for number, name in enumerate(names) if name in held}
        for position, op in kernel.instructions:
            needed[position] |= sum(bit.get(name, 0) for name in set(op.written))
        wanted = sum(bit.values())
        starts = _first_seen(bits & wanted for bits in needed)
        ends = list(_first_seen(bits & wanted for bits in reversed(needed)))[::-1]
        free = defaultdict[int, list[int]](list)  # by width
        for starting, ending in zip(starts, ends, strict=True):
            for name in (names[number] for number in starting):
                width = TYPE_BITS[kernel.registers[name]] // 8
                rows = free[width]
                self.offsets[name] = rows.pop() if rows else self.add(TAINT_BYTES + 32 * width)
            for name in (names[number] for number in ending):
                free[TYPE_BITS[kernel.registers[name]] // 8].append(self.offsets[name])


def _first_seen(sets: Iterable[int]) -> Iterator[list[int]]:
    """For each bit set, the members that no earlier one has."""
    seen = 0
    for bits in sets:
        new, members = bits & ~seen, []
        seen |= bits
        while new:
            members.append(new.bit_length() - 1)
            new ^= 1 << members[-1]
        yield members
