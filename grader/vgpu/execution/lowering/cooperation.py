"""Barriers, shuffles and votes: where a thread pauses until the scheduler releases it."""

from typing import NamedTuple

from grader.vgpu.execution.lowering.emitter import Emitter
from grader.vgpu.execution.ptx.syntax import Group, Immediate, Instruction, Operand, names_in
from grader.vgpu.execution.runtime.layout import Event, State

OPCODES = ("bar", "barrier", "shfl", "vote", "match", "redux", "activemask", "grid_barrier")

_LANES = "<32 x i64>"
_REDUCTIONS = {"add": 0, "or": 0, "xor": 0, "and": -1, "umax": 0, "umin": -1}  # to their identities
_REDUCTIONS |= {"smax": -(2**31), "smin": 2**31 - 1}


class Pause(NamedTuple):
    state: State
    members: str = "0"  # the lanes that must arrive, or the memory that a barrier leaves out
    offer: str = "0"  # an i64 for the others to read


def converge(out: Emitter) -> Pause:
    return Pause(State.CONVERGING, str(out.meters.flow.rank(out.position)))


def arrive(out: Emitter, op: Instruction) -> Pause:
    """The code before the pause."""
    if op.opcode == "shfl":
        value = out.cast(out.read(op.operands[1], "b32"), "b32", "b64")
        taint = out.cast(out.taint_of(*names_in(op.operands[1:2])), "b32", "b64")
        offer = out.binary("or", "b64", value, out.binary("shl", "b64", taint, 32))
        return Pause(State.AT_WARP_BARRIER, _mask(out, op.operands[4]), offer)
    if op.opcode in ("vote", "match", "redux"):
        return Pause(State.AT_WARP_BARRIER, _mask(out, op.operands[2]), _offer(out, op))
    if op.opcode == "activemask":
        return converge(out)
    if op.opcode == "grid_barrier":
        out.declarations.add("@wants_grid_barrier = external global i64")
        out.emit("store i64 1, ptr @wants_grid_barrier")
        return Pause(State.AT_BARRIER)
    if "warp" in op.modifiers:
        return Pause(State.AT_WARP_BARRIER, _mask(out, op.operands[0]))
    if "fencing" in op.modifiers:  # our own, for OpenCL: it names the memory that it orders
        fences = out.read(op.operands[0], "b32")
        return Pause(State.AT_BARRIER, out.binary("xor", "b32", fences, -1))
    if "red" in op.modifiers and len(op.operands) == 3:
        offer = out.cast(out.read(op.operands[2], "pred"), "pred", "b64")
        return Pause(State.AT_BARRIER, offer=offer)
    if "sync" in op.modifiers and len(op.operands) == 1 and isinstance(op.operands[0], Immediate):
        return Pause(State.AT_BARRIER)
    raise ValueError(op)


def _mask(out: Emitter, operand: Operand) -> str:
    """It must name the lane that gives it."""
    mask = out.read(operand, "b32")
    lane = out.binary("and", "b32", out.cast("%thread", "u64", "b32"), 31)
    is_named = out.cast(out.binary("lshr", "b32", mask, lane), "b32", "pred")
    with out.when(out.binary("xor", "pred", is_named, "true"), is_rare=True):
        out.tell("tell_once", Event.OUTSIDE_MASK, out.cast(mask, "b32", "b64"))
    return mask


def _offer(out: Emitter, op: Instruction) -> str:
    type_ = "pred" if op.opcode == "vote" else op.type
    return out.cast(out.read(op.operands[1], type_), type_, "b64")


def leave(out: Emitter, op: Instruction) -> None:
    """The code after the pause."""
    if op.opcode == "shfl":
        _finish_shuffle(out, op)
    elif op.opcode == "vote":
        _finish_vote(out, op, "@warp_ballot", "@warp_group")
    elif op.opcode == "match":
        _finish_match(out, op)
    elif op.opcode == "redux":
        _finish_reduction(out, op)
    elif op.opcode == "activemask":
        out.result(op, out.runtime_variable("@warp_group"), "b64")
    elif op.opcode == "grid_barrier":
        out.result(op, "0", "b32")
    elif "red" in op.modifiers:
        _finish_vote(out, op, "@barrier_votes", "@barrier_threads")


def _finish_match(out: Emitter, op: Instruction) -> None:
    single = out.value(f"insertelement {_LANES} poison, i64 {_offer(out, op)}, i32 0")
    own = out.value(f"shufflevector {_LANES} {single}, {_LANES} poison, <32 x i32> zeroinitializer")
    equal = out.value(f"icmp eq {_LANES} {out.runtime_variable('@warp_offers', _LANES)}, {own}")
    group = out.runtime_variable("@warp_group", "i32")
    alike = out.binary("and", "b32", out.value(f"bitcast <32 x i1> {equal} to i32"), group)
    target = op.operands[0]
    if "all" in op.modifiers:
        is_unanimous = out.binary("icmp eq", "b32", alike, group)
        alike = out.select(is_unanimous, "b32", alike, 0)
        if isinstance(target, Group):
            target, predicate = target.items
            out.write(predicate, is_unanimous, "pred")
    out.write(target, alike, "b32")


def _finish_reduction(out: Emitter, op: Instruction) -> None:
    if op.type not in ("s32", "u32", "b32"):
        raise ValueError(op)
    name, words = op.modifiers[1], "<32 x i32>"
    name = name if name in _REDUCTIONS else op.type[0] + name
    offers = out.value(f"trunc {_LANES} {out.runtime_variable('@warp_offers', _LANES)} to {words}")
    group = out.value(f"bitcast i32 {out.runtime_variable('@warp_group', 'i32')} to <32 x i1>")
    identity = f"{words} splat (i32 {_REDUCTIONS[name]})"
    terms = out.value(f"select <32 x i1> {group}, {words} {offers}, {identity}")
    out.result(op, out.call("i32", f"llvm.vector.reduce.{name}.v32i32", (words, terms)))


def _finish_vote(out: Emitter, op: Instruction, ayes: str, everyone: str) -> None:
    votes = out.runtime_variable(ayes)
    if op.type != "pred":
        return out.result(op, out.cast(votes, "u64", op.type))
    unanimous = out.binary("icmp eq", "u64", votes, out.runtime_variable(everyone))
    some = out.binary("icmp ne", "u64", votes, 0)
    if "uni" in op.modifiers:
        return out.result(op, out.select(some, "pred", unanimous, "true"))
    out.result(op, unanimous if {"all", "and"}.intersection(op.modifiers) else some)


def _finish_shuffle(out: Emitter, op: Instruction) -> None:
    """Choose the source lane as the PTX manual's description of `shfl.sync` does."""

    def masked(value: str, mask: object) -> str:
        return out.binary("and", "s32", value, mask)

    lane = masked(out.cast("%thread", "u64", "s32"), 31)
    operand = masked(out.read(op.operands[2], "s32"), 31)
    packed = out.read(op.operands[3], "s32")
    segment = masked(out.binary("lshr", "s32", packed, 8), 31)
    within = out.binary("xor", "s32", segment, 31)
    first = masked(lane, segment)
    bound = out.binary("or", "s32", first, masked(packed, within))
    mode = op.modifiers[1]
    if mode == "idx":
        source = out.binary("or", "s32", first, masked(operand, within))
    else:
        source = out.binary({"up": "sub", "down": "add", "bfly": "xor"}[mode], "s32", lane, operand)
    in_range = out.binary("icmp sge" if mode == "up" else "icmp sle", "s32", source, bound)
    chosen = out.select(in_range, "s32", source, lane)
    offer = out.call("i64", "offer_of_lane", ("i32", chosen), ("i64", out.site))
    taint = out.cast(out.binary("lshr", "b64", offer, 32), "b64", "b32")
    target = op.operands[0]
    if isinstance(target, Group):
        target, predicate = target.items
        out.write(predicate, in_range, "pred", "0")
    out.write(target, out.cast(offer, "b64", "b32"), "b32", taint)
