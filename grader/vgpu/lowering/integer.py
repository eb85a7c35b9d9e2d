"""Integer arithmetic, logic and bit fields."""

from grader.vgpu.lowering.emitter import Emitter, llvm, lowers
from grader.vgpu.ptx.syntax import TYPE_BITS, Instruction


def _doubled(type_: str) -> str:
    return f"{type_[0]}{2 * TYPE_BITS[type_]}"


def _sign(type_: str) -> str:
    return "s" if type_[0] == "s" else "u"


def _accumulate(out: Emitter, op: Instruction, name: str, type_: str, left: str, right: str) -> str:
    """Add or subtract, with the carry flag where the instruction asks for it."""
    takes_carry = op.opcode.endswith("c")
    if "sat" in op.modifiers:
        return out.intrinsic(f"s{name}.sat", type_, left, right)
    if not takes_carry and "cc" not in op.modifiers:
        return out.binary(name, type_, left, right)
    narrow = f"u{TYPE_BITS[type_]}"
    wide = _doubled(narrow)
    total = out.binary(name, wide, out.cast(left, narrow, wide), out.cast(right, narrow, wide))
    if takes_carry:
        carry = out.cast(out.value("load i1, ptr %carry"), "pred", wide)
        total = out.binary(name, wide, total, carry)
    if "cc" in op.modifiers:
        overflow = out.cast(out.binary("lshr", wide, total, TYPE_BITS[type_]), wide, "pred")
        out.emit(f"store i1 {overflow}, ptr %carry")
    return out.cast(total, wide, narrow)


@lowers("add", "sub", "addc", "subc", kind="int")
def _add(out: Emitter, op: Instruction) -> None:
    out.result(op, _accumulate(out, op, op.opcode[:3], op.type, *out.sources(op)))


@lowers("mul", "mad", "madc", kind="int")
def _multiply(out: Emitter, op: Instruction) -> None:
    type_ = op.type
    left, right = (out.read(operand, type_) for operand in op.operands[1:3])
    if "lo" in op.modifiers:
        product = out.binary("mul", type_, left, right)
    else:
        wide = _doubled(type_)
        product = out.binary("mul", wide, out.cast(left, type_, wide), out.cast(right, type_, wide))
        if "hi" in op.modifiers:
            product = out.cast(out.binary("lshr", wide, product, TYPE_BITS[type_]), wide, type_)
        else:
            type_ = wide
    if op.opcode != "mul":
        product = _accumulate(out, op, "add", type_, product, out.read(op.operands[3], type_))
    out.result(op, product, type_)


@lowers("div", "rem", kind="int")
def _divide(out: Emitter, op: Instruction) -> None:
    """The host traps on x / 0 and on the smallest integer / -1. A GPU does not."""
    type_ = op.type
    left, right = out.sources(op)
    by_zero = out.binary("icmp eq", type_, right, 0)
    by_minus_one = out.binary("icmp eq", type_, right, -1) if type_[0] == "s" else "false"
    divisor = out.select(out.binary("or", "pred", by_zero, by_minus_one), type_, 1, right)
    answer = out.binary(_sign(type_) + op.opcode, type_, left, divisor)
    if op.opcode == "div":
        answer = out.select(by_minus_one, type_, out.binary("sub", type_, 0, left), answer)
    out.result(op, out.select(by_zero, type_, -1, answer))


@lowers("min", "max", kind="int")
def _extreme(out: Emitter, op: Instruction) -> None:
    out.result(op, out.intrinsic(_sign(op.type) + op.opcode, op.type, *out.sources(op)))


@lowers("neg", "abs", kind="int")
def _negate(out: Emitter, op: Instruction) -> None:
    (value,) = out.sources(op)
    negated = out.binary("sub", op.type, 0, value)
    out.result(
        op, negated if op.opcode == "neg" else out.intrinsic("smax", op.type, value, negated)
    )


@lowers("and", "or", "xor")
def _logic(out: Emitter, op: Instruction) -> None:
    left, right = out.sources(op)
    value = out.binary(op.opcode, op.type, left, right)
    taint = None
    if op.type == "pred" and op.opcode != "xor" and out.tainted.intersection(op.read):
        # `in_range and tile[i] > 0` does not depend on the tile when in_range is false.
        taint = out.taint_of(*op.read)
        for name, operand in zip(op.read, (left, right), strict=False):
            decides = out.binary("icmp eq", "pred", operand, int(op.opcode == "or"))
            is_set = out.binary("icmp eq", "u32", out.taint_of(name), 0)
            taint = out.select(out.binary("and", "pred", decides, is_set), "u32", 0, taint)
    out.write(op.operands[0], value, op.type, taint)


@lowers("not")
def _invert(out: Emitter, op: Instruction) -> None:
    out.result(op, out.binary("xor", op.type, out.sources(op)[0], -1))


@lowers("shl", "shr")
def _shift(out: Emitter, op: Instruction) -> None:
    """PTX clamps the distance, where LLVM leaves a long shift undefined."""
    type_, bits = op.type, TYPE_BITS[op.type]
    value, distance = out.read(op.operands[1], type_), out.read(op.operands[2], "u32")
    clamped = out.cast(out.intrinsic("umin", "u32", distance, bits - 1), "u32", type_)
    if op.opcode == "shr" and type_[0] == "s":
        return out.result(op, out.binary("ashr", type_, value, clamped))
    shifted = out.binary("shl" if op.opcode == "shl" else "lshr", type_, value, clamped)
    out.result(op, out.select(out.binary("icmp ult", "u32", distance, bits), type_, shifted, 0))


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
        type_ = llvm(op.type)
        number = out.call(type_, f"llvm.ctlz.{type_}", (type_, value), ("i1", "false"))
    out.result(op, out.cast(number, op.type, "u32"), "u32")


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
    field = out.binary(
        "and", "u128", out.binary("ashr", "u128", value, position), _ones(out, length)
    )
    if op.type[0] == "s":
        sign = out.binary("lshr", "u128", out.binary("shl", "u128", 1, length), 1)
        field = out.binary("sub", "u128", out.binary("xor", "u128", field, sign), sign)
    out.result(op, out.cast(field, "u128", op.type))


@lowers("bfi")
def _insert_field(out: Emitter, op: Instruction) -> None:
    position, length = _field(out, op)
    field, base = (out.cast(out.read(item, op.type), op.type, "u128") for item in op.operands[1:3])
    mask = out.binary("shl", "u128", _ones(out, length), position)
    changes = out.binary("xor", "u128", base, out.binary("shl", "u128", field, position))
    merged = out.binary("xor", "u128", base, out.binary("and", "u128", changes, mask))
    out.result(op, out.cast(merged, "u128", op.type))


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
