"""Moves, comparisons and selections."""

from grader.vgpu.lowering.emitter import Emitter, is_float, lowers
from grader.vgpu.lowering.floating import flushed
from grader.vgpu.ptx.syntax import TYPE_BITS, Group, Instruction, names_in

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
        out.result(op, out.read(source, op.type))


@lowers("setp")
def _compare(out: Emitter, op: Instruction) -> None:
    type_, test = op.type, op.modifiers[0]
    left, right = (flushed(out, op, out.read(item, type_), type_) for item in op.operands[1:3])
    if is_float(type_):
        operation = f"fcmp {_FLOAT_TESTS[test]}"
    elif test in ("eq", "ne"):
        operation = f"icmp {test}"
    else:
        operation = f"icmp {_UNSIGNED_TESTS.get(test) or ('s' if type_[0] == 's' else 'u') + test}"
    outcome = out.binary(operation, type_, left, right)
    target = op.operands[0]
    for index, item in enumerate(target.items if isinstance(target, Group) else [target]):
        value = out.binary("xor", "pred", outcome, index)
        if len(op.operands) == 4:
            value = out.binary(op.modifiers[1], "pred", value, out.read(op.operands[3], "pred"))
        out.write(item, value, "pred")


@lowers("selp")
def _select(out: Emitter, op: Instruction) -> None:
    """Only the chosen value passes its taint on."""
    target, first, second, predicate = op.operands
    condition = out.read(predicate, "pred")
    value = out.select(condition, op.type, out.read(first, op.type), out.read(second, op.type))
    taints = (out.taint_of(*names_in((operand, predicate))) for operand in (first, second))
    out.write(target, value, op.type, out.select(condition, "u32", *taints))
