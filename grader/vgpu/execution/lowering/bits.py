"""Bit fields, counts and permutations."""

from grader.vgpu.execution.lowering.emitter import Emitter, llvm, lowers
from grader.vgpu.execution.ptx.syntax import TYPE_BITS, Immediate, Instruction


def _joined(out: Emitter, low: str, high: str) -> str:
    upper = out.binary("shl", "u64", out.cast(high, "u32", "u64"), 32)
    return out.binary("or", "u64", upper, out.cast(low, "u32", "u64"))


@lowers("shf")
def _funnel_shift(out: Emitter, op: Instruction) -> None:
    low, high, distance = out.sources(op)
    if "clamp" in op.modifiers:
        distance = out.intrinsic("umin", "u32", distance, 32)
    else:
        distance = out.binary("and", "u32", distance, 31)
    if "l" in op.modifiers:
        distance = out.binary("sub", "u32", 32, distance)
    shifted = out.binary("lshr", "u64", _joined(out, low, high), out.cast(distance, "u32", "u64"))
    out.result(op, out.cast(shifted, "u64", "u32"))


@lowers("popc", "clz")
def _count_bits(out: Emitter, op: Instruction) -> None:
    (value,) = out.sources(op)
    if op.opcode == "popc":
        number = out.intrinsic("ctpop", op.type, value)
    else:
        number = _leading_zeros(out, value, op.type)
    out.result(op, out.cast(number, op.type, "u32"), "u32")


def _leading_zeros(out: Emitter, value: str, type_: str) -> str:
    return out.call(llvm(type_), f"llvm.ctlz.{llvm(type_)}", (llvm(type_), value), ("i1", "false"))


@lowers("bfind")
def _find_top_bit(out: Emitter, op: Instruction) -> None:
    (value,), top = out.sources(op), TYPE_BITS[op.type] - 1
    if op.type[0] == "s":
        value = out.binary("xor", op.type, value, out.binary("ashr", op.type, value, top))
    zeros = out.cast(_leading_zeros(out, value, op.type), op.type, "u32")
    found = zeros if "shiftamt" in op.modifiers else out.binary("sub", "u32", top, zeros)
    out.result(op, out.select(out.binary("icmp eq", op.type, value, 0), "u32", -1, found), "u32")


@lowers("fns")
def _find_nth_set_bit(out: Emitter, op: Instruction) -> None:
    mask, base, offset = out.sources(op)
    downward = out.binary("icmp slt", "s32", offset, 0)
    step = out.select(downward, "s32", -1, 1)
    wanted = out.binary("mul", "s32", offset, step)
    seen, found, position = "0", "-1", base
    for distance in range(32):
        bit = out.binary("lshr", "u32", mask, out.binary("and", "u32", position, 31))
        is_inside = out.binary("icmp ult", "u32", position, 32)
        is_set = out.binary("and", "pred", out.cast(bit, "u32", "pred"), is_inside)
        seen = out.binary("add", "u32", seen, out.cast(is_set, "pred", "u32"))
        # An offset of 0 asks about the base itself.
        is_nth = out.binary("icmp eq" if distance else "icmp uge", "u32", seen, wanted)
        found = out.select(out.binary("and", "pred", is_set, is_nth), "u32", position, found)
        position = out.binary("add", "u32", position, step)
    out.result(op, found)


@lowers("lop3")
def _apply_truth_table(out: Emitter, op: Instruction) -> None:
    *values, _ = out.sources(op)
    table, answer = op.operands[4], "0"
    if not isinstance(table, Immediate) or len(values) != 3:
        raise ValueError(op)
    for row in (row for row in range(8) if int(table.value) >> row & 1):
        term = "-1"
        for value, weight in zip(values, (4, 2, 1), strict=True):
            literal = value if row & weight else out.binary("xor", "b32", value, -1)
            term = out.binary("and", "b32", term, literal)
        answer = out.binary("or", "b32", answer, term)
    out.result(op, answer)


@lowers("brev")
def _reverse_bits(out: Emitter, op: Instruction) -> None:
    out.result(op, out.intrinsic("bitreverse", op.type, *out.sources(op)))


def _field(out: Emitter, op: Instruction) -> tuple[str, str]:
    """A bit field's position and length as u128, each at most the operand's width."""
    position, length = (
        out.intrinsic(
            "umin", "u128", out.cast(out.read(operand, "u8"), "u8", "u128"), TYPE_BITS[op.type]
        )
        for operand in op.operands[-2:]
    )
    return position, length


def _ones(out: Emitter, length: str) -> str:
    return out.binary("sub", "u128", out.binary("shl", "u128", 1, length), 1)


@lowers("bfe")
def _extract_field(out: Emitter, op: Instruction) -> None:
    position, length = _field(out, op)
    value = out.cast(out.read(op.operands[1], op.type), op.type, "u128")
    out.result(op, _low_bits(out, out.binary("ashr", "u128", value, position), length, op.type))


def _low_bits(out: Emitter, value: str, length: str, type_: str) -> str:
    """So many of a u128, extended to the type."""
    field = out.binary("and", "u128", value, _ones(out, length))
    if type_[0] == "s":
        sign = out.binary("lshr", "u128", out.binary("shl", "u128", 1, length), 1)
        field = out.binary("sub", "u128", out.binary("xor", "u128", field, sign), sign)
    return out.cast(field, "u128", type_)


@lowers("bfi")
def _insert_field(out: Emitter, op: Instruction) -> None:
    position, length = _field(out, op)
    field, base = (out.cast(out.read(item, op.type), op.type, "u128") for item in op.operands[1:3])
    mask = out.binary("shl", "u128", _ones(out, length), position)
    changes = out.binary("xor", "u128", base, out.binary("shl", "u128", field, position))
    merged = out.binary("xor", "u128", base, out.binary("and", "u128", changes, mask))
    out.result(op, out.cast(merged, "u128", op.type))


def _bit_count(out: Emitter, op: Instruction, value: str) -> str:
    """As u128: clamped to 32, or else wrapped."""
    if "clamp" in op.modifiers:
        return out.cast(out.intrinsic("umin", "u32", value, 32), "u32", "u128")
    return out.cast(out.binary("and", "u32", value, 31), "u32", "u128")


@lowers("bmsk")
def _make_mask(out: Emitter, op: Instruction) -> None:
    position, length = (_bit_count(out, op, value) for value in out.sources(op))
    out.result(op, out.cast(out.binary("shl", "u128", _ones(out, length), position), "u128", "u32"))


@lowers("szext")
def _extend_low_bits(out: Emitter, op: Instruction) -> None:
    value, length = out.sources(op)
    field = _low_bits(out, out.cast(value, "u32", "u128"), _bit_count(out, op, length), op.type)
    out.result(op, field)


@lowers("prmt")
def _permute_bytes(out: Emitter, op: Instruction) -> None:
    if op.modifiers != ("b32",):
        raise ValueError(op)
    low, high, selectors = out.sources(op)
    pool, answer = _joined(out, low, high), "0"
    for index in range(4):
        selector = out.binary("lshr", "u32", selectors, 4 * index)
        distance = out.binary("shl", "u32", out.binary("and", "u32", selector, 7), 3)
        shifted = out.binary("lshr", "u64", pool, out.cast(distance, "u32", "u64"))
        byte = out.cast(shifted, "u64", "u8")
        wants_sign = out.cast(out.binary("lshr", "u32", selector, 3), "u32", "pred")
        byte = out.select(wants_sign, "u8", out.binary("ashr", "u8", byte, 7), byte)
        placed = out.binary("shl", "u32", out.cast(byte, "u8", "u32"), 8 * index)
        answer = out.binary("or", "u32", answer, placed)
    out.result(op, answer)
