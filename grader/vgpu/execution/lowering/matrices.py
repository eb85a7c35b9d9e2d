"""Tensor cores: `wmma`, `mma`, `ldmatrix` and `stmatrix`, which the lanes of a warp do as one.

A thread only notes its addresses. Where it next needs a fragment or memory, it pauses with a list
of the steps so far. Once all lanes have, runtime/tiles.ll does these steps for the whole warp.
"""

import math

import numpy as np

from grader.vgpu.execution.lowering.cooperation import Pause
from grader.vgpu.execution.lowering.emitter import Emitter
from grader.vgpu.execution.lowering.memory import address_of
from grader.vgpu.execution.lowering.tile_functions import STEP, Held, Lines, TileFunctions
from grader.vgpu.execution.ptx.fragments import CELL_BITS, Fragment, Role, Shape, cells_of_squares
from grader.vgpu.execution.ptx.load_batches import ARITHMETIC
from grader.vgpu.execution.ptx.syntax import (
    TYPE_BITS,
    Address,
    Group,
    Instruction,
    Label,
    names_in,
)
from grader.vgpu.execution.runtime.layout import HEAVY_STEPS, PROBE_SHIFT, STEP_REGISTERS, State

_MODIFIERS = {"sync", "aligned", "row", "col", "global", "shared", "satfinite", "rn", "trans"}
_MODIFIERS |= {"load", "store", "mma", "a", "b", "c", "d", "x1", "x2", "x4", "b16", *CELL_BITS}
_ROLES: dict[str, Role] = {"a": "a", "b": "b", "c": "c", "d": "c"}
_OPERAND_BYTES = 2 * 32 * 8  # each lane's address and stride
_MAX_TILES = 32  # that are loaded or stored in one list


class Matrices:
    def __init__(self, out: Emitter) -> None:
        self._out = out
        self._functions = TileFunctions(out)
        self._names: dict[str, str] = {}  # of the function for each form
        self._steps: list[str] = []
        self._operands: list[int] = []  # where the nth tile of a list has them
        self._tiles = 0
        self._site = 0

    def must_pause_before(self, item: Instruction | Label | None) -> bool:
        if not self._steps:
            return False
        if not isinstance(item, Instruction) or item.guard or self._tiles == _MAX_TILES:
            return True
        operands = item.operands
        if item.is_matrix:
            operands = tuple(x for x in operands if not isinstance(x, Group))
        elif item.opcode not in (*ARITHMETIC, "cvta") and "param" not in item.modifiers:
            return True
        return not self._out.rows.offsets.keys().isdisjoint(names_in(operands))

    def pause(self) -> Pause:
        """Ends the list."""
        out, steps = self._out, [*self._steps, f"{STEP} zeroinitializer"]
        name = f"@steps.{out.fresh()}"
        out.declarations.add(
            f"{name} = private constant [{len(steps)} x {STEP}] [{', '.join(steps)}]"
        )
        self._steps, self._tiles, out.site = [], 0, self._site
        rank = str(out.meters.flow.rank(out.position))
        return Pause(State.AT_TILES, rank, out.value(f"ptrtoint ptr {name} to i64"))

    def add(self, op: Instruction) -> dict[str, int]:
        """Returns what it adds to a thread's counters."""
        if len(set(op.modifiers) - _MODIFIERS) != 1:  # which is the shape
            raise ValueError(op)
        self._site = self._site if self._steps else self._out.site
        return self._multiply(op) if "mma" in (op.opcode, op.modifiers[0]) else self._move(op)

    def _multiply(self, op: Instruction) -> dict[str, int]:
        out, shape = self._out, Shape.of(op)
        types = [name for name in op.modifiers if name in CELL_BITS]
        if len(types) == 2:
            types[1:1] = "f16", "f16"
        parts, first = [], 0
        for letter, type_, group in zip("dabc", types, op.operands, strict=True):
            fragment = Fragment(_ROLES[letter], shape, type_)
            parts.append((fragment, self._held(op, fragment, first, names_in((group,)))))
            first += len(parts[-1][1].cells)
        if str(op) not in self._names:
            saturates = "satfinite" in op.modifiers
            self._functions.multiply(self._new_name(op), parts, saturates=saturates)
        self._add_step(op, out.site, 0)
        each = math.prod(shape) // 32
        out.meters.note(out.site, "tensor_operations", each)
        return {"arithmetic": each, "steps": HEAVY_STEPS}

    def _move(self, op: Instruction) -> dict[str, int]:
        out, (group, place) = self._out, op.operands[:2][:: 1 if op.has_result else -1]
        held, lines = self._tile(op, names_in((group,)))
        if str(op) not in self._names:
            write = self._functions.load if op.has_result else self._functions.store
            write(self._new_name(op), held, lines)
        if not isinstance(place, Address):
            raise ValueError(op)
        stride = str(lines.nbytes)
        if len(op.operands) == 3:
            out.require_set(*names_in(op.operands[2:]))
            cells = out.cast(out.read(op.operands[2], "s32"), "s32", "s64")
            stride = out.binary("mul", "s64", cells, held.bits // 8)
        if self._tiles == len(self._operands):
            self._operands.append(out.rows.add(_OPERAND_BYTES))
        offset, self._tiles = self._operands[self._tiles], self._tiles + 1
        for start, value in ((offset, address_of(out, place)), (offset + 32 * 8, stride)):
            own = out.value(f"getelementptr i8, ptr %lane.8, i64 {start}")
            out.emit(f"store i64 {value}, ptr {own}")
        nbytes = lines.lines * lines.nbytes // 32 if lines.has_stride else lines.nbytes
        probe = out.probe(nbytes, is_store=not op.has_result)
        self._add_step(op, probe << PROBE_SHIFT | out.site, offset)
        cells_each = lines.lines * lines.nbytes // (4 * held.bits)
        return {"accesses": cells_each, "steps": HEAVY_STEPS}

    def _tile(self, op: Instruction, registers: list[str]) -> tuple[Held, Lines]:
        if op.opcode != "wmma":
            if not {"m8n8", "b16", f"x{len(registers)}"} <= set(op.modifiers):
                raise ValueError(op)
            cells = cells_of_squares(len(registers), is_transposed="trans" in op.modifiers)
            return Held(0, cells, 16), Lines(8 * len(registers), 16, has_stride=False)
        (type_,) = (name for name in op.modifiers if name in CELL_BITS)
        fragment = Fragment(_ROLES[op.modifiers[1]], Shape.of(op), type_)
        held, (rows, columns) = self._held(op, fragment, 0, registers), fragment.size
        if "col" in op.modifiers:
            held = held._replace(cells=held.cells % columns * rows + held.cells // columns)
            rows, columns = columns, rows
        return held, Lines(rows, columns * held.bits // 8, has_stride=True)

    def _held(self, op: Instruction, fragment: Fragment, first: int, names: list[str]) -> Held:
        """`wmma` has eight registers for any factor of float16, and repeats those that it needs."""
        cells, widths = fragment.cells(), {TYPE_BITS[self._out.kernel.registers[n]] for n in names}
        if op.opcode == "wmma" and fragment.type == "f16" and fragment.role != "c":
            cells = np.tile(cells, (8 // len(cells), 1, 1))
        if len(cells) != len(names) or widths != {max(fragment.bits, 32)}:
            raise ValueError(op)
        return Held(first, cells, fragment.bits)

    def _new_name(self, op: Instruction) -> str:
        return self._names.setdefault(str(op), f"tiles{len(self._names)}")

    def _add_step(self, op: Instruction, access: int, operands: int) -> None:
        registers = names_in(tuple(x for x in op.operands if isinstance(x, Group)))
        rows = [self._out.rows.offsets[name] for name in registers]
        listed = ", ".join(f"i32 {row}" for row in rows + [0] * (STEP_REGISTERS - len(rows)))
        fields = f"ptr @{self._names[str(op)]}, i64 {access}, i64 {operands}"
        self._steps.append(f"{STEP} {{{fields}, [{STEP_REGISTERS} x i32] [{listed}]}}")
