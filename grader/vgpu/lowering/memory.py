"""Loads, stores and atomics. Each goes through the checks in runtime/access.ll."""

from grader.vgpu.lowering.emitter import Emitter, is_float, llvm, lowers
from grader.vgpu.ptx.syntax import (
    TYPE_BITS,
    Address,
    Function,
    Group,
    Instruction,
    Operand,
    names_in,
)
from grader.vgpu.runtime.layout import ATOMIC_BIT

_LOADED = "{i64, i32}"
_ATOMIC_MODIFIERS = {"volatile", "relaxed", "acquire", "release"}


def parameter_offsets(kernel: Function) -> dict[str, int]:
    """Where each parameter lies in the launch's argument buffer."""
    offsets, offset = {}, 0
    for parameter in kernel.parameters:
        offsets[parameter.name] = offset
        offset += parameter.nbytes
    return offsets


def _address(out: Emitter, operand: Operand, extra: int = 0) -> str:
    if not isinstance(operand, Address):
        raise ValueError(operand)
    if not extra:
        out.require_set(*names_in((operand,)))
    return out.binary("add", "u64", out.read(operand.base, "u64"), operand.offset + extra)


def _elements(op: Instruction, operand: Operand) -> list[tuple[int, Operand]]:
    items = operand.items if isinstance(operand, Group) else (operand,)
    return [(index * TYPE_BITS[op.type] // 8, item) for index, item in enumerate(items)]


def _access(out: Emitter, op: Instruction, address: str) -> tuple[int, list[tuple[str, object]]]:
    """The width in bytes, and the arguments that every checked access starts with."""
    width = TYPE_BITS[op.type] // 8
    out.smallest_access = min(out.smallest_access, width)
    is_atomic = op.opcode in ("atom", "red") or _ATOMIC_MODIFIERS.intersection(op.modifiers)
    return width, [("i64", address), ("i64", out.site | (ATOMIC_BIT if is_atomic else 0))]


def _load(out: Emitter, op: Instruction, address: str) -> tuple[str, str]:
    width, arguments = _access(out, op, address)
    loaded = out.call(_LOADED, f"load{width}", *arguments)
    bits, taint = (out.value(f"extractvalue {_LOADED} {loaded}, {index}") for index in (0, 1))
    return out.cast(bits, "b64", op.type), taint


def _store(out: Emitter, op: Instruction, address: str, value: str, taint: str) -> None:
    width, arguments = _access(out, op, address)
    bits = out.cast(value, op.type if is_float(op.type) else f"b{8 * width}", "b64")
    out.call("void", f"store{width}", *arguments, ("i64", bits), ("i32", taint))


@lowers("ld", "ldu")
def _lower_load(out: Emitter, op: Instruction) -> None:
    target, source = op.operands
    loaded = []
    for offset, item in _elements(op, target):
        if "param" in op.modifiers and isinstance(source, Address):
            offset += parameter_offsets(out.kernel)[op.read[0]] + source.offset
            place = out.value(f"getelementptr i8, ptr %arguments, i64 {offset}")
            loaded.append((item, out.value(f"load {llvm(op.type)}, ptr {place}, align 1"), "0"))
        else:
            loaded.append((item, *_load(out, op, _address(out, source, offset))))
    for item, value, taint in loaded:  # only now: a target may be the address register
        out.write(item, value, op.type, taint)


@lowers("st")
def _lower_store(out: Emitter, op: Instruction) -> None:
    target, source = op.operands
    for offset, item in _elements(op, source):
        taint = out.taint_of(*names_in((item,)))
        _store(out, op, _address(out, target, offset), out.read(item, op.type), taint)


@lowers("atom", "red")
def _lower_atomic(out: Emitter, op: Instruction) -> None:
    """Threads take turns, so a load and a store make an atomic."""
    place, *operands = op.operands[op.has_result :]
    address = _address(out, place)
    old, old_taint = _load(out, op, address)
    new = _updated(out, op, old, *(out.read(operand, op.type) for operand in operands))
    taint = out.taint_of(*names_in(tuple(operands)))
    if "exch" not in op.modifiers:
        taint = out.intrinsic("umax", "u32", taint, old_taint)
    _store(out, op, address, new, taint)
    if op.has_result:
        out.write(op.operands[0], old, op.type, old_taint)


def _updated(out: Emitter, op: Instruction, old: str, value: str, replacement: str = "") -> str:
    type_ = op.type
    match op.modifiers[op.modifiers.index(type_) - 1]:
        case "add":
            return out.binary("fadd" if is_float(type_) else "add", type_, old, value)
        case "and" | "or" | "xor" as name:
            return out.binary(name, type_, old, value)
        case "min" | "max" as name:
            return out.intrinsic(type_[0] + name, type_, old, value)
        case "exch":
            return value
        case "cas":
            return out.select(out.binary("icmp eq", type_, old, value), type_, replacement, old)
        case "inc":
            wraps = out.binary("icmp uge", type_, old, value)
            return out.select(wraps, type_, 0, out.binary("add", type_, old, 1))
        case "dec":
            lower = out.binary("sub", type_, old, 1)
            return out.select(out.binary("icmp uge", type_, lower, value), type_, value, lower)
    raise ValueError(op)


@lowers("membar", "fence", "nanosleep", "prefetch")
def _no_effect(out: Emitter, op: Instruction) -> None:
    """Every store is visible at once, and time is counted elsewhere."""


@lowers("printf")
def _print(out: Emitter, op: Instruction) -> None:
    template, values = out.sources(op, "u64")
    out.call("void", "print", ("i64", template), ("i64", values))
    out.result(op, "0", "u32")


@lowers("stray_index")
def _stray_index(out: Emitter, op: Instruction) -> None:
    """Our own instruction, which a front end plants: an index is outside its axis.

    The result is added to the address, which makes any access through it a stray one.
    """
    index, extent, axis, rank = out.sources(op, "u64")
    out.result(op, "0", "u64")
    with out.when(out.binary("icmp uge", "u64", index, extent)):
        arguments = [("i64", value) for value in (index, extent, axis, rank)]
        out.result(op, out.call("i64", "note_stray_index", *arguments), "u64")
