"""Instructions of our own: calls into the driver, and what a front end plants."""

from grader.vgpu.lowering.emitter import Emitter, lowers
from grader.vgpu.ptx.syntax import Instruction
from grader.vgpu.runtime.layout import Event

_REQUESTS = {"malloc": Event.MALLOC, "free": Event.FREE, "assertfail": Event.FAILED_ASSERTION}


@lowers("printf")
def _print(out: Emitter, op: Instruction) -> None:
    template, values = out.sources(op, "u64")
    out.call("void", "print", ("i64", template), ("i64", values))
    out.result(op, "0", "u32")


@lowers(*_REQUESTS)
def _request(out: Emitter, op: Instruction) -> None:
    out.result(op, out.tell("tell", _REQUESTS[op.opcode], out.sources(op, "u64")[0]), "u64")


@lowers("grid_handle")
def _grid_handle(out: Emitter, op: Instruction) -> None:
    out.result(op, out.runtime_variable("@grid_workspace"), "u64")


@lowers("stray_index")
def _stray_index(out: Emitter, op: Instruction) -> None:
    """An index may be outside its axis.

    The result is added to the address, which makes any access through it a stray one.
    """
    index, extent, axis, rank = out.sources(op, "u64")
    out.result(op, "0", "u64")
    with out.when(out.binary("icmp uge", "u64", index, extent), is_rare=True):
        arguments = [("i64", value) for value in (index, extent, axis, rank)]
        out.result(op, out.call("i64", "note_stray_index", *arguments), "u64")
