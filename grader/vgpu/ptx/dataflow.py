"""Which registers outlive a barrier, and which can hold a value from memory."""

from collections import defaultdict

from grader.vgpu.ptx.syntax import Function, Instruction, Label, names_in


def live_before(kernel: Function) -> list[int]:
    """For each position in the body, a bit set over `kernel.registers` of those still needed."""
    bit = {name: 1 << index for index, name in enumerate(kernel.registers)}
    labels = {item.name: n for n, item in enumerate(kernel.body) if isinstance(item, Label)}

    def bits(names: list[str]) -> int:
        return sum(bit.get(name, 0) for name in set(names))

    steps = []
    for position, item in enumerate(kernel.body):
        uses, kills, successors = 0, 0, [position + 1]
        if isinstance(item, Instruction):
            uses = bits(item.read + ([item.guard.text] if item.guard else []))
            kills = 0 if item.guard else bits(item.written)
            if item.opcode in ("bra", "exit", "trap"):
                targets = [labels[name] for name in names_in(item.operands)]
                successors = targets + (successors if item.guard else [])
        steps.append((position, uses, kills, successors))

    live = [0] * (len(kernel.body) + 1)
    changed = True
    while changed:
        changed = False
        for position, uses, kills, successors in reversed(steps):
            after = 0
            for successor in successors:
                after |= live[successor]
            before = uses | (after & ~kills)
            changed |= before != live[position]
            live[position] = before
    return live


def memory_derived(kernel: Function) -> set[str]:
    """Registers that may hold something computed from a load. Only these need a taint."""
    feeds: dict[str, set[str]] = defaultdict(set)
    frontier = []
    for item in kernel.body:
        if isinstance(item, Instruction):
            if item.opcode in ("ld", "ldu", "atom") and "param" not in item.modifiers:
                frontier += item.written
            for name in item.read:
                feeds[name].update(item.written)
    derived: set[str] = set()
    while frontier:
        name = frontier.pop()
        if name in kernel.registers and name not in derived:
            derived.add(name)
            frontier += feeds[name]
    return derived
