"""Moves, comparisons and selections."""

from grader.vgpu.execution.lowering.emitter import Emitter, is_float, lowers
from grader.vgpu.execution.lowering.floating import flushed
from grader.vgpu.execution.ptx import unset
from grader.vgpu.execution.ptx.syntax import TYPE_BITS, Group, Instruction, names_in
from grader.vgpu.execution.source_lines import MARK_UNSET

_ORDERINGS = ("eq", "ne", "lt", "le", "gt", "ge")
_FLOAT_TESTS = (
    {name: f"o{name}" for name in _ORDERINGS}
    | {f"{name}u": f"u{name}" for name in _ORDERINGS}
    | {"num": "ord", "nan": "uno"}
)
_UNSIGNED_TESTS = {"lo": "ult", "ls": "ule", "hi": "ugt", "hs": "uge"}


@lowers("mov", "cvta")
def _move(out: Emitter, op: Instruction) -> None:
    """All address spaces share one numbering, so `cvta` only moves."""
    target, source = op.operands
    bits = TYPE_BITS[op.type]
    if isinstance(source, Group):
        width, packed = bits // len(source.items), "0"
        for index, item in enumerate(source.items):
            part = out.cast(out.read(item, f"b{width}"), f"b{width}", op.type)
            packed = out.binary(
                "or", op.type, packed, out.binary("shl", op.type, part, index * width)
            )
        out.result(op, packed)
    elif isinstance(target, Group):
        width, packed = bits // len(target.items), out.read(source, op.type)
        for index, item in enumerate(target.items):
            part = out.binary("lshr", op.type, packed, index * width)
            out.write(item, out.cast(part, op.type, f"b{width}"), f"b{width}")
    else:
        taint = str(MARK_UNSET) if unset.is_marker(op) else None
        out.write(target, out.read(source, op.type), op.type, taint)


def sides(out: Emitter, op: Instruction) -> list[str]:
    type_ = op.types[-1]
    return [flushed(out, op, out.read(item, type_), type_) for item in op.operands[1:3]]


def compared(out: Emitter, op: Instruction, type_: str, left: str, right: str) -> str:
    test = op.modifiers[0]
    if is_float(type_):
        operation = f"fcmp {_FLOAT_TESTS[test]}"
    elif test in ("eq", "ne"):
        operation = f"icmp {test}"
    elif test in _ORDERINGS:
        operation = f"icmp {'s' if type_[0] == 's' else 'u'}{test}"
    else:
        operation = f"icmp {_UNSIGNED_TESTS[test]}"
    return out.binary(operation, type_, left, right)


def combined(out: Emitter, op: Instruction, outcome: str) -> str:
    """With the comparison's fourth operand, if it has one."""
    if len(op.operands) < 4:
        return outcome
    return out.binary(op.modifiers[1], "pred", outcome, out.read(op.operands[3], "pred"))


@lowers("setp")
def _compare(out: Emitter, op: Instruction) -> None:
    outcome, target = compared(out, op, op.type, *sides(out, op)), op.operands[0]
    items = target.items if isinstance(target, Group) else (target,)
    values = [combined(out, op, out.binary("xor", "pred", outcome, n)) for n in range(len(items))]
    for item, value in zip(items, values, strict=True):
        out.write(item, value, "pred")


@lowers("set")
def _compare_to_number(out: Emitter, op: Instruction) -> None:
    outcome = combined(out, op, compared(out, op, op.types[1], *sides(out, op)))
    yes, no = ("1.0", "0.0") if is_float(op.type) else ("-1", "0")
    out.result(op, out.select(outcome, op.type, yes, no))


@lowers("slct")
def _select_by_sign(out: Emitter, op: Instruction) -> None:
    type_, test_type = op.types
    test = flushed(out, op, out.read(op.operands[3], test_type), test_type)
    operation, zero = ("fcmp oge", "0.0") if is_float(test_type) else ("icmp sge", "0")
    choices = (out.read(operand, type_) for operand in op.operands[1:3])
    out.result(op, out.select(out.binary(operation, test_type, test, zero), type_, *choices))


@lowers("selp")
def _select(out: Emitter, op: Instruction) -> None:
    """Only the chosen value passes its taint on."""
    target, first, second, predicate = op.operands
    condition = out.read(predicate, "pred")
    value = out.select(condition, op.type, out.read(first, op.type), out.read(second, op.type))
    taints = (out.taint_of(*names_in((operand, predicate))) for operand in (first, second))
    out.write(target, value, op.type, out.select(condition, "u32", *taints))
