"""Barriers, shuffles and votes: where a thread pauses until the scheduler releases it."""

from typing import NamedTuple

from grader.vgpu.lowering.emitter import Emitter
from grader.vgpu.ptx.syntax import Group, Immediate, Instruction, names_in
from grader.vgpu.runtime.layout import State

OPCODES = ("bar", "barrier", "shfl", "vote")


class Pause(NamedTuple):
    state: State
    members: str = "0"  # the lanes that must arrive
    offer: str = "0"  # an i64 for the others to read


def arrive(out: Emitter, op: Instruction) -> Pause:
    """The code before the pause."""
    if op.opcode == "shfl":
        value = out.cast(out.read(op.operands[1], "b32"), "b32", "b64")
        taint = out.cast(out.taint_of(*names_in(op.operands[1:2])), "b32", "b64")
        offer = out.binary("or", "b64", value, out.binary("shl", "b64", taint, 32))
        return Pause(State.AT_WARP_BARRIER, out.read(op.operands[4], "b32"), offer)
    if op.opcode == "vote":
        offer = out.cast(out.read(op.operands[1], "pred"), "pred", "b64")
        return Pause(State.AT_WARP_BARRIER, out.read(op.operands[2], "b32"), offer)
    if "warp" in op.modifiers:
        return Pause(State.AT_WARP_BARRIER, out.read(op.operands[0], "b32"))
    if "red" in op.modifiers and len(op.operands) == 3:
        offer = out.cast(out.read(op.operands[2], "pred"), "pred", "b64")
        return Pause(State.AT_BARRIER, offer=offer)
    if "sync" in op.modifiers and op.operands == (Immediate(0),):
        return Pause(State.AT_BARRIER)
    raise ValueError(op)


def leave(out: Emitter, op: Instruction) -> None:
    """The code after the pause."""
    if op.opcode == "shfl":
        _finish_shuffle(out, op)
    elif op.opcode == "vote":
        _finish_vote(out, op, "@warp_ballot", "@warp_group")
    elif "red" in op.modifiers:
        _finish_vote(out, op, "@barrier_votes", "@barrier_threads")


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
    offer = out.call("i64", "offer_of_lane", ("i32", out.select(in_range, "s32", source, lane)))
    taint = out.cast(out.binary("lshr", "b64", offer, 32), "b64", "b32")
    target = op.operands[0]
    if isinstance(target, Group):
        target, predicate = target.items
        out.write(predicate, in_range, "pred", "0")
    out.write(target, out.cast(offer, "b64", "b32"), "b32", taint)
