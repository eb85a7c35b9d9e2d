"""Floating-point arithmetic and conversions. Approximate instructions are computed exactly."""

from collections.abc import Callable

from grader.vgpu.lowering.emitter import Emitter, is_float, llvm, lowers
from grader.vgpu.ptx.syntax import TYPE_BITS, Immediate, Instruction

_DIRECTED = {"rz": 0, "rp": 2, "rm": 3}  # as llvm.set.rounding numbers them
_TO_NEAREST = 1
_TO_INTEGER = {"rni": "roundeven", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_INTRINSICS = {
    "fma": "fma",
    "mad": "fma",
    "sqrt": "sqrt",
    "abs": "fabs",
    "min": "minnum",
    "max": "maxnum",
    "sin": "sin",
    "cos": "cos",
    "lg2": "log2",
    "ex2": "exp2",
    "tanh": "tanh",
}
ARITHMETIC = {"add", "sub", "mul", "div", "rcp", "rsqrt", "neg", *_INTRINSICS}


def flushed(out: Emitter, op: Instruction, value: str, type_: str) -> str:
    """With .ftz, a subnormal float32 counts as zero."""
    if "ftz" not in op.modifiers or type_ != "f32":
        return value
    smallest = out.read(Immediate(2.0**-126), type_)
    is_tiny = out.binary("fcmp olt", type_, out.intrinsic("fabs", type_, value), smallest)
    return out.select(is_tiny, type_, out.intrinsic("copysign", type_, "0.0", value), value)


def _finished(out: Emitter, op: Instruction, value: str, type_: str) -> str:
    value = flushed(out, op, value, type_)
    if "sat" in op.modifiers:
        value = out.intrinsic("minnum", type_, out.intrinsic("maxnum", type_, value, "0.0"), "1.0")
    return value


def _rounded(
    out: Emitter, op: Instruction, compute: Callable[..., str], values: list[str], source: str
) -> str:
    """Compute in the instruction's rounding mode."""
    mode = next((_DIRECTED[name] for name in op.modifiers if name in _DIRECTED), None)
    if mode is None:
        return compute(*values)

    # LLVM assumes the default mode. Volatile accesses keep the work between the two switches.
    def pinned(value: str, type_: str) -> str:
        out.emit(f"store volatile {llvm(type_)} {value}, ptr %scratch")
        return out.value(f"load volatile {llvm(type_)}, ptr %scratch")

    out.call("void", "llvm.set.rounding", ("i32", mode))
    answer = pinned(compute(*(pinned(value, source) for value in values)), op.type)
    out.call("void", "llvm.set.rounding", ("i32", _TO_NEAREST))
    return answer


@lowers(*ARITHMETIC, kind="float")
def _arithmetic(out: Emitter, op: Instruction) -> None:
    type_ = op.type

    def compute(*values: str) -> str:
        if op.opcode in _INTRINSICS:
            return out.intrinsic(_INTRINSICS[op.opcode], type_, *values)
        if op.opcode == "neg":
            return out.value(f"fneg {llvm(type_)} {values[0]}")
        if op.opcode == "rcp":
            return out.binary("fdiv", type_, "1.0", values[0])
        if op.opcode == "rsqrt":
            return out.binary("fdiv", type_, "1.0", out.intrinsic("sqrt", type_, *values))
        return out.binary(f"f{op.opcode}", type_, *values)

    if "NaN" in op.modifiers:
        raise ValueError(op)
    values = [flushed(out, op, value, type_) for value in out.sources(op)]
    out.result(op, _finished(out, op, _rounded(out, op, compute, values, type_), type_))


@lowers("copysign")
def _copy_sign(out: Emitter, op: Instruction) -> None:
    sign, magnitude = out.sources(op)
    out.result(op, out.intrinsic("copysign", op.type, magnitude, sign))


@lowers("cvt")
def _convert(out: Emitter, op: Instruction) -> None:
    target, source = op.types
    value = flushed(out, op, out.read(op.operands[1], source), source)
    for modifier in op.modifiers:
        if modifier in _TO_INTEGER:
            value = out.intrinsic(_TO_INTEGER[modifier], source, value)
    if is_float(target):
        value = _finished(out, op, _to_float(out, op, value, source, target), target)
    elif is_float(source):
        name = f"llvm.fpto{target[0]}i.sat.{llvm(target)}.{source}"
        value = out.call(llvm(target), name, (llvm(source), value))
    elif "sat" in op.modifiers:
        value = _clamped(out, value, source, target)
    else:
        value = out.cast(value, source, target)
    out.result(op, value)


def _to_float(out: Emitter, op: Instruction, value: str, source: str, target: str) -> str:
    if source == target:
        return value
    operation = {"f32": "fpext", "f64": "fptrunc"}.get(source) or f"{source[0]}itofp"

    def compute(operand: str) -> str:
        return out.value(f"{operation} {llvm(source)} {operand} to {llvm(target)}")

    return _rounded(out, op, compute, [value], source)


def _clamped(out: Emitter, value: str, source: str, target: str) -> str:
    span = 1 << TYPE_BITS[target]
    lowest = -span // 2 if target[0] == "s" else 0
    value = out.intrinsic("smax", "s128", out.cast(value, source, "s128"), lowest)
    return out.cast(out.intrinsic("smin", "s128", value, lowest + span - 1), "s128", target)
