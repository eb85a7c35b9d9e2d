"""What a thread starts and later waits for: `cp.async`, `mbarrier` and numbered barriers.

runtime/async_copies.ll and runtime/part_barriers.ll do the work.
"""

from grader.vgpu.execution.lowering.emitter import Emitter, lowers
from grader.vgpu.execution.lowering.memory import address_of, require_aligned
from grader.vgpu.execution.ptx.syntax import TYPE_BITS, Immediate, Instruction, Name, Operand
from grader.vgpu.execution.runtime.layout import (
    ARRIVALS_SHIFT,
    BYTES_PENDING_SHIFT,
    EXPECTED_SHIFT,
    PROBE_SHIFT,
)

MODIFIERS = {"async", "commit_group", "wait_group", "wait_all", "mbarrier", "noinc", "bulk"}
MODIFIERS |= {"init", "inval", "arrive", "arrive_drop", "noComplete", "pending_count", "parity"}
MODIFIERS |= {"test_wait", "try_wait", "expect_tx", "complete_tx", "proxy"}


def _call(out: Emitter, result: str, function: str, *arguments: object) -> str:
    return out.call(result, function, *(("i64", argument) for argument in arguments))


def _number(out: Emitter, operand: Operand) -> str:
    if isinstance(operand, Name):
        out.require_set(operand.text)
    return out.cast(out.read(operand, "u32"), "u32", "u64")


def _change(out: Emitter, mbarrier: str, *terms: tuple[object, int]) -> str:
    """Each term is an amount, and what one of it adds to the mbarrier's word."""
    change = "0"
    for amount, unit in terms:
        change = out.binary("add", "u64", change, out.binary("mul", "u64", amount, unit))
    return _call(out, "i64", "change_mbarrier", mbarrier, out.site, change)


@lowers("cp")
def _copy(out: Emitter, op: Instruction) -> None:
    match op.modifiers[1:]:
        case ("commit_group",):
            _call(out, "void", "commit_copies")
        case ("wait_group",):
            _call(out, "void", "finish_copies", out.site, _number(out, op.operands[0]))
        case ("wait_all",):
            _call(out, "void", "commit_copies")
            _call(out, "void", "finish_copies", out.site, 0)
        case ("mbarrier", "arrive", *_):
            _call(out, "void", "tie_copies", mbarrier := address_of(out, op.operands[0]))
            _change(out, mbarrier, (int("noinc" in op.modifiers), -1 << ARRIVALS_SHIFT))
        case ("ca" | "cg", "shared", "global", *_):
            _start_copy(out, op)
        case ("bulk", "shared", "global", "mbarrier", *_):
            target, source, mbarrier = (address_of(out, op.operands[n]) for n in (0, 1, 3))
            nbytes = _number(out, op.operands[2])
            require_aligned(out, target, 16)
            require_aligned(out, source, 16)
            places = target, out.site, source, out.site
            _call(out, "void", "start_copy", *places, nbytes, nbytes, mbarrier)
            _change(out, mbarrier, (nbytes, -1 << BYTES_PENDING_SHIFT))
        case _:
            raise ValueError(op)


def _start_copy(out: Emitter, op: Instruction) -> None:
    target, source = (address_of(out, operand) for operand in op.operands[:2])
    size, *more = op.operands[2:]
    if not isinstance(size, Immediate):
        raise ValueError(op)
    given = str(nbytes := int(size.value))
    for operand in more:  # one of 64 bits is a hint to the cache
        type_ = out.kernel.registers.get(operand.text, "") if isinstance(operand, Name) else ""
        if type_ == "pred":
            given = out.select(out.read(operand, "pred"), "u64", 0, nbytes)
        elif TYPE_BITS.get(type_) != 64:
            given = _number(out, operand)
    require_aligned(out, target, nbytes)
    require_aligned(
        out, out.select(out.binary("icmp ne", "u64", given, 0), "u64", source, 0), nbytes
    )
    read, write = (out.probe(nbytes, kind) << PROBE_SHIFT | out.site for kind in (False, True))
    _call(out, "void", "start_copy", target, write, source, read, nbytes, given, 0)


@lowers("mbarrier")
def _mbarrier(out: Emitter, op: Instruction) -> None:
    verb = op.modifiers[0]
    if verb == "pending_count":
        state = out.binary("urem", "u64", out.read(op.operands[1], "b64"), 1 << EXPECTED_SHIFT)
        return out.result(op, out.binary("lshr", "u64", state, ARRIVALS_SHIFT), "u64")
    place, *more = op.operands[op.has_result :]
    mbarrier, number = address_of(out, place), _number(out, more[0]) if more else "1"
    if verb == "init":
        state = out.binary("mul", "u64", number, 1 << ARRIVALS_SHIFT | 1 << EXPECTED_SHIFT)
        out.call("void", "store8", *(("i64", n) for n in (mbarrier, out.site, state)), ("i32", 0))
    elif verb in ("test_wait", "try_wait"):
        passes = _call(out, "i1", "passes_mbarrier", mbarrier, out.site, number)
        out.write(op.operands[0], passes, "pred", "0")
    elif verb in ("expect_tx", "complete_tx"):
        _change(out, mbarrier, (number, (1 if verb == "expect_tx" else -1) << BYTES_PENDING_SHIFT))
    elif verb in ("arrive", "arrive_drop"):
        count, nbytes = ("1", number) if "expect_tx" in op.modifiers else (number, "0")
        unit = 1 << ARRIVALS_SHIFT | (verb == "arrive_drop") << EXPECTED_SHIFT
        old = _change(out, mbarrier, (count, -unit), (nbytes, 1 << BYTES_PENDING_SHIFT))
        out.write(op.operands[0], old, "b64", "0")
    elif verb != "inval":
        raise ValueError(op)


@lowers("arrive_at_part")
def _arrive(out: Emitter, op: Instruction) -> None:
    _call(out, "void", "arrive_at_part", *(_number(out, operand) for operand in op.operands))


@lowers("passes_part")
def _test(out: Emitter, op: Instruction) -> None:
    passes = _call(out, "i1", "passes_part", _number(out, op.operands[1]))
    out.write(op.operands[0], passes, "pred", "0")
