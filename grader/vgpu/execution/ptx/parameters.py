"""Turns the traffic through the parameters of inlined calls into moves between registers.

A parameter whose address is taken, or whose bytes are cut up in two ways, becomes local memory.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from grader.vgpu.errors import Unsupported
from grader.vgpu.execution.ptx.syntax import (
    SYSTEM_OPCODES,
    TYPE_BITS,
    Address,
    Function,
    Group,
    Instruction,
    Label,
    Name,
    Operand,
    names_in,
)

# Our own instructions name whole parameters.
_WHOLESALE = {"pass", "ascend", "surface", *SYSTEM_OPCODES}


def pass_in_registers(kernel: Function) -> None:
    _Rewriter(kernel).run()


def _parts(op: Instruction) -> Iterator[tuple[str, int, int, Operand]]:
    """The parameter, offset, width and value of each element that `op` moves, if it is such."""
    if op.opcode in ("ld", "st") and "param" in op.modifiers:
        value, address = op.operands if op.opcode == "ld" else op.operands[::-1]
        if isinstance(address, Address) and isinstance(address.base, Name):
            width = TYPE_BITS[op.type] // 8
            for index, item in enumerate(value.items if isinstance(value, Group) else [value]):
                yield address.base.text, address.offset + index * width, width, item


class _Rewriter:
    def __init__(self, kernel: Function) -> None:
        self._kernel = kernel
        self._names = {name for name, item in kernel.variables.items() if item.space == "param"}
        self._own = {parameter.name for parameter in kernel.parameters}
        self._offsets: dict[str, set[int]] = defaultdict(set)
        self._in_memory: set[str] = set()

    def run(self) -> None:
        self._survey()
        variables = self._kernel.variables
        variables |= {name: replace(variables[name], space="local") for name in self._in_memory}
        self._kernel.body = [new for item in self._kernel.body for new in self._rewritten(item)]

    def _survey(self) -> None:
        spans: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for _, op in self._kernel.instructions:
            parts = list(_parts(op))
            for name, offset, width, _ in parts:
                spans[name].add((offset, offset + width))
                self._offsets[name].add(offset)
            if not parts and op.opcode not in _WHOLESALE:
                self._in_memory |= self._names.intersection(op.read)
        for name in self._names:
            ordered = sorted(spans[name])
            pairs = pairwise(ordered)
            # A scalar may be stored wide and loaded narrow.
            if len(self._offsets[name]) > 1 and any(a[1] > b[0] for a, b in pairs):
                self._in_memory.add(name)
        passes = [op for _, op in self._kernel.instructions if op.opcode == "pass"]
        for names in (names_in(op.operands) for op in passes):
            if self._in_memory.intersection(names):
                raise Unsupported("a recursive function that takes a structure by value")

    def _rewritten(self, op: Instruction | Label) -> Iterator[Instruction | Label]:
        if isinstance(op, Label):
            yield op
        elif op.opcode == "pass":
            target, source = names_in(op.operands)
            for offset in sorted(self._offsets[target] | self._offsets[source]):
                slots = self._slot(target, offset), self._slot(source, offset)
                yield replace(op, opcode="mov", modifiers=("b64",), operands=slots)
        elif op.opcode in _WHOLESALE:
            yield replace(op, operands=tuple(map(self._whole, op.operands)))
        elif not (parts := list(_parts(op))) or parts[0][0] in self._own:
            yield op
        elif parts[0][0] in self._names - self._in_memory:
            for name, offset, _, item in parts:
                slot = self._slot(name, offset)
                operands = (item, slot) if op.opcode == "ld" else (slot, item)
                yield replace(op, opcode="mov", modifiers=(op.type,), operands=operands)
        else:
            modifiers = tuple("local" if name == "param" else name for name in op.modifiers)
            yield replace(op, modifiers=modifiers)

    def _whole(self, operand: Operand) -> Operand:
        if isinstance(operand, Group):
            names = names_in(operand.items)
            return Group(tuple(self._slot(n, at) for n in names for at in sorted(self._offsets[n])))
        if isinstance(operand, Name) and operand.text in self._names:
            return self._slot(operand.text, 0)
        return operand

    def _slot(self, parameter: str, offset: int) -> Name:
        name = f"{parameter}+{offset}"
        self._kernel.registers[name] = "b64"
        return Name(name)
