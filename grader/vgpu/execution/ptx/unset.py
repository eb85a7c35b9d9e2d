"""Finds the registers that stand for a variable which has not been given a value.

An optimiser gives such a variable whatever value suits it. So before it runs, each front end
sets the variable to poison.VARIABLE with a `mov` in inline assembly, which it cannot see through.
"""

from collections import defaultdict

from grader.model import poison
from grader.vgpu.execution.ptx.syntax import TYPE_BITS, Function, Immediate, Instruction

PATTERNS = {32: poison.VARIABLE, 64: poison.VARIABLE << 32 | poison.VARIABLE}
MAX_CELLS = 256  # a longer array stays in local memory, where every byte has a mark
MOVES = ("mov", "selp")  # these pass a variable on, and do not use it


def is_marker(op: Instruction) -> bool:
    if op.opcode != "mov" or not isinstance(source := op.operands[-1], Immediate):
        return False
    bits = TYPE_BITS.get(op.modifiers[-1], 0)
    return bits in PATTERNS and source.value % (1 << bits) == PATTERNS[bits]


def llvm_marker(bits: int) -> tuple[str, str]:
    """The text and the constraints of LLVM's inline assembly, for a result of this width."""
    return f"mov.b{bits} $0, {PATTERNS[bits]:#x};", "=r" if bits == 32 else "=l"


def maybe_unset(kernel: Function) -> set[str]:
    moves = defaultdict[str, list[str]](list)
    frontier = []
    for _, op in kernel.instructions:
        if op.opcode in MOVES:
            frontier += op.written if is_marker(op) else []
            for name in op.read:
                moves[name] += op.written
    found = set()
    while frontier:
        found.add(name := frontier.pop())
        frontier += moves.pop(name, [])
    return found
