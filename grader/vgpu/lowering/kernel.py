"""A whole kernel as one LLVM function: a state machine that runs a thread to its next pause."""

from collections import Counter
from typing import NamedTuple

from grader.vgpu.errors import Unsupported

# Importing these fills LOWERINGS.
from grader.vgpu.lowering import cooperation, floating, integer, memory, selection  # noqa: F401
from grader.vgpu.lowering.cooperation import Pause
from grader.vgpu.lowering.emitter import LOWERINGS, Emitter, is_float, llvm
from grader.vgpu.ptx.dataflow import live_before
from grader.vgpu.ptx.syntax import TYPE_BITS, Function, Instruction, Label
from grader.vgpu.runtime.layout import HEAVY_STEPS, State
from grader.vgpu.sites import Sites

_COUNTERS = ("steps", "arithmetic", "accesses")
_FRAME_SLOT_BYTES = 8
_PARAMETERS = (
    "i32 %resume, ptr noalias %frame, ptr noalias readonly %arguments, "
    "i64 %thread, i64 %thread_x, i64 %thread_y, i64 %thread_z, i64 %fuel"
)


class Lowered(NamedTuple):
    ir: str
    frame_bytes: int  # what a thread keeps while it is paused
    smallest_access: int


def lower(kernel: Function, symbol: str, addresses: dict[str, int], sites: Sites) -> Lowered:
    for type_ in kernel.registers.values():
        if type_ not in TYPE_BITS:
            raise Unsupported(f"PTX registers of type {type_}")
    return _KernelWriter(kernel, Emitter(kernel, addresses, sites)).write(symbol)


class _KernelWriter:
    def __init__(self, kernel: Function, out: Emitter) -> None:
        self._kernel = kernel
        self._out = out
        self._live = live_before(kernel)
        self._labels = {
            item.name: n for n, item in enumerate(kernel.body) if isinstance(item, Label)
        }
        self._resume_points: list[int] = []
        self._frame_slots = 0
        self._uncounted: Counter[str] = Counter()

    def write(self, symbol: str) -> Lowered:
        out = self._out
        for position, item in enumerate(self._kernel.body):
            if isinstance(item, Label):
                self._count()
                out.emit(f"br label %at{position}")
                out.emit(f"at{position}:")
                continue
            try:
                self._instruction(position, item)
            except (ValueError, KeyError, IndexError, TypeError) as error:
                raise Unsupported(f"the PTX instruction {item}") from error
        self._stop(Pause(State.DONE))
        cases = " ".join(f"i32 {point}, label %resume{point}" for point in self._resume_points)
        lines = [
            *sorted(out.declarations),
            f"define void @{symbol}({_PARAMETERS}) {{",
            *self._allocas(),
            f"switch i32 %resume, label %start [{cases}]",
            "start:",
            *out.lines,
            "}",
        ]
        frame_bytes = self._frame_slots * _FRAME_SLOT_BYTES
        return Lowered("\n".join(lines), frame_bytes, out.smallest_access)

    def _allocas(self) -> list[str]:
        slots = [(f"%{name}", "i64") for name in (*_COUNTERS, "scratch")] + [("%carry", "i1")]
        slots += self._slots(-1)
        return [
            f"{slot} = alloca {type_}\nstore {type_} zeroinitializer, ptr {slot}"
            for slot, type_ in slots
        ]

    def _slots(self, chosen: int) -> list[tuple[str, str]]:
        """The allocas, with their types, of a bit set of registers."""
        slots = []
        for index, (name, type_) in enumerate(self._kernel.registers.items()):
            if chosen >> index & 1:
                slots.append((self._out.slots[name], llvm(type_)))
                if name in self._out.tainted:
                    slots.append((f"{self._out.slots[name]}.taint", "i32"))
        return slots

    def _instruction(self, position: int, op: Instruction) -> None:
        out = self._out
        out.begin(op)
        self._uncounted["steps"] += 1
        if op.guard is None:
            return self._unguarded(position, op)
        self._count()
        out.require_set(op.guard.text)
        with out.when(out.read(op.guard, "pred")):
            self._unguarded(position, op)
            self._count()

    def _unguarded(self, position: int, op: Instruction) -> None:
        out = self._out
        if op.opcode == "bra":
            self._branch(position, self._labels[op.read[0]])
        elif op.opcode in ("exit", "trap"):
            self._stop(Pause(State.DONE if op.opcode == "exit" else State.TRAPPED))
            out.emit(f"{out.fresh()}:")
        elif op.opcode in cooperation.OPCODES:
            self._pause(position, op)
        else:
            if any("f16" in modifier for modifier in op.modifiers):
                raise Unsupported(f"half precision ({op})")
            kind = "float" if op.types and is_float(op.type) else "int"
            (LOWERINGS.get((op.opcode, kind)) or LOWERINGS[op.opcode, ""])(out, op)
            is_atomic = op.opcode in ("atom", "red")
            if kind == "float" and (is_atomic or op.opcode in floating.ARITHMETIC):
                self._uncounted["arithmetic"] += 1
            if is_atomic or (op.opcode in ("ld", "ldu", "st") and "param" not in op.modifiers):
                self._uncounted.update(accesses=1, steps=HEAVY_STEPS)

    def _branch(self, position: int, target: int) -> None:
        out = self._out
        self._count()
        if target < position:  # every endless loop passes here
            spent = out.value("load i64, ptr %steps")
            with out.when(out.binary("icmp sgt", "s64", spent, "%fuel")):
                self._stop(Pause(State.OUT_OF_FUEL))
                out.emit(f"{out.fresh()}:")
        out.emit(f"br label %at{target}")
        out.emit(f"{out.fresh()}:")

    def _pause(self, position: int, op: Instruction) -> None:
        out = self._out
        self._uncounted["steps"] += HEAVY_STEPS
        pause = cooperation.arrive(out, op)
        kept = self._slots(self._live[position])
        self._frame_slots = max(self._frame_slots, len(kept))
        point = len(self._resume_points) + 1
        self._resume_points.append(point)
        for index, (slot, type_) in enumerate(kept):
            self._copy(type_, slot, self._in_frame(index))
        self._stop(pause, point)
        out.emit(f"resume{point}:")
        for index, (slot, type_) in enumerate(kept):
            self._copy(type_, self._in_frame(index), slot)
        cooperation.leave(out, op)

    def _in_frame(self, index: int) -> str:
        return self._out.value(f"getelementptr i8, ptr %frame, i64 {index * _FRAME_SLOT_BYTES}")

    def _copy(self, type_: str, source: str, target: str) -> None:
        value = self._out.value(f"load {type_}, ptr {source}")
        self._out.emit(f"store {type_} {value}, ptr {target}")

    def _stop(self, pause: Pause, point: int = 0) -> None:
        out = self._out
        self._count()
        counts = [("i64", out.value(f"load i64, ptr %{name}")) for name in _COUNTERS]
        where = [("i32", value) for value in (int(pause.state), point, out.site, pause.members)]
        out.call("void", "stop", *where, ("i64", pause.offer), *counts)
        out.emit("ret void")

    def _count(self) -> None:
        """Add the straight-line code since the last call to the thread's counters."""
        out = self._out
        for name, number in self._uncounted.items():
            total = out.binary("add", "u64", out.value(f"load i64, ptr %{name}"), number)
            out.emit(f"store i64 {total}, ptr %{name}")
        self._uncounted.clear()
