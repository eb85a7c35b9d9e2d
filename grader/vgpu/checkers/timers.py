"""Advice on how a whole script times its kernels."""

from collections.abc import Iterator, Sequence

from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.trace import AnyOperation, Compile, Launch, Trace, Wait
from grader.vgpu.checkers import hooks


@hooks.on_end
def misplaced_timers(trace: Trace, is_script: bool) -> Iterator[Finding]:
    if not is_script:  # an assignment that teaches timing has checks of its own
        return
    operations, reads = trace.operations, trace.clock_reads
    for reading in trace.readings:
        yield from _compiles([operations[index] for index in reading.covers], reading.where)
    # A clock is read in pairs: at a start, and at an end.
    for start, end in zip(reads[::2], reads[1::2], strict=False):
        between = operations[start.after : end.after]
        reached = max((op.end_ms for op in between if isinstance(op, Wait)), default=0)
        running = [op for op in between if isinstance(op, Launch) and op.end_ms > reached]
        if running:
            yield Finding(
                code=Code.WRONG_INTERVAL,
                severity="advice",
                message="The host's clock is read here while a kernel may still be running. "
                "So it times the launch, not the kernel.",
                hint="A launch returns before its work is done. Wait for the device first.",
                related=running[-1].where,
            ).at(end.where)
        yield from _compiles(between, end.where)


def _compiles(timed: Sequence[AnyOperation], read_at: Location | None) -> Iterator[Finding]:
    compiles = [op for op in timed if isinstance(op, Compile)]
    if compiles and any(isinstance(op, Launch) for op in timed):
        yield Finding(
            code=Code.TIMED_COMPILE,
            severity="advice",
            message="This line compiles a kernel, and that is part of the time that is measured.",
            hint="Compiling takes far longer than most kernels. Call it once before you time it.",
            related=read_at,
        ).at(compiles[0].where)
