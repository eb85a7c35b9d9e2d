"""Instructions of our own: calls into the driver, and what a front end plants."""

from grader.vgpu.execution.lowering.emitter import Emitter, lowers
from grader.vgpu.execution.ptx.syntax import DEVICE_CALLS, Group, Instruction, names_in
from grader.vgpu.execution.runtime.layout import WRAPPED_TAG, Event

_REQUESTS = {"malloc": Event.MALLOC, "free": Event.FREE, "assertfail": Event.FAILED_ASSERTION}


@lowers("printf")
def _print(out: Emitter, op: Instruction) -> None:
    template, values = out.sources(op, "u64")
    out.call("void", "print", ("i64", template), ("i64", values))
    out.result(op, "0", "u32")


@lowers(*_REQUESTS)
def _request(out: Emitter, op: Instruction) -> None:
    out.result(op, out.tell("tell", _REQUESTS[op.opcode], out.sources(op, "u64")[0]), "u64")


@lowers("device_call")
def _device_call(out: Emitter, op: Instruction) -> None:
    """The driver finds the arguments in `@call_words`, and leaves the call's output there."""
    _, (name, *_), given = op.operands
    assert isinstance(name, str) and isinstance(given, Group)
    out.require_set(*names_in(given.items))
    out.declarations.add("@call_words = external global i64")
    words = [out.read(item, "u64") for item in given.items]
    for number, word in enumerate(words):
        place = out.value(f"getelementptr i64, ptr @call_words, i64 {number}")
        out.emit(f"store i64 {word}, ptr {place}")
    result = out.tell("tell", Event.DEVICE_CALL, list(DEVICE_CALLS).index(name), len(words))
    out.write(op.operands[0], result, "u64", "0")
    if width := DEVICE_CALLS[name]:
        details = words[0], out.site, out.runtime_variable("@call_words")
        out.call("void", f"store{width}", *(("i64", n) for n in details), ("i32", 0))


@lowers("grid_handle")
def _grid_handle(out: Emitter, op: Instruction) -> None:
    out.result(op, out.runtime_variable("@grid_workspace"), "u64")


@lowers("grid_wait")
def _grid_wait(out: Emitter, op: Instruction) -> None:
    out.declarations.add("@wants_grid_barrier = external global i64")
    out.emit("store i64 1, ptr @wants_grid_barrier")
    out.result(op, str(1 << 31), "u32")


@lowers("stray_index")
def _stray_index(out: Emitter, op: Instruction) -> None:
    """An index may be outside its axis, or negative.

    The result is added to the address, and so shows at any access through it. `tag` is the
    result for the axes before. A negative constant, as in a[-1], is surely meant.
    """
    written, extent, tag, wraps, axis, rank = out.sources(op, "u64")
    out.result(op, tag, "u64")
    with out.when(out.binary("icmp uge", "u64", written, extent), is_rare=True):
        is_negative = out.binary("icmp slt", "u64", written, 0)
        is_wrapped = out.binary("and", "pred", is_negative, out.binary("icmp ne", "u64", wraps, 0))
        index = out.select(is_wrapped, "u64", out.binary("add", "u64", written, extent), written)
        is_meant = "true" if out.derivations.is_constant(op.operands[1]) else "false"
        is_told = out.binary("or", "pred", is_meant, out.binary("icmp ne", "u64", tag, 0))
        out.result(op, out.select(is_told, "u64", tag, WRAPPED_TAG), "u64")
        with out.when(out.binary("icmp uge", "u64", index, extent)):
            arguments = [("i64", value) for value in (written, extent, axis, rank)]
            out.result(op, out.call("i64", "note_stray_index", *arguments), "u64")
