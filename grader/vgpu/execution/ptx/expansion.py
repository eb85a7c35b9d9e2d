"""Rewrites a few instructions of a flat kernel as simpler ones."""

from collections.abc import Iterator
from dataclasses import replace

from grader.vgpu.errors import Unsupported
from grader.vgpu.execution.ptx.dataflow import Derivations
from grader.vgpu.execution.ptx.syntax import (
    Function,
    Group,
    Immediate,
    Instruction,
    Label,
    Name,
    Operand,
)

_Items = Iterator[Instruction | Label]
# What cooperative groups do to the counter of the grid's barrier.
_GRID_STEPS = ("atom.add.release.gpu.u32", "ld.acquire.gpu.u32")


def expand(kernel: Function) -> None:
    expander = _Expander(kernel)
    kernel.body = [new for item in kernel.body for new in expander.expanded(item)]


def _is_block_barrier(op: Instruction) -> bool:
    kinds = set(op.modifiers) - {"cta", "aligned"}
    return op.opcode in ("bar", "barrier") and kinds in ({"sync"}, {"arrive"})


class _Expander:
    def __init__(self, kernel: Function) -> None:
        self._kernel = kernel
        ops = [op for _, op in kernel.instructions]
        self._recurses = any(op.opcode == "descend" for op in ops)
        self._counted = {op.operands[0] for op in ops if _is_block_barrier(op) and op.operands[1:]}
        sources = [op for op in ops if "%envreg2" in op.read]
        self._into_workspace = Derivations(kernel).of(sources) if sources else set()

    def expanded(self, op: Instruction | Label) -> _Items:
        if isinstance(op, Label):
            yield op
        elif op.is_matrix:
            yield from self._without_numbers(op)
        elif _is_block_barrier(op) and self._is_for_part(op):
            yield from self._for_part(op)
        elif self._into_workspace.intersection(op.read[:1]) and str(op) in _GRID_STEPS:
            yield self._at_grid_barrier(op)
        else:
            yield op

    def _without_numbers(self, op: Instruction) -> _Items:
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

    def _is_for_part(self, op: Instruction) -> bool:
        """Or its number is, at another place. Number 0 alone is `__syncthreads`."""
        number, *count = op.operands
        is_shared = number in self._counted and number != Immediate(0)
        return bool(count) or is_shared or isinstance(number, Name)

    def _for_part(self, op: Instruction) -> _Items:
        """A warp gathers and arrives as one. Then each thread polls."""
        number, count, *_ = (*op.operands, Immediate(0))
        passes, plain = self._register("pred"), Instruction("", origin=op.origin)
        again, past = Name(f"again{passes.text}"), Name(f"past{passes.text}")
        if op.guard:
            opposite = Name(op.guard.text, not op.guard.negated)
            yield replace(plain, opcode="bra", operands=(past,), guard=opposite)
        yield replace(plain, opcode="bar", modifiers=("warp", "sync"), operands=(Immediate(-1),))
        yield replace(plain, opcode="arrive_at_part", operands=(number, count))
        if "sync" in op.modifiers:
            yield Label(again.text)
            yield replace(plain, opcode="passes_part", operands=(passes, number))
            yield replace(plain, opcode="bra", operands=(again,), guard=Name(passes.text, True))
        yield Label(past.text)

    def _at_grid_barrier(self, op: Instruction) -> Instruction:
        """`grid.sync()` has one thread count its block in and poll, between two block barriers.

        Here the counter's top bit flips at once, and the second barrier holds the whole grid. So
        it orders just what came before it.
        """
        if op.opcode == "ld":
            return replace(op, opcode="grid_wait", modifiers=(), operands=op.operands[:1])
        return replace(
            op, opcode="mov", modifiers=("u32",), operands=(op.operands[0], Immediate(0))
        )

    def _register(self, type_: str) -> Name:
        name = f"%own@{len(self._kernel.registers)}"
        self._kernel.registers[name] = type_
        return Name(name)
