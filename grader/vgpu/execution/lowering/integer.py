"""Integer arithmetic and logic."""

from grader.vgpu.execution.lowering.emitter import Emitter, lowers
from grader.vgpu.execution.ptx.syntax import TYPE_BITS, Instruction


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
    value = out.intrinsic(_sign(op.type) + op.opcode, op.type, *out.sources(op))
    out.result(op, out.intrinsic("smax", op.type, value, 0) if "relu" in op.modifiers else value)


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


@lowers("cnot")
def _is_zero(out: Emitter, op: Instruction) -> None:
    is_zero = out.binary("icmp eq", op.type, out.sources(op)[0], 0)
    out.result(op, out.cast(is_zero, "pred", op.type))


@lowers("sad")
def _add_distance(out: Emitter, op: Instruction) -> None:
    left, right, addend = out.sources(op)
    ends = (out.intrinsic(_sign(op.type) + end, op.type, left, right) for end in ("max", "min"))
    out.result(op, out.binary("add", op.type, out.binary("sub", op.type, *ends), addend))


@lowers("mul24", "mad24")
def _multiply_24_bits(out: Emitter, op: Instruction) -> None:
    narrow, wide = f"{op.type[0]}24", _doubled(op.type)
    left, right, *addend = out.sources(op)
    factors = (out.cast(out.cast(value, op.type, narrow), narrow, wide) for value in (left, right))
    product = out.binary(
        "lshr", wide, out.binary("mul", wide, *factors), 16 * ("hi" in op.modifiers)
    )
    product = out.cast(product, wide, op.type)
    out.result(op, _accumulate(out, op, "add", op.type, product, *addend) if addend else product)


@lowers("dp4a", "dp2a")
def _dot_product(out: Emitter, op: Instruction) -> None:
    def part(word: str, type_: str, bits: int, index: int) -> str:
        narrow = f"{type_[0]}{bits}"
        shifted = out.binary("lshr", "u32", word, bits * index)
        return out.cast(out.cast(shifted, "u32", narrow), narrow, "u32")

    left, right, total = out.sources(op)
    terms, first = int(op.opcode[2]), 2 * ("hi" in op.modifiers)
    for n in range(terms):
        factors = part(left, op.types[0], 32 // terms, n), part(right, op.types[1], 8, first + n)
        total = out.binary("add", "u32", total, out.binary("mul", "u32", *factors))
    out.result(op, total)
