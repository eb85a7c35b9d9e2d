"""Calls for the tensor cores that a warp does not make as one, and tiles that are not aligned."""

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.checkers import hooks
from grader.vgpu.checkers.context import Context
from grader.vgpu.checkers.hooks import Notice
from grader.vgpu.errors import Halt
from grader.vgpu.execution.runtime import layout
from grader.vgpu.execution.runtime.layout import Event


@hooks.on_event(Event.PARTIAL_WARP)
def partial_warp(context: Context, notice: Notice) -> None:
    """No value would mean anything after this, so the launch ends."""
    _, _, thread, lanes = notice
    finding = Finding(
        code=Code.DIVERGENT_WARP,
        message=f"{context.who(thread)} makes this call with {lanes.bit_count()} of the 32 lanes "
        "of its warp. Tensor cores need them all, and a GPU can hang.",
        hint="Is the block a whole number of warps? A condition around this call must be the same "
        "for all lanes of a warp.",
    )
    raise Halt(finding.at(context.paused_at(thread)))


@hooks.on_event(Event.MIXED_TILES)
def mixed_tiles(context: Context, notice: Notice) -> None:
    _, site, lane, _ = notice
    other = context.thread(context.core["thread"] + lane)
    finding = Finding(
        code=Code.DIVERGENT_WARP,
        message=f"{context.who()} and thread {other} are in one warp, but give different "
        "pointers or strides here.",
        hint="A warp moves one tile together. Compute its place from the number of the warp, and "
        "not from that of the thread.",
    )
    raise Halt(finding.at(context.place(site)))


@hooks.on_event(Event.MISALIGNED_TILE)
def misaligned_tile(context: Context, notice: Notice) -> Finding:
    _, site, address, _ = notice
    return Finding(
        code=Code.OUT_OF_BOUNDS,
        message=f"{context.who()} used a tile with a row or a column that starts at byte "
        f"{layout.split(address)[1]:,} of {context.array_name(address)}, which is not a multiple "
        "of 16.",
        hint="Tensor cores need both the pointer and the stride to be multiples of 16 bytes: 8 "
        "halves, or 4 floats. Pad the rows.",
    ).at(context.place(site))
