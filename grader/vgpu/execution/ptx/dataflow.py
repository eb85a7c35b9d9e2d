"""Which registers outlive a pause, and which hold what was computed from others."""

from collections import defaultdict
from collections.abc import Iterable

from grader.vgpu.execution.ptx.flow import successors
from grader.vgpu.execution.ptx.syntax import Function, Instruction, Operand, names_in


def live_before(kernel: Function) -> list[int]:
    """For each position in the body, a bit set over `kernel.registers` of those still needed."""
    bit = {name: 1 << index for index, name in enumerate(kernel.registers)}

    def bits(names: list[str]) -> int:
        return sum(bit.get(name, 0) for name in set(names))

    steps = []
    for position, (item, following) in enumerate(zip(kernel.body, successors(kernel), strict=True)):
        uses = kills = 0
        if isinstance(item, Instruction):
            uses = bits(item.read + ([item.guard.text] if item.guard else []))
            kills = 0 if item.guard else bits(item.written)
            if item.opcode == "ascend":  # the caller's registers come back from the stack
                following = following[:1]
        steps.append((position, uses, kills, following))

    live = [0] * (len(kernel.body) + 1)
    changed = True
    while changed:
        changed = False
        for position, uses, kills, following in reversed(steps):
            after = 0
            for successor in following:
                after |= live[successor]
            before = uses | (after & ~kills)
            changed |= before != live[position]
            live[position] = before
    return live


class Derivations:
    def __init__(self, kernel: Function) -> None:
        self._kernel = kernel
        self._feeds: dict[str, set[str]] = defaultdict(set)
        self._computed: set[str] = set()
        for _, item in kernel.instructions:
            self._computed.update(item.written if item.read else ())
            for name in item.read:
                self._feeds[name].update(item.written)

    def of(self, sources: Iterable[Instruction]) -> set[str]:
        """The registers that may hold something computed from these instructions' results."""
        frontier = [name for item in sources for name in item.written]
        derived: set[str] = set()
        while frontier:
            name = frontier.pop()
            if name in self._kernel.registers and name not in derived:
                derived.add(name)
                frontier += self._feeds[name]
        return derived

    def is_constant(self, operand: Operand) -> bool:
        """Whether it is a number, or a register that only ever gets numbers."""
        return self._computed.isdisjoint(names_in((operand,)))

    def of_memory(self) -> set[str]:
        return self.of(item for _, item in self._kernel.instructions if item.is_access)
