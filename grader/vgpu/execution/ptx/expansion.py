"""Rewrites a few instructions of a flat kernel as simpler ones."""

from collections.abc import Iterator
from dataclasses import replace

from grader.vgpu.errors import Unsupported
from grader.vgpu.execution.ptx.syntax import (
    Function,
    Group,
    Immediate,
    Instruction,
    Label,
    Name,
    Operand,
)


def expand(kernel: Function) -> None:
    expander = _Expander(kernel)
    kernel.body = [new for item in kernel.body for new in expander.expanded(item)]


class _Expander:
    def __init__(self, kernel: Function) -> None:
        self._kernel = kernel
        self._recurses = any(op.opcode == "descend" for _, op in kernel.instructions)

    def expanded(self, item: Instruction | Label) -> Iterator[Instruction | Label]:
        if isinstance(item, Instruction) and item.is_matrix:
            yield from self._without_numbers(item)
        else:
            yield item

    def _without_numbers(self, op: Instruction) -> Iterator[Instruction]:
        """Every cell of a fragment must be in a register."""
        if self._recurses:
            raise Unsupported("tensor cores in a kernel with recursion")
        moves, type_ = [], "b64" if "f64" in op.modifiers else "b32"

        def held(cell: Operand) -> Operand:
            if not isinstance(cell, Immediate):
                return cell
            register = self._register(type_)
            moves.append(Instruction("mov", (type_,), (register, cell), origin=op.origin))
            return register

        operands = tuple(
            Group(tuple(map(held, x.items))) if isinstance(x, Group) else x for x in op.operands
        )
        yield from (*moves, replace(op, operands=operands))

    def _register(self, type_: str) -> Name:
        name = f"%own@{len(self._kernel.registers)}"
        self._kernel.registers[name] = type_
        return Name(name)
