"""float16 and bfloat16, alone and in pairs. They are computed as doubles and rounded once."""

from grader.vgpu.execution.lowering import floating, selection
from grader.vgpu.execution.lowering.emitter import Emitter, is_float, lowers
from grader.vgpu.execution.ptx.syntax import HALF_TYPES, Group, Instruction, Operand
from grader.vgpu.execution.runtime.jit import source

_SMALLEST_NORMAL = {10: 2.0**-14, 7: 2.0**-126}


def _fraction(type_: str) -> int:
    return 7 if type_.startswith("b") else 10


def _helper(out: Emitter, result: str, name: str, *arguments: tuple[str, object]) -> str:
    out.declarations.add(source("halves.ll"))
    listed = ", ".join(f"{type_} {argument}" for type_, argument in arguments)
    return out.value(f"call {result} @{name}({listed})")


def _flushed(out: Emitter, op: Instruction, value: str, type_: str) -> str:
    if "ftz" not in op.modifiers or op.opcode == "cvt":  # there it is about the float32 side
        return value
    return floating.without_tiny(out, value, "f64", _SMALLEST_NORMAL[_fraction(type_)])


def _widened(out: Emitter, op: Instruction, bits: str, type_: str) -> str:
    value = _helper(out, "double", "widen_half", ("i16", bits), ("i32", _fraction(type_)))
    return _flushed(out, op, value, type_)


def _narrowed(out: Emitter, op: Instruction, value: str, type_: str) -> str:
    def rounded(value: str) -> str:
        settings = ("i32", _fraction(type_)), ("i32", floating.rounding_mode(op))
        return _helper(out, "i16", "narrow_half", ("double", value), *settings)

    if "sat" in op.modifiers:
        value = floating.saturated(out, value, "f64")
    if "relu" in op.modifiers:
        value = out.intrinsic("maximum", "f64", value, "0.0")
    if "ftz" in op.modifiers:
        value = _widened(out, op, rounded(value), type_)
    return rounded(value)


def unpacked(out: Emitter, op: Instruction, bits: str, type_: str) -> list[str]:
    """The one or two numbers in these bits."""
    if HALF_TYPES[type_] == 16:
        return [_widened(out, op, bits, type_)]
    parts = (out.cast(out.binary("lshr", "b32", bits, n), "b32", "b16") for n in (0, 16))
    return [_widened(out, op, part, type_) for part in parts]


def packed(out: Emitter, op: Instruction, values: list[str], type_: str) -> str:
    return _joined(out, [_narrowed(out, op, value, type_) for value in values])


def _joined(out: Emitter, parts: list[str]) -> str:
    if len(parts) == 1:
        return parts[0]
    low, high = (out.cast(part, "b16", "b32") for part in parts)
    return out.binary("or", "b32", low, out.binary("shl", "b32", high, 16))


def add(out: Emitter, left: str, right: str) -> str:
    return _helper(out, "double", "sticky_sum", ("double", left), ("double", right))


def _columns(
    out: Emitter, op: Instruction, operands: tuple[Operand, ...], type_: str
) -> list[tuple[str, ...]]:
    rows = [unpacked(out, op, out.read(operand, type_), type_) for operand in operands]
    return list(zip(*rows, strict=True))


@lowers(*floating.ARITHMETIC, kind="half")
def _arithmetic(out: Emitter, op: Instruction) -> None:
    def compute(values: tuple[str, ...]) -> str:
        if op.opcode == "fma":
            return add(out, out.binary("fmul", "f64", *values[:2]), values[2])
        return floating.compute(out, op, "f64", *values)

    results = [compute(values) for values in _columns(out, op, op.operands[1:], op.type)]
    out.result(op, packed(out, op, results, op.type))


@lowers("setp", "set", kind="half")
def _compare(out: Emitter, op: Instruction) -> None:
    source_type, target = op.types[-1], op.operands[0]
    if source_type in HALF_TYPES:
        columns = _columns(out, op, op.operands[1:3], source_type)
        outcomes = [selection.compared(out, op, "f64", *pair) for pair in columns]
    else:
        outcomes = [selection.compared(out, op, source_type, *selection.sides(out, op))]
    outcomes = [selection.combined(out, op, outcome) for outcome in outcomes]
    if op.opcode == "setp":
        targets = target.items if isinstance(target, Group) else (target,)
        for item, outcome in zip(targets, outcomes, strict=True):
            out.write(item, outcome, "pred")
    elif op.type in HALF_TYPES:
        ones = [out.select(outcome, "f64", "1.0", "0.0") for outcome in outcomes]
        out.result(op, packed(out, op, ones, op.type))
    elif len(outcomes) == 2:
        out.result(op, _joined(out, [out.select(x, "b16", -1, 0) for x in outcomes]))
    else:
        out.result(op, out.select(outcomes[0], op.type, -1, 0))


@lowers("cvt", kind="half")
def _convert(out: Emitter, op: Instruction) -> None:
    target, source_type = op.types
    # Of a pair, the first operand is the upper half.
    values = [_as_double(out, op, item, source_type) for item in reversed(op.operands[1:])]
    if target in HALF_TYPES:
        values = [floating.whole(out, op, value, "f64") for value in values]
        return out.result(op, packed(out, op, values, target))
    out.result(op, floating.converted(out, op, values[0], "f64", target))


def _as_double(out: Emitter, op: Instruction, operand: Operand, type_: str) -> str:
    value = out.read(operand, type_)
    if type_ in HALF_TYPES:
        return _widened(out, op, value, type_)
    if type_ == "f64":
        return value
    if is_float(type_):
        return out.value(f"fpext float {floating.flushed(out, op, value, type_)} to double")
    # In two exact parts: a double holds only 53 bits.
    wide = f"{type_[0]}64"
    value = out.cast(value, type_, wide)
    high, low = (out.binary("and", wide, value, mask) for mask in (-(2**32), 2**32 - 1))
    return add(out, *(out.value(f"{type_[0]}itofp i64 {part} to double") for part in (high, low)))
