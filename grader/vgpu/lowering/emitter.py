"""Writes LLVM IR as text, and reads and writes PTX operands.

A register is an alloca. One that can hold a value from memory has a second alloca, its taint:
0, or the site of the unset load that the value came from.
"""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from grader.vgpu.errors import Unsupported
from grader.vgpu.ptx.dataflow import memory_derived
from grader.vgpu.ptx.syntax import TYPE_BITS, Function, Immediate, Instruction, Name, Operand
from grader.vgpu.sites import Sites

Lowering = Callable[["Emitter", Instruction], None]

# Keyed by opcode, or by opcode and "int" or "float" where the two differ.
LOWERINGS: dict[tuple[str, str], Lowering] = {}

_LAUNCH_REGISTERS = {
    f"%{register}.{axis}": f"@{variable}_{axis}"
    for register, variable in (("ntid", "block_dim"), ("ctaid", "block"), ("nctaid", "grid_dim"))
    for axis in "xyz"
} | {"%dynamic_smem_size": "@dynamic_shared_bytes"}


def lowers(*opcodes: str, kind: str = "") -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        LOWERINGS.update({(opcode, kind): lowering for opcode in opcodes})
        return lowering

    return register


def is_float(type_: str) -> bool:
    return type_[0] == "f"


def llvm(type_: str) -> str:
    return {"f32": "float", "f64": "double"}.get(type_) or f"i{_bits(type_)}"


def _bits(type_: str) -> int:
    return 1 if type_ == "pred" else int(type_[1:])


class Emitter:
    def __init__(self, kernel: Function, addresses: dict[str, int], sites: Sites) -> None:
        self.kernel = kernel
        self.lines: list[str] = []
        self.declarations: set[str] = set()
        self.slots = {name: f"%r{index}" for index, name in enumerate(kernel.registers)}
        self.tainted = memory_derived(kernel)
        self.site = 0
        self.smallest_access = 8
        self._addresses = addresses
        self._sites = sites
        self._count = 0
        self._sources: list[str] = []

    def begin(self, instruction: Instruction) -> None:
        self.site = self._sites.number(instruction.origin)
        self._sources = instruction.read

    def emit(self, line: str) -> None:
        self.lines.append(line)

    def fresh(self) -> str:
        self._count += 1
        return f"t{self._count}"

    def value(self, expression: str) -> str:
        name = f"%{self.fresh()}"
        self.emit(f"{name} = {expression}")
        return name

    def binary(self, operation: str, type_: str, left: object, right: object) -> str:
        return self.value(f"{operation} {llvm(type_)} {left}, {right}")

    def select(self, condition: str, type_: str, chosen: object, other: object) -> str:
        return self.value(f"select i1 {condition}, {llvm(type_)} {chosen}, {llvm(type_)} {other}")

    def call(self, result: str, function: str, *arguments: tuple[str, object]) -> str:
        """Call the runtime or an intrinsic. Types are LLVM's."""
        signature = ", ".join(type_ for type_, _ in arguments)
        self.declarations.add(f"declare {result} @{function}({signature})")
        listed = ", ".join(f"{type_} {argument}" for type_, argument in arguments)
        if result == "void":
            self.emit(f"call void @{function}({listed})")
            return ""
        return self.value(f"call {result} @{function}({listed})")

    def intrinsic(self, name: str, type_: str, *arguments: object) -> str:
        suffix = type_ if is_float(type_) else llvm(type_)
        typed = [(llvm(type_), argument) for argument in arguments]
        return self.call(llvm(type_), f"llvm.{name}.{suffix}", *typed)

    def runtime_variable(self, name: str) -> str:
        self.declarations.add(f"{name} = external global i64")
        return self.value(f"load i64, ptr {name}")

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        inside, after = self.fresh(), self.fresh()
        self.emit(f"br i1 {condition}, label %{inside}, label %{after}")
        self.emit(f"{inside}:")
        yield
        self.emit(f"br label %{after}")
        self.emit(f"{after}:")

    def cast(self, value: str, source: str, target: str) -> str:
        """Reinterpret bits, cutting them or extending them by the source's signedness."""
        if llvm(source) == llvm(target):
            return value
        old, new = _bits(source), _bits(target)
        if is_float(source):
            value = self.value(f"bitcast {llvm(source)} {value} to i{old}")
        if old != new:
            operation = "trunc" if new < old else "sext" if source[0] == "s" else "zext"
            value = self.value(f"{operation} i{old} {value} to i{new}")
        if is_float(target):
            value = self.value(f"bitcast i{new} {value} to {llvm(target)}")
        return value

    def read(self, operand: Operand, type_: str) -> str:
        if isinstance(operand, Immediate):
            return self._constant(operand, type_)
        if not isinstance(operand, Name):
            raise ValueError(operand)
        if operand.text not in self.slots:
            return self.cast(self._special(operand.text), "u64", type_)
        declared = self.kernel.registers[operand.text]
        value = self.value(f"load {llvm(declared)}, ptr {self.slots[operand.text]}")
        if operand.negated:
            value = self.binary("xor", "pred", value, "true")
        return self.cast(value, declared, type_)

    def sources(self, instruction: Instruction, type_: str = "") -> list[str]:
        return [
            self.read(operand, type_ or instruction.type) for operand in instruction.operands[1:]
        ]

    def write(self, operand: Operand, value: str, type_: str, taint: str | None = None) -> None:
        """Unless told otherwise, a result takes the taint of the instruction's sources."""
        if not isinstance(operand, Name):
            raise ValueError(operand)
        if operand.text == "_":
            return
        declared, slot = self.kernel.registers[operand.text], self.slots[operand.text]
        if operand.text in self.tainted:
            self.emit(f"store i32 {taint or self.taint_of(*self._sources)}, ptr {slot}.taint")
        self.emit(f"store {llvm(declared)} {self.cast(value, type_, declared)}, ptr {slot}")

    def result(self, instruction: Instruction, value: str, type_: str = "") -> None:
        self.write(instruction.operands[0], value, type_ or instruction.type)

    def taint_of(self, *names: str) -> str:
        taint = "0"
        for name in names:
            if name in self.tainted:
                own = self.value(f"load i32, ptr {self.slots[name]}.taint")
                taint = own if taint == "0" else self.intrinsic("umax", "u32", taint, own)
        return taint

    def require_set(self, *names: str) -> None:
        """A branch or an address is a use: it must not depend on an unset value."""
        taint = self.taint_of(*names)
        if taint != "0":
            with self.when(self.binary("icmp ne", "u32", taint, 0)):
                self.call("void", "unset_value_used", ("i32", taint))

    def _constant(self, immediate: Immediate, type_: str) -> str:
        value, bits = immediate
        if bits:
            pattern = f"f{bits}"
            number = self.cast(str(value), f"b{bits}", pattern)
            if type_ == pattern or not is_float(type_):
                return self.cast(number, pattern, type_)
            operation = "fpext" if bits == 32 else "fptrunc"
            return self.value(f"{operation} {llvm(pattern)} {number} to {llvm(type_)}")
        if is_float(type_):
            packed = struct.pack("<f" if type_ == "f32" else "<d", value)
            return self.cast(str(int.from_bytes(packed, "little")), f"b{TYPE_BITS[type_]}", type_)
        return str(int(value) % (1 << _bits(type_)))

    def _special(self, name: str) -> str:
        if name in self._addresses:
            return str(self._addresses[name])
        if name in _LAUNCH_REGISTERS:
            return self.runtime_variable(_LAUNCH_REGISTERS[name])
        if name in ("%tid.x", "%tid.y", "%tid.z"):
            return f"%thread_{name[-1]}"
        if name == "WARP_SZ":
            return "32"
        if name == "%warpid":
            return self.binary("lshr", "u64", "%thread", 5)
        lane = self.binary("and", "u64", "%thread", 31)
        if name == "%laneid":
            return lane
        if name == "%lanemask_lt":
            return self.binary("sub", "u64", self.binary("shl", "u64", 1, lane), 1)
        raise Unsupported(f"the PTX operand {name}")
